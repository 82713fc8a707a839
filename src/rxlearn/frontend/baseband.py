"""A region's signal alone: centred, filtered and resampled to a fixed number of samples per bandwidth."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import fft

from rxlearn.dsp import spectra
from rxlearn.dsp.arrays import Integers, Mask, Reals, Samples
from rxlearn.dsp.runs import dilated, joined, painted, runs, smooth
from rxlearn.dsp.tuning import tune
from rxlearn.frontend.finder import Region, informative_band

OVERSAMPLING = 2.5  # baseband samples in 1 / bandwidth
LONGEST = 1 << 15  # baseband samples in one look
_MOST_READ = 1 << 22
_LONG_READ = 1 << 19
_FEWEST_CYCLES = 48  # a band is never narrower than this many resolution cells
_PAUSE = 160  # baseband samples; shorter silences belong to the modulation


@dataclass(frozen=True)
class Baseband:
    """One look at a signal.

    `samples` run at `ratio` times the capture's rate, with `tuned` (cycles a capture sample) at zero.
    `on` marks where the signal is up. `center` and `bandwidth` hold 99% of its power; `power` and
    `noise` are the signal's power and the noise density, in the capture's units.
    """

    samples: Samples
    on: Mask
    ratio: float
    tuned: float
    center: float
    bandwidth: float
    power: float
    noise: float

    @property
    def snr_db(self) -> float:
        """Signal power over the noise power within `bandwidth`."""
        return float(spectra.decibels(self.power / (self.noise * self.bandwidth)))

    @property
    def active(self) -> Samples:
        """The samples with long silences cut short, at unit power while on."""
        level = np.sqrt(spectra.power(self.samples[self.on]).mean()) + 1e-30
        return np.asarray((self.samples if self.on.all() else self.samples[dilated(self.on, 24)]) / level)


def _pieces(region: Region, width: float) -> Integers:
    """The region's bursts with a margin, and with short gaps left in so that pulse timing survives."""
    margin = int(min(12 / width, np.diff(region.clear).sum() / 2))
    bursts = np.clip(region.clear + np.array([-margin, margin]), 0, region.view.stretch.count)
    gaps = bursts[1:, 0] - bursts[:-1, 1]
    return joined(bursts, gaps < min(150 / width + 2 * np.median(np.diff(region.clear)), 2000 / width))


def _budget(width: float) -> int:
    return min(int(LONGEST / OVERSAMPLING / width), _MOST_READ)


def looks_available(region: Region) -> int:
    """How many looks it would take to hear the whole region."""
    width = region.high - region.low
    return math.ceil(int(np.diff(_pieces(region, width)).sum()) / _budget(width))


def _read(region: Region, budget: int, place: float) -> Samples:
    """Up to `budget` samples of the region, centred `place` (0 to 1) of the way through its on-time."""
    pieces = _pieces(region, region.high - region.low)
    ends = np.cumsum(pieces[:, 1] - pieces[:, 0])
    first = int(np.clip(place * ends[-1] - budget / 2, 0, max(ends[-1] - budget, 0)))
    parts = []
    for (start, stop), end in zip(pieces.tolist(), ends.tolist(), strict=True):
        start, stop = max(start, stop - end + first), min(stop, stop - end + first + budget)
        if start < stop:
            parts.append(region.view.stretch.read(start, stop))
    return np.concatenate(parts)


def _gate(samples: Samples, noise_power: float) -> Mask:
    """Where the signal is up, judged over the shortest window that tells it from noise."""
    power = spectra.power(samples)
    for window in (16, 64, 256, 1024):
        envelope, spread = smooth(power, window), (2 * OVERSAMPLING / window) ** 0.5
        clear = envelope[envelope > noise_power * (1 + 7 * spread)]
        if len(clear) > max(window, len(power) / 200) and clear.mean() > noise_power * (1 + 10 * spread):
            threshold = max(noise_power * (1 + 4 * spread), clear.mean() / 30)
            bursts = runs(envelope > threshold, bridge=_PAUSE)
            on = painted(bursts[bursts[:, 1] - bursts[:, 0] > window / 2], len(power))
            if on.any():
                return on
    return np.ones(len(power), bool)


