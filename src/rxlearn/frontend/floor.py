"""The noise floor against frequency.

Bursts stand above what each bin holds when it is quiet. Steady signals stand above their neighbours in
frequency. What is left may still be a signal: a receiver's passband and a steady OFDM signal have the
same spectrum. Such plateaus count as floor here, and are handed on for the classifier to judge.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special

from rxlearn.dsp import spectra
from rxlearn.dsp.arrays import Mask, Reals
from rxlearn.dsp.runs import runs, smooth
from rxlearn.dsp.tuning import PASSBAND, tune
from rxlearn.frontend.survey import Survey

_QUIET_QUANTILE = 0.2
_WIDEST_BUMP = 0.4  # of the band; anything wider is a plateau
_WIDEST_ON_A_PLATEAU = 0.55
_BUMP_FOOT, _BUMP_PEAK = 1.25, 1.9
_FAINT = 3.5  # steady lines weaker than this are left in the floor
_STOPBAND = 1e-5  # what lies further than this below the passband is leakage
_DYNAMIC_RANGE = 1e-9


@dataclass(frozen=True)
class Plateau:
    """Bins `low` to `high` of the floor, and the density beside them."""

    low: int
    high: int
    beside: float


@dataclass(frozen=True)
class Floor:
    """`density` has a value for each bin of the survey. `live` marks the rows that are not digital silence.

    `swell` is the logarithm of each row's typical power over the floor: it follows gain control and static.
    """

    density: Reals
    plateaus: tuple[Plateau, ...]
    live: Mask
    swell: Reals

    @property
    def passband(self) -> Mask:
        """The bins in which the receiver hears."""
        return self.density > np.quantile(self.density, 0.97) / 30


def _quiet_spectrum(view: Survey, live: Mask) -> Reals:
    power = view.power if live.all() else view.power[live]
    rows = int(np.clip(round(10 / view.looks), 1, max(len(power) // 6, 1)))
    rows = max(rows, len(power) // 96)
    blocks = power[: len(power) // rows * rows].reshape(-1, rows, power.shape[1]).mean(axis=1)
    looks = view.independent(rows, 1)
    rank = int(_QUIET_QUANTILE * len(blocks))
    expected = special.gammaincinv(looks, (rank + 0.7) / (len(blocks) + 0.4)) / looks
    level = np.partition(blocks, rank, axis=0)[rank] / expected
    # The quantile is noisy; the mean of the blocks that agree with it is not.
    agree = blocks <= level * (1 + 3 / looks**0.5)
    # A weak signal hides in one bin's scatter, but shows across many.
    bins = max(power.shape[1] // 10, 1)
    broad = smooth(np.minimum(blocks / (level + 1e-30), 4), bins)
    calmest = np.partition(broad, rank, axis=0)[rank]
    calm = agree & (broad <= calmest * (1 + 4 / view.independent(rows, bins) ** 0.5))
    agree = np.where(calm.sum(axis=0) > rank / 2, calm, agree)
    return np.asarray((blocks * agree).sum(axis=0) / np.maximum(agree.sum(axis=0), 1))


def _looks_like_noise(view: Survey, low: int, high: int) -> bool:
    """Whether these bins, at one of their quieter times, have the moments of Gaussian noise."""
    width = (high - low) / view.size
    rows = min(int(3000 / width / view.row_samples) + 1, len(view.power))
    loudness = np.convolve(view.power[:, low:high].sum(axis=1), np.ones(rows), "valid")
    start = int(np.argsort(loudness)[len(loudness) // 4]) * view.row_samples
    samples = view.stretch.read(start, min(start + int(3000 / width), view.stretch.count))
    power = spectra.power(tune(samples, view.frequency((low + high) / 2), min(width / PASSBAND, 1)))
    power = power / (power.mean() + 1e-30)
    # Noise has a kurtosis of 2 and a mean magnitude of 0.886. On-off keying shares only the first.
    return len(power) > 300 and bool(1.86 < np.mean(power**2) < 2.25 and np.mean(power**0.5) > 0.868)


def _opened(level: Reals, share: float, wraps: bool = False) -> Reals:
    """`level` without the bumps that are narrower than `share` of it."""
    size = max(int(share * len(level)), 1)
    return ndimage.grey_opening(level, size=(size,), mode="wrap" if wraps else "nearest")


def _top(level: Reals, low: int, high: int) -> tuple[int, int]:
    """The part of a bump that lies within 10 dB of its broad top."""
    broad = _opened(level[low:high], 1 / 8)
    near = np.flatnonzero(broad >= broad.max() / 10)
    return low + int(near[0]), low + int(near[-1]) + 1


def _bumps(level: Reals, widest: float, wraps: bool = False) -> tuple[Reals, list[tuple[int, int]]]:
    """What lies under the bumps of `level` that are up to `widest` of it wide, and where they are."""
    under = _opened(np.exp(smooth(np.log(level), len(level) / 100)), widest, wraps)
    # An opening follows the dips of a noisy curve, so it lies a little low.
    under *= np.clip(np.quantile(level / under, 0.25), 1, 1.3)
    ratio = level / under
    return under, [(a, b) for a, b in runs(ratio > _BUMP_FOOT).tolist() if ratio[a:b].max() > _BUMP_PEAK]


def _whole_bumps(level: Reals, wraps: bool) -> tuple[Reals, list[tuple[int, int]]]:
    """`_bumps`, except that one about as wide as the limit is only the cap of a wider one."""
    under, bumps = _bumps(level, _WIDEST_BUMP, wraps)
    for low, high in bumps:
        if high - low > 0.8 * _WIDEST_BUMP * len(level):
            deeper, wide = _bumps(level, 2 * _WIDEST_BUMP, wraps)
            for first, last in wide:
                if first <= low and high <= last and under[low] > 2.5 * deeper[low]:
                    under[first:last] = deeper[first:last]
                    apart = [bump for bump in bumps if bump[1] <= first or bump[0] >= last]
                    return under, [(first, last), *apart]
    return under, bumps


def _passband(view: Survey, level: Reals, under: Reals, low: int, high: int) -> tuple[int, int] | None:
    """The shelf in a bump, if it has one that a receiver's filter would make: flat, deep, and about zero."""
    shelf = _opened(ndimage.median_filter(level[low:high], (high - low) // 32 + 1, mode="nearest"), 1 / 2)
    first, last = low + np.flatnonzero(shelf >= shelf.max() / 4)[[0, -1]]
    if last - first < 24:
        return None
    edges = view.frequency(first), view.frequency(last)
    placed = edges[0] < edges[1] / 4 if view.stretch.capture.is_real else abs(sum(edges)) < 0.08 * edges[1]
    flat = np.mean(level[first:last] < 2 * shelf.max()) > 0.4
    deep = shelf.max() > 12 * np.median(under[low:high])
    return (int(first), int(last) + 1) if placed and flat and deep else None


def _under_steady_signals(view: Survey, level: Reals) -> tuple[Reals, list[Plateau]]:
    """`level` with its bumps cut away, but for those that may be noise."""
    under, bumps = _whole_bumps(level, wraps=len(level) == view.size)
    density, plateaus = level.copy(), []
    for low, high in bumps:
        first, last = _top(level, low, high)
        shelf = _passband(view, level, under, low, high)
        if shelf and _bumps(level[slice(*shelf)], _WIDEST_ON_A_PLATEAU)[1]:
            first, last = shelf
        elif last - first < 16 or not _looks_like_noise(view, first, last):
            density[low:high] = under[low:high]
            continue
        plateaus.append(Plateau(first, last, float(np.median(under[low:high]))))
        inner_under, inner = _bumps(level[first:last], _WIDEST_ON_A_PLATEAU)
        for a, b in inner:
            density[first + a : first + b] = inner_under[a:b]
    plateaus.append(Plateau(*_top(under, 0, len(under)), float(np.quantile(density, 0.03))))
    return density, [
        each for each in plateaus if level[each.low : each.high].max() > _STOPBAND * density.max()
    ]


def _swell(view: Survey, density: Reals) -> Reals:
    edges = np.unique(np.linspace(0, len(density), 16, endpoint=False, dtype=int))
    parts = np.add.reduceat(view.power, edges, axis=1) / np.add.reduceat(density, edges)
    return np.asarray(np.log(np.median(parts, axis=1) + 1e-6))


def estimate_floor(view: Survey) -> Floor:
    """The floor under the signals of a survey that is not all silence."""
    least = max(float(view.power.mean(axis=0).max()) * _DYNAMIC_RANGE, 1e-30)
    live = np.median(view.power[:, :: max(view.power.shape[1] // 16, 1)], axis=1) > least * 1e-3
    live = live if live.sum() >= 4 else np.ones_like(live)
    quiet = _quiet_spectrum(view, live)
    level = np.maximum(ndimage.median_filter(quiet, 7, mode="nearest"), least)
    density, plateaus = _under_steady_signals(view, level)
    scatter = 4 / view.independent(live.sum(), 1) ** 0.5
    faint_lines = (quiet > density * (1 + scatter)) & (quiet < density * _FAINT)
    density = np.maximum(np.where(faint_lines, quiet, density), density.max() * _STOPBAND)
    return Floor(density, tuple(plateaus), live, _swell(view, density))
