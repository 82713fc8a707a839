"""The waveforms of single symbols inside short windows of a block."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from rxlearn.dsp.arrays import Integers, Reals, Samples
from rxlearn.dsp.bands import signed_bins
from rxlearn.dsp.spectra import power_of_two

_PHASES = 64


@dataclass(frozen=True)
class Atoms:
    """The m symbols that reach into each window.

    Attributes:
        waveforms: (windows, m, size), with their gains. Zero for one that does not exist.
        times: (windows, m): the middle of each, in samples from its window's start.
        taken: (windows, m): the estimate that has been subtracted already.
        points: (windows, m, p): what each may be, padded with NaN. All NaN means Gaussian.
    """

    waveforms: Samples
    times: Reals
    taken: Samples
    points: Samples

    def joined(self, other: Self) -> Self:
        """Both sets, this one first."""
        most = max(self.points.shape[2], other.points.shape[2])
        points = [
            np.pad(each.points, ((0, 0), (0, 0), (0, most - each.points.shape[2])), constant_values=np.nan)
            for each in (self, other)
        ]
        return type(self)(
            np.hstack([self.waveforms, other.waveforms]),
            np.hstack([self.times, other.times]),
            np.hstack([self.taken, other.taken]),
            np.hstack(points),
        )


def neighbours(times: Reals, starts: Integers | Reals, count: int, before: int) -> tuple[Integers, Reals]:
    """Numbers (windows, count) of symbols from `before` before each start on, and 1 where they exist."""
    numbers = np.searchsorted(times, starts)[:, None] + np.arange(count) - before
    inside = np.clip(numbers, 0, len(times) - 1)
    return inside, (numbers == inside).astype(np.float32)


def delayed(response: Callable[[Reals], Reals | Samples], times: Reals, size: int) -> Samples:
    """(..., size) samples of the pulse whose spectrum is `response`, centred at each of `times`."""
    span = power_of_two(8 * size)
    fine = np.zeros(span * _PHASES, np.complex64)
    fine[signed_bins(span)] = response(signed_bins(span) / span) * _PHASES
    phases = np.tile(fft.ifft(fine).reshape(span, _PHASES).T, 2)
    whole, part = np.divmod(np.rint(-times * _PHASES).astype(int), _PHASES)
    return np.asarray(sliding_window_view(phases, size, axis=1)[part, whole % span])
