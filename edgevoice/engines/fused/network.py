"""Lays the trained layers out for csrc/dense.c. training/network.py describes the same network."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgevoice.dsp.frames import EPOCH_VALUES
from edgevoice.kernel import ffi, lib, pointer
from edgevoice.values import Floats

TILE = 24
"""Frames computed at a time: few enough that the workspace stays in cache."""
PANEL: int = lib.EV_PANEL


@dataclass(frozen=True)
class _Buffer:
    """`history + TILE` frames of `step` floats in the workspace, each with `margin` zeros at either end."""

    at: int
    step: int
    history: int = 0
    margin: int = 0

    @property
    def current(self) -> int:
        return self.at + self.history * self.step + self.margin

    def view(self, workspace: Floats) -> Floats:
        first = self.current - self.margin
        frames = workspace[first : first + TILE * self.step].reshape(TILE, self.step)
        return frames[:, self.margin : self.step - self.margin]


def aligned_zeros(size: int) -> Floats:
    """Vector loads that straddle cache lines take twice as long."""
    spare = np.zeros(size + 16, np.float32)
    skip = -spare.ctypes.data % 64 // 4
    return spare[skip : skip + size]


class Network:
    """Weights are named `<layer>.weight`, as (output, frame, band, input), and `<layer>.bias`."""

    def __init__(self, weights: Mapping[str, Any], bands: int) -> None:
        self.size = 0
        self._layers: list[dict[str, Any]] = []
        planes = [(f"plane{i}", int(stride), 1) for i, stride in enumerate(weights["strides"])]
        blocks = [(f"block{i}", 1, int(dilation)) for i, dilation in enumerate(weights["dilations"])]
        inputs: dict[str, _Buffer] = {}
        for name, stride, dilation in [*planes, ("merge", 1, 1), *blocks, ("wide", 1, 1)]:
            outputs, frames, reach, channels = weights[f"{name}.weight"].shape
            bands = bands if name.startswith("plane") else 1
            source = self._reserve(bands * channels, (frames - 1) * dilation, reach // 2 * channels)
            if inputs:
                self._layers[-1] |= {"output_at": source.current, "output_frame_step": source.step}
            inputs[name], bands = source, -(-bands // stride)
            residual = outputs == channels and stride == 1
            self._add(weights, name, source.at, source.step, bands=bands, relu=1, history=source.history)
            self._layers[-1] |= {
                "input_band_step": stride * channels,
                "tap_step": dilation * source.step,
                "residual_at": source.current if residual else -1,
            }
        for name, source in (
            ("phrase", inputs[f"block{weights['phrase_after']}"]),
            ("heads", inputs["wide"]),
        ):
            self._add(weights, name, source.current, source.step, bands=1, residual_at=-1)

        column = len(weights["filterbank"])
        self.columns = {"spectrum": slice(0, column)}
        """Of a row of results. The caller fills in the spectrum."""
        self.width = column + sum(layer["outputs"] for layer in self._layers[-3:])
        self.result = self._reserve(self.width)
        for name, layer in zip(("wide", "phrase", "heads"), self._layers[-3:], strict=True):
            layer |= {"output_at": self.result.at + column, "output_frame_step": self.width}
            self.columns[name] = slice(column, column := column + layer["outputs"])
        self.spectrum, self.merge = inputs["plane0"], inputs["merge"]
        self.kernel = ffi.new("ev_layer[]", self._layers)

    def _reserve(self, values: int, history: int = 0, margin: int = 0) -> _Buffer:
        buffer = _Buffer(self.size, values + 2 * margin, history, margin)
        self.size += -(-(history + TILE) * buffer.step // PANEL) * PANEL
        return buffer

    def _add(self, weights: Mapping[str, Any], name: str, at: int, step: int, **fields: int) -> None:
        weight = weights[f"{name}.weight"]
        outputs, frames, reach, channels = weight.shape
        panels = aligned_zeros(weight.size)
        panels.reshape(outputs // PANEL, -1, PANEL)[:] = weight.reshape(outputs // PANEL, PANEL, -1).mT
        self._layers.append(
            {"weights": pointer(panels), "bias": pointer(weights[f"{name}.bias"]), "outputs": outputs}
            | {"taps": frames, "run": reach * channels, "input_at": at, "input_frame_step": step, **fields}
        )


class Run:
    """The network's state over one stream."""

    def __init__(self, network: Network) -> None:
        workspace = aligned_zeros(network.size)
        self._arguments = (network.kernel, len(network.kernel), pointer(workspace))
        self._spectrum = network.spectrum.view(workspace).reshape(TILE, -1, 2)
        self._statistics = network.merge.view(workspace)[:, -2 * EPOCH_VALUES :]
        self._result = network.result.view(workspace)

    def push(self, spectrum: Floats, statistics: Floats) -> Floats:
        rows = np.empty((len(spectrum), self._result.shape[1]), np.float32)
        for first in range(0, len(rows), TILE):
            tile, frames = slice(first, first + TILE), min(TILE, len(rows) - first)
            self._spectrum[:frames], self._statistics[:frames] = spectrum[tile], statistics[tile]
            lib.ev_network_run(*self._arguments, frames)
            rows[tile] = self._result[:frames]
        return rows
