"""The encoder. Every layer is causal, and rounds as the kernel does."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from edgevoice.dsp.frames import EPOCH_VALUES
from edgevoice.engines.fused.encoder.network import MOST_STEPS, STEPS
from training.encoder.bands import BANDS

PLANES = ((16, 5, 1), (32, 3, 2), (32, 3, 2), (32, 3, 1))
"""Channels, bands seen and stride across bands, of each convolution over time and frequency."""
WIDTH, DILATIONS = 192, (1, 2, 3, 5)
FORK_AT, PHRASE_WIDTH, PHRASE_DILATIONS = 2, 128, (1, 2, 4)
"""The phrase has layers of its own, which read the input of this block."""
PHRASE, VOICE, GAUGES, POOLED, EMBEDDING = 32, 96, 4, 384, 160


class Outputs(NamedTuple):
    """By row, frame and value."""

    phrase: Tensor
    voice: Tensor
    gauges: Tensor
    wide: Tensor


def rounded(values: Tensor) -> Tensor:
    """Gradients pass as if nothing had been rounded."""
    return values + (values.round() - values).detach()


def in_bytes(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Each output's weights as whole numbers of up to 127, and what one of them is worth."""
    worth = weight.detach().abs().amax(1, keepdim=True).clamp(min=1e-9) / 127
    return rounded(weight / worth), worth


def as_stored(x: Tensor) -> Tensor:
    """What the kernel keeps of a layer's input: seven bits."""
    return rounded((x * STEPS).clamp(0, MOST_STEPS)) / STEPS


class Head(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return functional.linear(as_stored(x[:, :, 0]), torch.mul(*in_bytes(self.weight)), self.bias)


class Layer(nn.Module):
    """Convolution, batch norm and ReLU over (row, frame, band, channel); residual where shapes allow."""

    def __init__(
        self, inputs: int, outputs: int, frames: int = 1, bands: int = 1, stride: int = 1, dilation: int = 1
    ) -> None:
        super().__init__()
        self.shape, self.stride, self.dilation = (outputs, frames, bands, inputs), stride, dilation
        self.weight = nn.Linear(frames * bands * inputs, outputs).weight
        self.norm = nn.BatchNorm1d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        outputs, frames, bands, inputs = self.shape
        x, weight = as_stored(x), torch.mul(*in_bytes(self.weight))
        past = functional.pad(x, (0, 0, 0, 0, (frames - 1) * self.dilation, 0))
        if bands > 1:
            planes, kernel = past.permute(0, 3, 1, 2), weight.view(self.shape).permute(0, 3, 1, 2)
            y = functional.conv2d(planes, kernel, None, (1, self.stride), (0, bands // 2)).permute(0, 2, 3, 1)
        else:  # A CPU learns three times as fast this way as by a dilated convolution.
            taps = [past.narrow(1, tap * self.dilation, x.shape[1]) for tap in range(frames)]
            y = functional.linear(torch.cat(taps, 3), weight)
        y = functional.relu(self.norm(y.flatten(0, 2))).view(y.shape)
        return x + y if inputs == outputs and self.stride == 1 else y


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        channels, bands, self.planes = 2, BANDS, nn.Sequential()
        for outputs, reach, stride in PLANES:
            self.planes.append(Layer(channels, outputs, 3, reach, stride))
            channels, bands = outputs, -(-bands // stride)
        self.merge = Layer(channels * bands + 2 * EPOCH_VALUES, WIDTH)
        self.blocks = nn.ModuleList(Layer(WIDTH, WIDTH, 3, dilation=d) for d in DILATIONS)
        self.wide = Layer(WIDTH, POOLED)
        self.fork = Layer(WIDTH, PHRASE_WIDTH)
        self.phrase_blocks = nn.Sequential(
            *(Layer(PHRASE_WIDTH, PHRASE_WIDTH, 3, dilation=d) for d in PHRASE_DILATIONS)
        )
        self.phrase, self.voice = Head(PHRASE_WIDTH, PHRASE), Head(WIDTH, VOICE)
        self.gauges = Head(WIDTH, GAUGES)  # speech, SNR, pooling weight, frame weight
        self.pooled_norm, self.embedding_norm = nn.BatchNorm1d(2 * POOLED), nn.BatchNorm1d(EMBEDDING)
        self.projection = nn.Linear(2 * POOLED, EMBEDDING, bias=False)

    def forward(self, spectrum: Tensor, epochs: Tensor) -> Outputs:
        x = self.planes(spectrum)
        x = self.merge(torch.cat([x.flatten(2), epochs.to(x.dtype)], 2)[:, :, None])
        for index, block in enumerate(self.blocks):
            if index == FORK_AT:
                phrase = self.phrase(self.phrase_blocks(self.fork(x)))
            x = block(x)
        return Outputs(phrase.float(), self.voice(x).float(), self.gauges(x).float(), self.wide(x)[:, :, 0])

    def embed(self, outputs: Outputs, own: Tensor) -> Tensor:
        weight = outputs.gauges[..., 0].detach().sigmoid() * outputs.gauges[..., 2].sigmoid() * own
        weight, wide = (weight / (weight.sum(1, keepdim=True) + 1e-6))[..., None], outputs.wide.float()
        mean, square = (weight * wide).sum(1), (weight * wide.square()).sum(1)
        pooled = torch.cat([mean, (square - mean.square()).clamp(min=1e-4).sqrt()], 1)
        return functional.normalize(self.embedding_norm(self.projection(self.pooled_norm(pooled))))
