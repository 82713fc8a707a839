"""A plot: a picture, with the axes that the page draws around it."""

import math
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from rxlearn.dsp.arrays import Reals
from rxlearn.report.columns import error_rate, fixed, scale_for


@dataclass(frozen=True)
class Axis:
    """`low` and `high` are in the data's units. Each tick is its share of the way between, and its label."""

    low: float
    high: float
    title: str
    ticks: list[tuple[float, str]]
    log: bool = False

    def share(self, values: ArrayLike) -> Reals:
        scale = np.log10 if self.log else np.asarray
        low, high = scale([self.low, self.high])
        return np.asarray((scale(np.asarray(values, float)) - low) / (high - low))

    def span(self, low: float, high: float) -> tuple[float, float]:
        """The shares of an interval's ends, cut to the axis."""
        first, last = np.clip(self.share(np.array([low, high])), 0, 1)
        return float(first), float(last)


@dataclass(frozen=True)
class Plot:
    """`band` is a stretch of the x axis to shade, in shares."""

    title: str
    image: str
    x: Axis
    y: Axis
    square: bool = False
    band: tuple[float, float] | None = None


def axis(
    low: float, high: float, title: str, most: int = 5, *, gain: float = 1.0, origin: float = 0.0
) -> Axis:
    """An axis labelled at round values of `origin + gain * data`."""
    high = high if high > low else low + 1
    first, last = origin + gain * low, origin + gain * high
    values = np.asarray(MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(first, last))
    shares = (values - first) / (last - first)
    labels = [fixed(value, (values[1] - values[0]) * 1.01) for value in values]
    ticks = [(float(at), label) for at, label in zip(shares, labels, strict=True) if -1e-6 <= at <= 1 + 1e-6]
    return Axis(low, high, title, ticks)


def time_axis(start: float, stop: float, rate_hz: float | None, most: int = 5) -> Axis:
    if not rate_hz:
        size, name = (
            (1e6, "millions of ") if stop >= 2e6 else (1e3, "thousands of ") if stop >= 2e4 else (1, "")
        )
        return axis(start, stop, f"{name}samples", most, gain=1 / size)
    size, unit = scale_for(stop / rate_hz, "s")
    return axis(start, stop, f"time in {unit}", most, gain=1 / rate_hz / size)


def frequency_axis(
    low: float, high: float, rate_hz: float | None, tuning_hz: float | None = None, most: int = 5
) -> Axis:
    if not rate_hz:
        return axis(low, high, "cycles a sample", most)
    size, unit = scale_for(abs(tuning_hz or 0) + max(-low, high) * rate_hz, "Hz")
    return axis(low, high, unit, most, gain=rate_hz / size, origin=(tuning_hz or 0) / size)


def log_axis(low: float, high: float, title: str) -> Axis:
    """An axis labelled at each power of ten, and between them if they are few."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    values = [step * 10.0**power for power in powers for step in ((1, 2, 5) if high < 300 * low else (1,))]
    ticks = [
        (math.log(value / low, high / low), error_rate(value, 0) if value < 1 else f"{value:,.0f}")
        for value in values
        if low <= value <= high
    ]
    return Axis(low, high, title, ticks, log=True)
