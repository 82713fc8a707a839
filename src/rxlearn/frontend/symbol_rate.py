"""The symbol rate of a signal whose modulation is known. Inside, rates are in symbols a baseband sample."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from rxlearn.dsp import spectra
from rxlearn.dsp.arrays import Mask, Reals, Samples
from rxlearn.dsp.modulations import FAMILY_OF
from rxlearn.dsp.runs import runs, smooth
from rxlearn.frontend import clock
from rxlearn.frontend.baseband import OVERSAMPLING, Baseband, long_look
from rxlearn.frontend.clock import CONVINCING, Line
from rxlearn.frontend.finder import Region

_SCALES = (1, 2, 4, 8, 16, 32, 64)
_NOTHING = Line(0.0, 0.0)


@dataclass(frozen=True)
class Timing:
    """`rate` is in shortest elements a sample of the capture, or None where there is no clock or none shows.

    `prefix_correlation` is that of OFDM's prefixes with their copies, which timing them measures on the way.
    """

    rate: float | None = None
    prefix_correlation: float = 0.0


def _shortest_run(levels: Reals) -> float | None:
    """The length of the shortest element of two-level keying, if the levels are clean enough to slice."""
    before = np.empty(0, int)
    for width in (1, 3, 5, 9, 17, 33, 65, 129):
        smoothed = smooth(levels, width)
        low, high = np.quantile(smoothed, [0.03, 0.97])
        edges = runs(smoothed > (low + high) / 2).ravel()[1:-1]
        # Noise adds edges that more smoothing removes; the keying's own stay.
        if len(edges) >= 12 and len(edges) >= 0.95 * len(before) > 0:
            lengths = np.diff(edges)
            short = [np.quantile(lengths[parity::2], 0.1) for parity in (0, 1)]
            typical = [np.mean(lengths[k::2][lengths[k::2] <= 1.4 * short[k]]) for k in (0, 1)]
            if min(short) >= 1.5 * width:
                # Slow edges lengthen the marks by what they take from the spaces.
                return float(np.mean(typical) if max(typical) < 1.6 * min(typical) else min(typical))
        before = edges
    return None


def _slowest_possible(levels: Reals) -> float:
    """Keying cannot be much slower than its own spectrum; lines below that come from framing."""
    power = spectra.power(fft.rfft(levels - levels.mean(), fft.next_fast_len(len(levels), real=True)))
    return 1.5 * spectra.occupied(power, 0.5)[0] / (2 * len(power))


def _is_one_of_many(levels: Reals, line: Line) -> bool:
    """Whether a line has close neighbours nearly as strong, as the comb of a repeated frame does."""
    if line.prominence < 3 * CONVINCING:  # its neighbours could be noise
        return False
    edges = clock.transitions(levels, int(np.clip(0.3 / line.frequency, 1, len(levels) // 16)))
    power = spectra.power(fft.rfft(edges - edges.mean(), 2 * fft.next_fast_len(len(edges), real=True)))
    offsets = np.abs(np.linspace(0, 0.5, len(power)) / line.frequency - 1)
    own, near = power[offsets < 0.03], power[(offsets >= 0.03) & (offsets < 0.3)]
    return len(own) > 0 and len(runs(near > own.max() / 2.5)) >= 3


def _keying_rate(levels: Reals, on: Mask, two_level: bool) -> Line:
    """Run lengths say which line is the clock, and stand in for it when the keying jitters."""
    slowest = _slowest_possible(levels[on[: len(levels)]])
    line = clock.keying_line(levels, _SCALES, slowest)
    line = _NOTHING if _is_one_of_many(levels, line) else line
    shortest = _shortest_run(levels) if two_level else None
    if shortest is None or (abs(line.frequency * shortest - 1) < 0.2 and line.prominence > CONVINCING):
        return line
    edges = clock.transitions(levels, max(int(shortest / 4), 1))
    near = clock.line_between(edges, 0.85 / shortest, 1.15 / shortest)
    return (
        near
        if near.prominence > CONVINCING / 2 and abs(near.frequency * shortest - 1) < 0.15
        else Line(1 / shortest, CONVINCING)
    )


def _line_pair(samples: Samples, narrowest: float, widest: float) -> Line:
    """The spacing of the two lines that squaring gives MSK and offset QPSK."""
    size = fft.next_fast_len(2 * len(samples))
    power = fft.fftshift(spectra.power(fft.fft(samples**2, size)))
    prominence = power / (smooth(np.minimum(power, 5 * power.mean()), size / 16) + 1e-30)
    first = int(np.argmax(power))
    apart = np.abs(np.arange(size) - first) / size
    second = int(np.argmax(power * ((apart >= narrowest) & (apart <= widest))))
    return Line(float(apart[second]), float(prominence[second]))


def _sweep_rate(samples: Samples) -> Line:
    """The slope of a sweep, seen as a tone in x(t + lag) x*(t), says where to look for it to repeat."""
    for lag in (2, 8, 32, 128, 512):
        if lag > len(samples) / 16:
            break
        tones = spectra.density(samples[lag:] * samples[:-lag].conj(), 512)
        beat = abs(float(spectra.frequencies(512)[np.argmax(tones)]))
        if beat > 0.025:
            period = lag / beat / OVERSAMPLING
            repeats = clock.repetition(samples)
            lags = np.arange(max(int(0.85 * period), 1), min(int(1.15 * period) + 1, len(repeats) // 2))
            # Two keyed sweeps match at a lag set by their data; only the period matches again at twice it.
            twice = np.minimum(repeats[lags], ndimage.maximum_filter1d(repeats, 3)[2 * lags])
            return Line(1 / int(lags[np.argmax(twice)]), float(twice.max())) if len(lags) else _NOTHING
    return _NOTHING


def find_timing(look: Baseband, region: Region, modulation: str) -> Timing:
    """By the method that suits `modulation`."""
    family, on = FAMILY_OF[modulation], slice(np.argmax(look.on), len(look.on) - np.argmax(look.on[::-1]))
    samples, speed = long_look(region, look) if family == "ofdm" else (look.samples[on] * look.on[on], 1.0)
    if len(samples) < 32:
        return Timing()
    samples = samples / (np.abs(samples).max() + 1e-30)
    line, correlation = _NOTHING, 0.0
    if family == "ask":
        line = _keying_rate(np.abs(samples), samples != 0, modulation == "ook")
        if look.bandwidth > 0.7 and line.frequency * look.ratio < 0.1:
            return Timing()  # pulses that fill the band are too fast to time; this line is their framing
    elif family == "fsk":
        if modulation == "msk":
            line = _line_pair(samples, 0.6 / OVERSAMPLING, 1.5 / OVERSAMPLING)
        if line.prominence < CONVINCING:
            line = _keying_rate(clock.discriminator(samples), samples != 0, modulation in ("2fsk", "msk"))
    elif modulation == "oqpsk":
        pair = _line_pair(samples, 0.1 / OVERSAMPLING, 2.3 / OVERSAMPLING)
        line = Line(pair.frequency / 2, pair.prominence)
    elif family in ("psk", "qam"):
        line = clock.linear_clock(samples)
    elif family == "chirp":
        line = _sweep_rate(samples)
    elif family == "ofdm":
        line, correlation = clock.cyclic_prefix(samples)
    shows = line.prominence > 0.7 * CONVINCING
    return Timing(line.frequency * speed * look.ratio, correlation) if shows else Timing()
