"""Folds the batch norms away and writes the weights as the fused engine reads them."""

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from edgevoice.dsp.frames import EPOCH_VALUES
from edgevoice.engines.fused.encoder.network import PANEL
from training.features import Features
from training.network import Encoder, in_bytes


def affine(norm):
    scale = norm.weight / (norm.running_var + norm.eps).sqrt()
    return scale, norm.bias - norm.running_mean * scale


def in_bytes_with(weight, gain, bias):
    whole, worth = in_bytes(weight)
    return {"weight": whole.round().to(torch.int8), "scale": worth.flatten() * gain, "bias": bias}


@torch.no_grad()
def export(encoder: Encoder, features: Features, path):
    encoder, shape, layers = encoder.cpu().float(), encoder.shape, {}
    named = {f"plane{i}": layer for i, layer in enumerate(encoder.planes)}
    named |= {f"block{i}": layer for i, layer in enumerate(encoder.blocks)}
    named |= {f"phrase_block{i}": layer for i, layer in enumerate(encoder.phrase_blocks)}
    named |= {"merge": encoder.merge, "wide": encoder.wide, "fork": encoder.fork}
    for name, layer in named.items():
        weight = layer.conv.weight.permute(0, 2, 3, 1)
        layers[name] = in_bytes_with(weight, *affine(layer.norm))
    layers["phrase"] = in_bytes_with(encoder.phrase.weight[:, None, None], 1, encoder.phrase.bias)
    spare = -(shape.voice + len(encoder.gauges.bias)) % PANEL
    heads = torch.cat([encoder.voice.weight, torch.zeros(spare, shape.width), encoder.gauges.weight])
    bias = torch.cat([encoder.voice.bias, torch.zeros(spare), encoder.gauges.bias])
    layers["heads"] = in_bytes_with(heads[:, None, None], 1, bias)
    before, projection, after = encoder.utterance
    (in_scale, in_bias), (out_scale, out_bias) = affine(before), affine(after)
    weight = projection.weight * out_scale[:, None]
    # The voiceprint and the timbre, padded to one size so that they stack.
    weight, bias = (
        pad_sequence(values.split([shape.voiceprint, shape.timbre]), batch_first=True)
        for values in (weight * in_scale, weight @ in_bias + out_bias)
    )
    layers["utterance"] = {"weight": weight.half(), "bias": bias}
    if not shape.epochs:
        layers["merge"]["weight"][..., -2 * EPOCH_VALUES :] = 0
    np.savez_compressed(
        path,
        **{
            f"{name}.{part}": values.detach().contiguous().numpy()
            for name, layer in layers.items()
            for part, values in layer.items()
        },
        window=features.window.cpu().numpy(),
        filterbank=features.bank.cpu().numpy(),
        strides=[stride for _, stride, _ in shape.planes],
        dilations=shape.dilations,
        fork_at=shape.fork_at,
        phrase_dilations=shape.phrase_dilations,
        voice_values=shape.voice,
    )
