"""What the classifier is shown of one look at a signal. Nothing here depends on gain or carrier phase."""

import numpy as np
from scipy import fft

from rxlearn.dsp import spectra
from rxlearn.dsp.arrays import Reals, Samples
from rxlearn.dsp.runs import smooth, smooth_complex
from rxlearn.dsp.tuning import phasor
from rxlearn.frontend import clock
from rxlearn.frontend.baseband import LONGEST, OVERSAMPLING, Baseband, long_look
from rxlearn.frontend.finder import Region
from rxlearn.frontend.symbols import derotated, recover_symbols

VERSION = 1  # a model records the version it was trained on
POINTS = 256
WAVEFORM_LENGTH, TRACK_LENGTH = 4096, 1024
_TRACK_BLOCK = LONGEST // TRACK_LENGTH
_SYMBOL_VALUES = 3 * 32 + 3 * 48 + 2 * 144

Features = dict[str, Reals]


def _log(ratio: Reals, lowest_db: float = -50) -> Reals:
    return np.maximum(spectra.decibels(ratio), lowest_db) / 20


def _waveform(samples: Samples) -> Reals:
    """Four pieces from across the look. A short look is repeated, which pooled statistics do not notice."""
    if len(samples) > WAVEFORM_LENGTH:
        piece = WAVEFORM_LENGTH // 4
        starts = ((np.arange(4) + 0.5) * len(samples) / 4).astype(int) - piece // 2
        samples = samples[(starts[:, None] + np.arange(piece)).ravel()]
    samples = np.resize(samples, WAVEFORM_LENGTH)
    return np.stack([samples.real, samples.imag]).clip(-8, 8)


