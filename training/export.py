"""Folds the batch norms away and writes the weights as the fused engine reads them."""

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from training.features import Features
from training.network import Encoder

HEAD_PANEL = 16


def affine(norm):
    scale = norm.weight / (norm.running_var + norm.eps).sqrt()
    return scale, norm.bias - norm.running_mean * scale


@torch.no_grad()
def export(encoder: Encoder, features: Features, path):
    encoder, shape, layers = encoder.cpu().float(), encoder.shape, {}
    named = {f"plane{i}": layer for i, layer in enumerate(encoder.planes)}
    named |= {f"block{i}": layer for i, layer in enumerate(encoder.blocks)}
    for name, layer in (named | {"merge": encoder.merge, "wide": encoder.wide}).items():
        scale, bias = affine(layer.norm)
        layers[name] = (layer.conv.weight * scale[:, None, None, None]).permute(0, 2, 3, 1), bias
    layers["phrase"] = encoder.phrase.weight[:, None, None], encoder.phrase.bias
    spare = -(shape.voice + len(encoder.gauges.bias)) % HEAD_PANEL
    layers["heads"] = (
        torch.cat([encoder.voice.weight, torch.zeros(spare, shape.width), encoder.gauges.weight])[
            :, None, None
        ],
        torch.cat([encoder.voice.bias, torch.zeros(spare), encoder.gauges.bias]),
    )
    before, projection, after = encoder.utterance
    (in_scale, in_bias), (out_scale, out_bias) = affine(before), affine(after)
    weight = projection.weight * out_scale[:, None]
    # The voiceprint and the timbre, padded to one size so that they stack.
    layers["utterance"] = [
        pad_sequence(values.split([shape.voiceprint, shape.timbre]), batch_first=True)
        for values in (weight * in_scale, weight @ in_bias + out_bias)
    ]
    if not shape.epochs:
        layers["merge"][0][..., -16:] = 0
    np.savez_compressed(
        path,
        **{f"{name}.weight": weight.half().contiguous().numpy() for name, (weight, _) in layers.items()},
        **{f"{name}.bias": bias.detach().numpy() for name, (_, bias) in layers.items()},
        window=features.window.cpu().numpy(),
        filterbank=features.bank.cpu().numpy(),
        strides=[stride for _, stride, _ in shape.planes],
        dilations=shape.dilations,
        phrase_after=shape.phrase_after,
        voice_values=shape.voice,
    )
