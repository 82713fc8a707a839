"""Finding a spectral line in a noisy series, and following it as it wanders."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from rxlearn.dsp.arrays import Reals, Samples
from rxlearn.dsp.bands import signed_bins
from rxlearn.dsp.spectra import power
from rxlearn.dsp.tuning import tone

_REACHES = (512, 128, 32, 10)
_SHORTER_NATS = 25  # what a shorter memory must gain, for it risks a slip


@dataclass(frozen=True)
class Tone:
    """A line at `frequency` cycles a step. `evidence` is its log-likelihood over noise, less the search's."""

    frequency: float
    amplitude: complex
    evidence: float


def strongest_tone(values: Samples, widest: float = 0.5) -> Tone:
    """The strongest line within `widest` cycles a step of zero."""
    size = fft.next_fast_len(4 * len(values))
    spectrum = np.abs(fft.fft(values, size))
    bins = signed_bins(size)
    peak = int(np.argmax(spectrum * (np.abs(bins) <= widest * size)))
    before, top, after = (float(spectrum[(peak + step) % size]) for step in (-1, 0, 1))
    bend = before - 2 * top + after
    frequency = (int(bins[peak]) + (min(max((before - after) / bend / 2, -1), 1) if bend < 0 else 0)) / size
    total = complex(np.vdot(tone(frequency, len(values)), values))
    # Noise is measured beside the line, as it need not be white.
    beside = spectrum.take(peak + np.arange(-size // 8, size // 8 + 1), mode="wrap")
    noise = float(np.median(beside)) ** 2 / np.log(2) + 1e-300
    searched = np.log(1 + 4 * widest * len(values))
    return Tone(frequency, total / len(values), float(abs(total) ** 2 / noise - searched))


def follow(values: Samples, weights: Reals, phase_only: bool = False) -> Samples:
    """The slow gain g behind `values` = `weights` x g + noise whose variance goes as `weights`.

    It is averaged over as long a time as still predicts each value from the others,
    so a steady carrier gets the whole block and a wandering one a short memory. With `phase_only`,
    a memory earns nothing by predicting the size of g.
    """
    count = len(values)
    sums = np.cumsum(np.stack([np.pad(values, (1, 0)), np.pad(weights, (1, 0))]), axis=1, dtype=complex)
    steps, least = np.arange(count), 1e-3 * weights.mean() + 1e-30
    mean = values.sum() / (weights.sum() + least)
    margin = _SHORTER_NATS * power(values - weights * mean).sum() / (weights.sum() + least)

    def within(reach: int) -> Samples:
        return np.asarray(
            sums[:, np.minimum(steps + reach + 1, count)] - sums[:, np.maximum(steps - reach, 0)]
        )

    size = np.abs(within(32)[0]).sum() / (within(32)[1].real.sum() + least) if phase_only else 0
    margin = max(margin, _SHORTER_NATS * 0.3 * size**2 * weights.mean())
    # The noise on near neighbours is related, so they may not help to predict a value.
    near, best, best_fit = within(2), sums[:, -1:], -np.inf
    for reach in (count, *(each for each in _REACHES if 3 * each < count)):
        total = within(reach)
        others = (total[0] - near[0]) / ((total[1] - near[1]).real + least)
        if phase_only:
            others *= size / (np.abs(others) + 1e-30)
        fit = float(2 * np.vdot(others, values).real - weights @ power(others))
        if fit > best_fit + margin:
            best, best_fit = total, fit
    return np.asarray(best[0] / (best[1].real + least), np.complex64)


def fitted_line(values: Reals, weights: Reals) -> Reals:
    """The straight line g that best explains `values` = `weights` x g."""
    steps = np.arange(len(values), dtype=float)
    total = float(weights.sum()) + 1e-300
    steps -= steps @ weights / total
    return np.asarray(values.sum() / total + steps * (steps @ values) / (steps**2 @ weights + 1e-300))