def _track(samples: Samples) -> Reals:
    """The whole look in slow motion: level, its spread, and the mean phase step as a vector."""
    samples = np.resize(samples, max(len(samples) // _TRACK_BLOCK, 1) * _TRACK_BLOCK + 1)
    blocks = samples[1:].reshape(-1, _TRACK_BLOCK)
    magnitude = np.abs(blocks)
    level = magnitude.mean(axis=1)
    step = (blocks * samples[:-1].reshape(blocks.shape).conj()).mean(axis=1) / (level**2 + 0.05)
    rows = np.stack([level, 2 * magnitude.std(axis=1), step.real, step.imag])
    return np.asarray(rows[:, np.arange(TRACK_LENGTH) % len(level)].clip(-8, 8))


def _lines(values: Samples) -> Reals:
    """The tallest line in each of POINTS bands, against the mean of the spectrum."""
    size = POINTS * fft.next_fast_len(-(-len(values) // POINTS))
    power = fft.fftshift(spectra.power(fft.fft(values, size)))
    return _log(power.reshape(POINTS, -1).max(axis=1) / (power.mean() + 1e-30), -30)


def _shares(values: Reals, low: float, high: float, bins: int, weights: Reals | None = None) -> Reals:
    """A histogram, as the square root of each bin's share over an even one."""
    index = np.clip(((values - low) * (bins / (high - low))).astype(int), 0, bins - 1)
    counts = np.bincount(index, weights, bins)
    return np.asarray(np.sqrt(counts * bins / (counts.sum() + 1e-30)))


def _spectra(samples: Samples, look: Baseband, region: Region) -> Reals:
    """Curves against signed frequency: conjugating the signal mirrors them."""
    magnitude = np.abs(samples)
    limited = samples / np.maximum(magnitude, 1.4)
    square = limited * limited * 2
    fourth = square * square
    density = spectra.density(samples, POINTS)
    around = look.tuned + np.linspace(-4, 4, POINTS) * look.ratio / OVERSAMPLING
    context = np.interp(around, region.view.frequencies, region.spectrum, 0, 0)
    steps = samples[1:] * samples[:-1].conj()
    tones = [smooth_complex(steps, width) for width in (3, 13)]
    reach = np.pi / OVERSAMPLING * 1.3
    return np.stack(
        [
            _log(density),
            _log(context / (context[POINTS * 7 // 16 : POINTS * 9 // 16].mean() + 1e-30)).clip(max=3),
            _lines(samples),
            _lines(square),
            _lines(samples**4),
            _lines(magnitude * phasor(8 * np.angle(samples))),
            # Short frames still show the lines when the carrier drifts or hops from packet to packet.
            _log(spectra.density(square, POINTS), -30),
            _log(spectra.density(fourth, POINTS), -30),
            *(np.log1p(_shares(np.angle(tone), -reach, reach, POINTS, np.abs(tone))) for tone in tones),
        ]
    )


def _on_log_axis(values: Reals, places: Reals) -> tuple[Reals, Reals]:
    """Largest and mean value between neighbouring `places`; zero past the end of `values`."""
    edges = np.minimum(places.astype(int), len(values))
    values = np.append(values, 0)
    largest, total = np.maximum.reduceat(values, edges)[:-1], np.add.reduceat(values, edges)[:-1]
    return largest, total / np.maximum(np.diff(edges), 1)


def _rhythms(samples: Samples, look: Baseband, region: Region) -> Reals:
    """Curves against log time scale, slow to fast: spectra of level and frequency, and repetition."""
    size = fft.next_fast_len(max(len(samples), 512), real=True)
    places = size * np.geomspace(1e-4, 0.5, POINTS + 1)
    magnitude, frequency = np.abs(samples), clock.discriminator(samples)
    curves = []
    for values, relative in (
        (magnitude, False),
        (frequency, False),
        (clock.transitions(samples, 1), True),
        (clock.transitions(frequency, 2), True),
    ):
        power = spectra.power(fft.rfft(values - values.mean(), size)) / len(values)
        largest, mean = _on_log_axis(power / (power.mean() + 1e-30) if relative else 10 * power, places)
        curves += [_log(largest), _log(mean)]
    unbroken, speed = long_look(region, look)
    lags = speed * np.geomspace(8, LONGEST * 0.75, POINTS + 1)
    largest, mean = _on_log_axis(clock.repetition(unbroken), lags)
    # Among more lags chance reaches higher, so the height that it would reach is taken out.
    chance = 1 + np.log(np.maximum(np.diff(lags), 1))
    return np.stack([*curves, 2 * _log(largest / chance, -5)[::-1], _log(mean, -10)[::-1]])


def _constellation(symbols: Samples) -> Reals:
    """Histograms of recovered symbols: radius, phase step, and the plane folded on its symmetries."""
    if len(symbols) < 24:
        return np.zeros(_SYMBOL_VALUES)
    steps = symbols[1:] * symbols[:-1].conj()
    radius = np.abs(symbols)
    parts = [
        _shares(radius, 0, 1.8, 48),
        _shares(np.abs(np.angle(steps)), 0, np.pi, 32, np.abs(steps)),
        _shares(np.angle(derotated(symbols, 8, 100) ** 8), -np.pi, np.pi, 32),
        _shares(np.angle(derotated(symbols, 12, 400) ** 12), -np.pi, np.pi, 32, radius**2),
    ]
    for memory in (120, 900):
        still = derotated(symbols, 4, memory)
        axes = np.abs(np.stack([still.real, still.imag]))
        cells = np.minimum(axes * (12 / 1.4), 11).astype(int)
        parts += [_shares(axes.ravel(), 0, 1.5, 48), _shares(cells[0] * 12 + cells[1] + 0.5, 0, 144, 144)]
    return np.asarray(np.concatenate(parts).clip(max=4) - 1)


def describe(look: Baseband, region: Region) -> Features:
    """The network's inputs for one look, as float16."""
    samples = look.active[:LONGEST]
    samples = samples if len(samples) >= 32 else np.resize(samples, 32)
    line = clock.linear_clock(samples)
    symbols = recover_symbols(samples, line.frequency) if line.frequency else samples[:0]
    scalars = [
        np.clip(look.snr_db, -10, 40) / 20,
        np.log(len(samples) / 4096) / 2,
        np.log(len(symbols) / 1000 + 0.01) / 2,
        np.log1p(line.prominence) / 4,
        line.frequency * OVERSAMPLING,
        look.bandwidth / look.ratio * OVERSAMPLING,
        np.log(spectra.kurtosis(samples) + 1e-6),
        spectra.kurtosis(symbols) - 1.4 if len(symbols) else 0,
        look.on.mean(),
        region.on_samples / region.view.stretch.count > 0.97,
        max(region.high - region.low, 0.05),  # finer widths would only tell of the simulator's habits
        region.plateau,
    ]
    levels = [_shares(smooth(np.abs(samples), width), 0, 2.4, 32) - 1 for width in (1, 5, 25)]
    features = {
        "waveform": _waveform(samples),
        "track": _track(samples),
        "spectra": _spectra(samples, look, region),
        "rhythms": _rhythms(samples, look, region),
        "summary": np.concatenate([np.array(scalars, float), *levels, _constellation(symbols)]),
    }
    return {name: np.nan_to_num(values).clip(-10, 10).astype(np.float16) for name, values in features.items()}
