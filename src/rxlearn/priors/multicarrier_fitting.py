"""Finding the numerology and the carrier plan of an OFDM interferer."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import fft

from rxlearn.dsp.arrays import Samples
from rxlearn.dsp.bands import Band, averaged, spectrum_of
from rxlearn.dsp.spectra import power, power_of_two
from rxlearn.dsp.tuning import phasor
from rxlearn.frontend.clock import CONVINCING, prefix_line, repeating_lags
from rxlearn.priors.multicarrier import Multicarrier
from rxlearn.priors.ofdm_framing import Framing
from rxlearn.priors.ofdm_symbols import ALPHABETS, UNKNOWN

LARGEST = 2048  # carriers
_USUAL_PREFIXES = np.array([4, 8, 16, 32])
_FRAME = 64
_LEAST_DECIDED = 0.3


def fit_multicarrier(samples: Samples, band: Band) -> Multicarrier | None:
    """The model of the band's `samples`, or None if they are not OFDM that can be decided."""
    samples = samples[: 2**20]
    lags = repeating_lags(samples, 16, min(len(samples) // 64, 2 * LARGEST), 3)
    fits = (_planned(prior, samples) for lag in lags for prior in _numerologies(samples, band, lag))
    prior, decided, _ = min(fits, key=lambda fit: fit[2], default=(None, 0.0, 0.0))
    return prior if decided >= _LEAST_DECIDED else None


def _numerologies(samples: Samples, band: Band, lag: int) -> Iterator[Multicarrier]:
    """Clocks at which a prefix that repeats after about `lag` samples would be a whole FFT away."""
    line, _ = prefix_line(samples, lag)
    if line.prominence < CONVINCING:
        return
    length, offset = _exact_repeat(samples, lag)
    clocks: set[tuple[int, float, float]] = set()
    for size in {lag, power_of_two(lag), 2 * power_of_two(lag - 1)}:
        period = size / line.frequency / length
        # The line is the more exact measure, so it sets the clock if the period is a whole number.
        whole = abs(period - round(period)) < 0.25
        clocks.add(
            (size, round(period), round(period) * line.frequency) if whole else (size, period, size / length)
        )
        if abs(size - length) < 0.1:
            # Packets begin where they like, which blurs the line. The usual prefixes are tried too.
            usual = [each for each in size + size // _USUAL_PREFIXES if abs(each / period - 1) < 0.02]
            clocks |= {(size, float(each), 1.0) for each in (1 / line.frequency, round(period), *usual)}
    for size, period, ratio in sorted(clocks):
        if size <= LARGEST and period >= size + 1:
            levels, kinds = np.ones(size, np.float32), np.arange(len(ALPHABETS))
            yield Multicarrier(band, size, float(period), ratio, offset, levels, levels > 0, kinds, 0.02)


def _exact_repeat(samples: Samples, lag: int) -> tuple[float, float]:
    """The lag between samples, and the frequency of one carrier: both from the ripple of the spectrum."""
    spectrum = power(fft.fft(samples[: power_of_two(len(samples))]))
    reach = 4 * len(spectrum) // lag
    flat = spectrum / (averaged(spectrum, reach) + 0.1 * spectrum.mean())
    flat = (flat - averaged(flat, reach)).reshape(-1, max(len(flat) // 2**15, 1)).mean(axis=1)
    lags = lag + np.linspace(-0.6, 0.6, 121)
    ripple = phasor(2 * np.pi * np.outer(lags, fft.fftfreq(len(flat)))) @ flat
    best = np.argmax(np.abs(ripple))
    return float(lags[best]), float(np.angle(ripple[best]) / (2 * np.pi * lags[best]))


def _planned(prior: Multicarrier, samples: Samples) -> tuple[Multicarrier, float, float]:
    """`prior` with its carriers told apart; the share of symbols decided; and the power left."""
    count = min(len(samples), max(2**17, 256 * prior.size)) // _FRAME * _FRAME
    samples = samples[(len(samples) - count) // 2 :][:count]
    native = prior.native(samples)
    carriers = Framing.find(native, prior.size, prior.period, prior.levels, 0 * prior.levels).carriers(native)
    levels = np.mean(power(carriers) / (power(carriers).mean(axis=1, keepdims=True) + 1e-30), axis=0)
    around = np.max([np.roll(levels, step) for step in range(-2, 3)], axis=0)
    regular = (levels > 0.03 * levels.max()) & (levels > 0.4 * around)
    for _ in range(3):
        if regular.sum() < 8:
            return prior, 0.0, np.inf
        prior = replace(prior, regular=regular, levels=(levels / levels[regular].mean()).astype(np.float32))
        tracker = prior.track(np.zeros(_FRAME, np.float32), count)
        tracker.clean(spectrum_of(samples), np.zeros(2 * count // _FRAME, np.float32))
        fit = tracker.fit
        decided = fit.kinds != UNKNOWN
        if decided.mean() < _LEAST_DECIDED / 2:
            return prior, 0.0, np.inf
        regular = regular & (fit.strays(tracker.framing.carriers(native))[decided].mean(axis=0) < 0.3)
        scatter = float(np.median((fit.noise / fit.strength)[decided]))
        prior = replace(prior, scatter=max(scatter / 3, 1e-4))
    seen = np.bincount(fit.kinds[decided], minlength=len(ALPHABETS)) > 0.002 * len(decided)
    share = float(decided.mean())
    # Resampling costs time and blurs the symbols' edges, so it has to earn its place.
    left = (scatter * share + 1 - share) * (1 if prior.ratio == 1 else 1.3)
    return replace(prior, alphabets=np.flatnonzero(seen)), share, left
