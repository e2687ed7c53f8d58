"""Folds the batch norms away and writes the weights as the fused engine reads them."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from edgevoice.engines.fused.encoder.network import PANEL
from training.encoder import bands, network
from training.encoder.network import Encoder, Layer, in_bytes


@torch.no_grad()
def export(encoder: Encoder, path: Path) -> None:
    layers = {
        name.replace("s.", ""): _in_bytes(layer.weight, layer.shape, *_affine(layer.norm))
        for name, layer in encoder.named_modules()
        if isinstance(layer, Layer)
    }
    spare = torch.zeros(-(network.VOICE + network.GAUGES) % PANEL, network.WIDTH).to(encoder.voice.weight)
    heads = torch.cat([encoder.voice.weight, spare, encoder.gauges.weight])
    biases = torch.cat([encoder.voice.bias, spare[:, 0], encoder.gauges.bias])
    for name, weight, bias in (
        ("phrase", encoder.phrase.weight, encoder.phrase.bias),
        ("heads", heads, biases),
    ):
        layers[name] = _in_bytes(weight, (len(weight), 1, 1, -1), torch.ones_like(bias), bias)
    (in_scale, in_bias), (out_scale, out_bias) = map(_affine, (encoder.pooled_norm, encoder.embedding_norm))
    projection = encoder.projection.weight * out_scale[:, None]
    layers["utterance"] = {
        "weight": (projection * in_scale).half()[None],
        "bias": (projection @ in_bias + out_bias)[None],
    }
    arrays: dict[str, Any] = {
        f"{name}.{part}": values.detach().cpu().numpy()
        for name, layer in layers.items()
        for part, values in layer.items()
    }
    np.savez_compressed(
        path,
        **arrays,
        window=bands.WINDOW,
        filterbank=bands.TRIANGLES,
        strides=[stride for *_, stride in network.PLANES],
        dilations=network.DILATIONS,
        fork_at=network.FORK_AT,
        phrase_dilations=network.PHRASE_DILATIONS,
        voice_values=network.VOICE,
    )


def _affine(norm: nn.BatchNorm1d) -> tuple[Tensor, Tensor]:
    assert norm.running_var is not None and norm.running_mean is not None
    scale = norm.weight / (norm.running_var + norm.eps).sqrt()
    return scale, norm.bias - norm.running_mean * scale


def _in_bytes(weight: Tensor, shape: tuple[int, ...], gain: Tensor, bias: Tensor) -> dict[str, Tensor]:
    whole, worth = in_bytes(weight)
    return {"weight": whole.round().to(torch.int8).view(shape), "scale": worth.flatten() * gain, "bias": bias}
