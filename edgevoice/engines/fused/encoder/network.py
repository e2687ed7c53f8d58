"""Lays the trained layers out for csrc/dense.c. training/network.py describes the same network."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgevoice.dsp.frames import EPOCH_VALUES
from edgevoice.kernel import aligned, aligned_empty, ffi, lib, pointer
from edgevoice.values import Floats

STEPS: int = lib.EV_STEPS
MOST_STEPS = 127
"""A layer's input is a whole number of sixteenths, from 0 to this many."""
TILE: int = lib.EV_TILE
PANEL: int = lib.EV_PANEL


@dataclass(frozen=True)
class _Buffer:
    """`history + TILE` frames of `step` bytes in the workspace, each with `margin` zeros at either end."""

    at: int
    step: int
    history: int = 0
    margin: int = 0

    @property
    def current(self) -> int:
        return self.at + self.history * self.step + self.margin


class Network:
    """Each layer has `<name>.weight`, in bytes as (output, frame, band, input), `.scale` and `.bias`."""

    def __init__(self, weights: Mapping[str, Any], bands: int) -> None:
        self.size = self.most_sums = 0
        self._weights = weights
        self._layers: list[dict[str, Any]] = []
        self._inputs: dict[str, _Buffer] = {}
        self.columns = {"spectrum": slice(0, bands)}
        """Of a row of results. The caller fills in the spectrum."""
        self.width = bands
        for index, stride in enumerate(weights["strides"].tolist()):
            self._follow(f"plane{index}", bands, stride)
            bands = -(-bands // stride)
        self._follow("merge")
        for index, dilation in enumerate(weights["dilations"].tolist()):
            self._follow(f"block{index}", dilation=dilation)
        self._follow("wide", result=True)
        self._branch("fork", f"block{weights['fork_at']}")
        for index, dilation in enumerate(weights["phrase_dilations"].tolist()):
            self._follow(f"phrase_block{index}", dilation=dilation)
        self._follow("phrase", result=True)
        self._branch("heads", "wide", result=True)
        for linear in self._layers[-2:]:
            linear["floor"] = -np.inf
        spectrum, merge, counts = self._inputs["plane0"], self._inputs["merge"], 2 * EPOCH_VALUES
        self._array = ffi.new("ev_layer[]", [{"output_step": self.width} | layer for layer in self._layers])
        inputs = (
            (spectrum.step - 2 * spectrum.margin, spectrum.current, spectrum.step),
            (counts, merge.current + merge.step - counts, merge.step),
        )
        self.kernel = ffi.new("ev_network *", (self._array, len(self._array), *inputs))
        del self._weights  # The kernel has its own copies.

    def _follow(
        self, name: str, bands: int = 1, stride: int = 1, dilation: int = 1, result: bool = False
    ) -> None:
        """Add a layer that reads the output of the last."""
        outputs, frames, reach, channels = self._weights[f"{name}.weight"].shape
        source = self._reserve(bands * channels, (frames - 1) * dilation, reach // 2 * channels)
        if self._layers:
            self._layers[-1] |= {"output_at": source.current, "output_step": source.step}
        self._inputs[name] = source
        self._add(name, source, source.at + channels * np.arange(0, bands, stride), result)
        self._layers[-1] |= {"tap_step": dilation * source.step, "history": source.history}
        if outputs == channels and stride == 1:
            self._layers[-1]["residual_at"] = source.current

    def _branch(self, name: str, beside: str, result: bool = False) -> None:
        """Add a layer that reads the current frame of another's input."""
        source = self._inputs[beside]
        self._add(name, source, np.array([source.current]), result)

    def _reserve(self, values: int, history: int, margin: int) -> _Buffer:
        buffer = _Buffer(self.size, values + 2 * margin, history, margin)
        self.size += ((history + TILE) * buffer.step // 64 + 2) * 64  # A padded run reads a little further.
        return buffer

    def _add(self, name: str, source: _Buffer, runs: NDArray[Any], result: bool) -> None:
        """`runs` are where each band's inputs begin in the first frame."""
        weight, scale, bias = (self._weights[f"{name}.{part}"] for part in ("weight", "scale", "bias"))
        outputs, taps = weight.shape[:2]
        weight = weight.reshape(outputs, taps, -1)
        weight = np.pad(weight, ((0, 0), (0, 0), (0, -weight.shape[2] % 4)))
        unit = np.float32(1 if result else STEPS)
        arrays = {
            "weights": aligned(weight.reshape(outputs // PANEL, PANEL, -1, 4).swapaxes(1, 2)),
            "scale": aligned(np.tile(scale * unit / STEPS, len(runs))),
            "bias": aligned(np.tile(bias * unit, len(runs))),
            "rows_at": np.add.outer(source.step * np.arange(TILE), runs).astype(np.int32),
        }
        self.most_sums = max(self.most_sums, TILE * len(runs) * outputs)
        self._layers.append(
            {field: pointer(array) for field, array in arrays.items()}
            | {"outputs": outputs, "taps": taps, "run": weight.shape[2], "bands": len(runs)}
            | {"input_at": source.at, "input_step": source.step, "residual_at": -1, "to_results": result}
        )
        if result:
            self._layers[-1]["output_at"] = self.width
            self.columns[name] = slice(self.width, self.width + outputs)
            self.width += outputs


class Run:
    """The network's state over one stream."""

    def __init__(self, network: Network) -> None:
        workspace, sums = aligned_empty(network.size, np.uint8), aligned_empty(network.most_sums, np.int32)
        workspace.fill(0)
        self._network, self._buffers = network, (pointer(workspace), pointer(sums))

    def push(self, spectrum: Floats, statistics: Floats) -> Floats:
        rows = np.empty((len(spectrum), self._network.width), np.float32)
        inputs = pointer(spectrum), pointer(statistics)
        lib.ev_network_run(self._network.kernel, *self._buffers, *inputs, len(rows), pointer(rows))
        return rows
