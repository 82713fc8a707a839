"""Constellations at unit mean power. A point's index is its bits, first bit most significant."""

import functools
from collections.abc import Callable

import numpy as np

from rxlearn.dsp.arrays import Samples


def _ring(count: int, radius: float = 1.0, turn: float = 0.0) -> Samples:
    return np.asarray(radius * np.exp(2j * np.pi * (np.arange(count) + turn) / count), complex)


def _gray_ring(count: int) -> Samples:
    steps = np.arange(count)
    return _ring(count)[np.argsort(steps ^ (steps >> 1))]


def _square(bits: int) -> Samples:
    """Square QAM as in 3GPP TS 38.211: even bits drive I and odd bits Q."""
    signs = 1 - 2 * ((np.arange(2**bits)[:, None] >> np.arange(bits - 1, -1, -1)) & 1)
    levels = signs[:, -2:]
    for depth in range(1, bits // 2):
        levels = signs[:, bits - 2 * depth - 2 : bits - 2 * depth] * (2**depth - levels)
    return np.asarray(levels @ [1, 1j])


def _cross() -> Samples:
    levels = np.arange(-5, 6, 2)
    grid = (levels[:, None] + 1j * levels).ravel()
    return np.asarray(grid[np.abs(grid) < 7])


_POINTS: dict[str, Callable[[], Samples]] = {
    "bpsk": lambda: _ring(2),
    "qpsk": lambda: _square(2),
    "8psk": lambda: _gray_ring(8),
    "16qam": lambda: _square(4),
    "32qam": _cross,
    "64qam": lambda: _square(6),
    "256qam": lambda: _square(8),
    # DVB-S2's ring ratios at code rate 3/4.
    "16apsk": lambda: np.concatenate([_ring(4, 1, 0.5), _ring(12, 2.85, 0.5)]),
    "32apsk": lambda: np.concatenate([_ring(4, 1, 0.5), _ring(12, 2.84, 0.5), _ring(16, 5.27)]),
}


@functools.cache
def constellation(name: str) -> Samples:
    """The points of `name`, read-only. PSK and square QAM are Gray-coded."""
    points = _POINTS[name]()
    scaled: Samples = (points / np.sqrt(np.mean(np.abs(points) ** 2))).astype(np.complex64)
    scaled.flags.writeable = False
    return scaled