def _excess(
    region: Region, samples: Samples, center: float, ratio: float, width: float
) -> tuple[Reals, Reals]:
    """The density of tuned `samples` above the floor within `width`, and the floor, in capture units."""
    size = int(np.clip(spectra.power_of_two(len(samples) / 6), 32, 1024))
    offsets = spectra.frequencies(size) * ratio
    noise = np.interp(center + offsets, region.view.frequencies, region.noise)
    excess = (spectra.density(samples, size) / ratio - noise) * (np.abs(offsets) <= width / 2)
    # Noise in the tails would blur the band's edges, so only what stands clear of it counts.
    blur = size * width / ratio / 12
    doubt = 1.5 / (len(samples) / size * max(blur, 1)) ** 0.5
    clear = np.maximum(excess, 0) * (smooth(excess, blur) > doubt * noise)
    return (clear if clear.any() else np.abs(offsets) <= width / 2) * 1.0, noise


def _narrowed(
    samples: Samples, shift: float, ratio: float, passband: tuple[float, float]
) -> tuple[Samples, float, float]:
    """Keep `passband`, move `shift` to zero and resample, by FFT. Also gives the exact shift and ratio."""
    size = fft.next_fast_len(len(samples) + 8)
    count = fft.next_fast_len(max(round(size * ratio), 16))
    middle = round(shift * size)
    low, high = (
        int(np.clip(round(edge * size) - middle, 1 - count // 2, count // 2 - 1)) for edge in passband
    )
    bins = np.arange(low, max(high, low) + 1)
    edge = np.minimum((np.minimum(bins - low, high - bins) + 1) / (1 + 0.04 * len(bins)), 1)
    spectrum = np.zeros(count, np.complex64)
    spectrum[bins] = fft.fft(samples, size).take(bins + middle, mode="wrap") * edge * (count / size)
    return fft.ifft(spectrum)[: max(len(samples) * count // size, 8)], middle / size, count / size


def isolate(region: Region, place: float = 0.5) -> Baseband:
    """One look at the region, `place` (0 to 1) of the way through its time on the air."""
    low, high = region.low, region.high
    for zooms_left in (2, 1, 0):
        middle, width = (low + high) / 2, high - low
        heard = _read(region, _budget(width), place)
        ratio = 1.0 if width > 0.3 else max(1.5 * width, 64 / len(heard))
        coarse = tune(heard, middle, ratio)
        excess, floor = _excess(region, coarse, middle, ratio, width)
        step = ratio / len(excess)
        origin = middle - ratio / 2 - step / 2
        first, last = (origin + edge * step for edge in informative_band(excess, floor, 0.99))
        used = min(max(last - first, _FEWEST_CYCLES / len(heard)), 1)
        tuned = (first + last) / 2
        if not zooms_left or used > width / 8:
            break
        low, high = tuned - 2 * used, tuned + 2 * used
    reach = max(0.6 * width, used / 2)
    passband = (
        max(tuned - 0.9 * used, middle - min(reach, 0.5)),
        min(tuned + 0.9 * used, middle + min(reach, 0.5)),
    )
    relative = (passband[0] - middle) / ratio, (passband[1] - middle) / ratio
    samples, shift, speedup = _narrowed(
        coarse, (tuned - middle) / ratio, OVERSAMPLING * used / ratio, relative
    )
    first, last = spectra.occupied(excess)
    noise = float(floor[int(first) : int(last) + 1].mean())
    noise_power = noise * (passband[1] - passband[0]) * 0.95
    on = _gate(samples, noise_power)
    total = float(spectra.power(samples[on]).mean())
    return Baseband(
        samples,
        on,
        ratio * speedup,
        middle + shift * ratio,
        center=origin + (first + last) / 2 * step,
        bandwidth=(last - first) * step,
        power=max(total - noise_power, 0.02 * total, 1e-30),
        noise=noise,
    )


def long_look(region: Region, look: Baseband) -> tuple[Samples, float]:
    """As much of a wide, noise-like signal as is worth reading, and its rate against the look's.

    The prefix of weak or lightly loaded OFDM shows only over many symbols.
    """
    ratio = min(1.2 * look.ratio / OVERSAMPLING, 1)
    more = min(np.diff(region.clear).sum(), _LONG_READ) * look.ratio / len(look.samples)
    if more < 1.5 or spectra.kurtosis(look.active) < 1.45:
        return look.samples, 1.0
    return tune(_read(region, _LONG_READ, 0.5), look.tuned * (ratio < 1), ratio), ratio / look.ratio
