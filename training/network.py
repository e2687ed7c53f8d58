"""The encoder. Every layer is causal; output frame t describes input frame t - 3."""

from dataclasses import dataclass

import torch
from torch import nn
from torch.nn import functional

from edgevoice.dsp.frames import EPOCH_VALUES
from edgevoice.engines.fused.encoder.network import MOST_STEPS, STEPS
from training.features import BANDS


@dataclass(frozen=True)
class Shape:
    planes: tuple[tuple[int, int, int], ...] = ((16, 1, 3), (32, 2, 3), (32, 2, 3), (32, 1, 3))
    """Channels, stride across bands and frames seen, of each convolution over time and frequency."""
    width: int = 192
    dilations: tuple[int, ...] = (1, 2, 3, 5)
    fork_at: int = 2
    """The phrase has layers of its own, which read the input of this block."""
    phrase_width: int = 128
    phrase_dilations: tuple[int, ...] = (1, 2, 4)
    pooled: int = 384
    phrase: int = 32
    voice: int = 96
    voiceprint: int = 160
    timbre: int = 96
    epochs: bool = True
    dropout: float = 0.1


def rounded(values):
    """Gradients pass as if nothing had been rounded."""
    return values + (values.round() - values).detach()


def in_bytes(weight):
    """Each output's weights as whole numbers of up to 127, and what one of them is worth."""
    worth = weight.detach().abs().flatten(1).amax(1).clamp(min=1e-9).view(-1, *[1] * (weight.ndim - 1)) / 127
    return rounded(weight / worth), worth


class Head(nn.Linear):
    def forward(self, x):
        return functional.linear(as_stored(x), torch.mul(*in_bytes(self.weight)), self.bias)


def as_stored(x):
    """What the kernel keeps of a layer's input: seven bits."""
    return rounded((x * STEPS).clamp(0, MOST_STEPS)) / STEPS


class Layer(nn.Module):
    """Convolution, batch norm and ReLU over (row, channel, frame, band); residual where shapes allow."""

    def __init__(self, inputs, outputs, frames=1, bands=1, stride=1, dilation=1):
        super().__init__()
        self.history = (frames - 1) * dilation
        self.residual = inputs == outputs and stride == 1
        self.conv = nn.Conv2d(
            inputs, outputs, (frames, bands), (1, stride), (0, bands // 2), (dilation, 1), bias=False
        )
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, x):
        x, conv = as_stored(x), self.conv
        past, weight = functional.pad(x, (0, 0, self.history, 0)), torch.mul(*in_bytes(conv.weight))
        y = functional.conv2d(past, weight, None, conv.stride, conv.padding, conv.dilation)
        y = functional.relu(self.norm(y))
        return x + y if self.residual else y


class Encoder(nn.Module):
    def __init__(self, shape: Shape):
        super().__init__()
        self.shape = shape
        channels, bands, self.planes = 2, BANDS, nn.Sequential()
        for outputs, stride, frames in shape.planes:
            self.planes.append(Layer(channels, outputs, frames, 3 if self.planes else 5, stride))
            channels, bands = outputs, -(-bands // stride)
        self.merge = Layer(channels * bands + 2 * EPOCH_VALUES, shape.width)
        self.blocks = nn.ModuleList(Layer(shape.width, shape.width, 3, dilation=d) for d in shape.dilations)
        self.wide = Layer(shape.width, shape.pooled)
        self.fork = Layer(shape.width, shape.phrase_width)
        self.phrase_blocks = nn.Sequential(
            *(Layer(shape.phrase_width, shape.phrase_width, 3, dilation=d) for d in shape.phrase_dilations)
        )
        self.phrase = Head(shape.phrase_width, shape.phrase)
        self.voice = Head(shape.width, shape.voice)
        self.gauges = Head(shape.width, 4)  # speech, SNR, pooling weight, frame weight
        self.utterance = nn.Sequential(
            nn.BatchNorm1d(2 * shape.pooled),
            nn.Linear(2 * shape.pooled, shape.voiceprint + shape.timbre, bias=False),
            nn.BatchNorm1d(shape.voiceprint + shape.timbre),
        )

    def forward(self, spectrum, epochs):
        """Two hops make a frame. Returns phrase, voice, gauges and pooling inputs as (row, frame, value)."""

        def frames_of(x):
            return x[..., 0].transpose(1, 2)

        x = self.planes(
            spectrum.unflatten(1, (-1, 2)).transpose(1, 2).contiguous(memory_format=torch.channels_last)
        )
        epochs = epochs.unflatten(1, (-1, 2)).flatten(2) * self.shape.epochs
        x = torch.cat([x.permute(0, 2, 3, 1).flatten(2), epochs.to(x.dtype)], 2)
        x = self.merge(
            functional.dropout(x, self.shape.dropout, self.training)[:, :, None].permute(0, 3, 1, 2)
        )
        for index, block in enumerate(self.blocks):
            if index == self.shape.fork_at:
                phrase = self.phrase(frames_of(self.phrase_blocks(self.fork(x))))
            x = block(x)
        return phrase, self.voice(frames_of(x)), self.gauges(frames_of(x)), frames_of(self.wide(x))

    def pool(self, wide, weight):
        weight = (weight / (weight.sum(1, keepdim=True) + 1e-6))[:, None]
        wide = wide.float()
        mean, square = (weight @ wide)[:, 0], (weight @ wide.square())[:, 0]
        spread = (square - mean.square()).clamp(min=1e-4).sqrt()
        pooled = self.utterance(torch.cat([mean, spread], 1))
        return pooled.split([self.shape.voiceprint, self.shape.timbre], 1)
