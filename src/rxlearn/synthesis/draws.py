"""Random draws that every part of the simulator makes."""

import math
from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from rxlearn.dsp.arrays import Reals, Samples
from rxlearn.dsp.tuning import phasor

T = TypeVar("T")


def chance(rng: Generator, probability: float) -> bool:
    return rng.random() < probability


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """Uniform in the logarithm. `low` gives way when `high` is beneath it."""
    return math.exp(rng.uniform(math.log(min(low, high)), math.log(high)))


def pick(rng: Generator, weights: Mapping[T, float]) -> T:
    """One key, with probability in proportion to its weight."""
    totals = np.cumsum(list(weights.values()))
    return list(weights)[int(np.searchsorted(totals, rng.random() * totals[-1], side="right"))]


def noise(rng: Generator, *shape: int) -> Samples:
    """White circular Gaussian noise of unit power."""
    # Box and Muller's method vectorises, which NumPy's ziggurat does not.
    turn, share = rng.random((2, *shape), np.float32)
    return np.asarray(phasor(2 * np.pi * turn) * np.sqrt(-np.log(1 - share)))


def stretched(knots: Reals, count: int) -> Reals:
    """Straight lines through evenly spaced `knots` (..., k), as (..., count)."""
    steps = -(-count // (knots.shape[-1] - 1))
    knots = knots.astype(np.float32)
    lines = knots[..., :-1, None] + np.diff(knots)[..., None] * (np.arange(steps, dtype=np.float32) / steps)
    return np.asarray(lines.reshape(*knots.shape[:-1], -1)[..., :count])


def wander(rng: Generator, count: int, period: float) -> Reals:
    """A slow random curve of about unit deviation that forgets itself in `period` samples."""
    return stretched(rng.standard_normal(int(count / max(period, 1)) + 2), count)
