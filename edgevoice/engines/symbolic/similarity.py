"""Span, content and position similarity (eq. 23-31). Intervals are (low, high) along the last axis."""

import numpy as np

from edgevoice.engines.symbolic.assertion import FEATURES
from edgevoice.engines.symbolic.spectrum import Doubles

_POINT = 1e-9
"""The width given to a point, so that two equal points are alike rather than 0/0."""

_EVENTS = [feature.events for feature in FEATURES]
_REACH = np.repeat([feature.reach for feature in FEATURES], _EVENTS)
_WEIGHT = np.repeat([feature.weight / feature.events for feature in FEATURES], _EVENTS)


def span(a: Doubles, b: Doubles) -> Doubles:
    return np.asarray((_length(a) + _length(b)) / (2 * _joint_length(a, b)))


def content(a: Doubles, b: Doubles) -> Doubles:
    joint = _joint_length(a, b)
    return np.asarray(np.maximum(_length(a) + _length(b) - joint, 0) / joint)


def position(a: Doubles, b: Doubles, reach: Doubles) -> Doubles:
    apart = np.abs(a[..., 0] + a[..., 1] - b[..., 0] - b[..., 1]) / 2
    return np.asarray(np.maximum(1 - apart / reach, 0))


def event_similarities(a: Doubles, b: Doubles) -> Doubles:
    """From 0 to 1 for each event of two assertion objects. An event that either lacks earns nothing."""
    return np.nan_to_num(span(a, b) + content(a, b) + position(a, b, _REACH)) / 3


def similarity(a: Doubles, b: Doubles) -> Doubles:
    return np.asarray(event_similarities(a, b) @ _WEIGHT / _WEIGHT.sum())


def _length(a: Doubles) -> Doubles:
    return a[..., 1] - a[..., 0] + _POINT


def _joint_length(a: Doubles, b: Doubles) -> Doubles:
    return np.asarray(np.maximum(a[..., 1], b[..., 1]) - np.minimum(a[..., 0], b[..., 0]) + _POINT)
