"""The traces that a clock leaves in a signal: lines in its transitions, and repetition.

Rates here are in symbols a baseband sample.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import fft

from rxlearn.dsp import spectra
from rxlearn.dsp.arrays import Reals, Samples
from rxlearn.dsp.runs import smooth
from rxlearn.frontend.baseband import LONGEST, OVERSAMPLING

CONVINCING = 16.0  # times the continuum; noise gets there in about one look in 500
_FASTEST = 1.25 / OVERSAMPLING


@dataclass(frozen=True)
class Line:
    frequency: float
    prominence: float  # power over the continuum around it


def _prominence(power: Reals) -> Reals:
    """`power` over its own running median."""
    edges = [0]
    while edges[-1] < len(power):
        edges.append(edges[-1] + max(64, min(edges[-1] // 4, len(power) // 16)))
    parts = np.split(power, edges[1:-2])
    levels = [np.partition(part, len(part) // 2)[len(part) // 2] for part in parts]
    centers = [edge + len(part) / 2 for edge, part in zip(edges, parts, strict=False)]
    return np.asarray(power / (np.interp(np.arange(len(power)), centers, levels) / np.log(2) + 1e-30))


def _line_spectrum(values: Reals) -> tuple[Reals, Reals]:
    """Power at `k / (2 (len - 1))` cycles a sample, and its prominence."""
    size = 2 * fft.next_fast_len(max(len(values), 64), real=True)
    power = spectra.power(fft.rfft(values - values.mean(), size))
    return power, _prominence(power)


def line_between(values: Reals, slowest: float, fastest: float) -> Line:
    """The strongest line of `values` in a range."""
    power, prominence = _line_spectrum(values)
    size = 2 * (len(power) - 1)
    first = min(int(slowest * size), len(power) - 1)
    peak = first + int(np.argmax(power[first : int(fastest * size) + 2]))
    return Line(peak / size, float(prominence[peak]))


def _fundamental(values: Reals, slowest: float, fastest: float) -> Line:
    """The slowest line that is nearly as strong as any: all transitions are in step only at the clock."""
    power, prominence = _line_spectrum(values)
    size = 2 * (len(power) - 1)
    bins = np.arange(
        max(24, int(max(slowest, fastest / 60) * size)), min(int(fastest * size) + 3, len(power))
    )
    if not len(bins):
        return Line(0.0, 0.0)
    best = float(prominence[bins].max())
    lines = bins[prominence[bins] >= min(best, max(CONVINCING * 0.7, best / 30))]
    strong = lines[power[lines] >= 0.5 * power[lines].max()]
    near = strong[strong <= strong[0] * 1.02 + 2]
    peak = int(near[np.argmax(power[near])])
    return Line(peak / size, float(prominence[peak]))


def transitions(levels: Reals | Samples, scale: int) -> Reals:
    """How much `levels`, averaged over `scale` samples, change over that time."""
    total = np.cumsum(levels, dtype=np.result_type(levels, np.float64))
    steps = total[2 * scale :] - 2 * total[scale:-scale] + total[: -2 * scale]
    return np.asarray(np.square(np.abs(steps)), np.float32)


def keying_line(levels: Reals | Samples, scales: tuple[int, ...], slowest: float = 0.0) -> Line:
    """The clock seen at the time scale that shows it best."""
    lines = [
        _fundamental(transitions(levels, scale), slowest, min(_FASTEST, 0.62 / scale))
        for scale in scales
        if len(levels) > 16 * scale
    ]
    best = max(lines, key=lambda line: line.prominence, default=Line(0.0, 0.0))
    # A coarse scale may be blind to the clock and see only a pattern in the data, at a whole fraction of it.
    for line in lines:
        multiple = line.frequency / max(best.frequency, 1e-9)
        if 1.5 < multiple < 12.5 and abs(multiple - round(multiple)) < 0.03 and line.prominence > CONVINCING:
            return line
    return best


def discriminator(samples: Samples) -> Reals:
    """Instantaneous frequency, weighted so that fades and silences add no clicks."""
    steps = samples[1:] * samples[:-1].conj()
    strength = np.abs(steps)
    return np.asarray(np.angle(steps) * np.minimum(strength / (0.5 * strength.mean() + 1e-30), 1))


def linear_clock(samples: Samples) -> Line:
    """The symbol rate of PSK or QAM."""
    return keying_line(samples, (1, 3, 8))


def repetition(samples: Samples) -> Reals:
    """For each lag, the autocorrelation's power over what chance gives, after flattening the spectrum."""
    length = min(len(samples), LONGEST)
    size = fft.next_fast_len(2 * length if len(samples) <= LONGEST else length)
    frames = samples[: len(samples) // length * length].reshape(-1, length)
    power = spectra.power(fft.fft(frames / (np.abs(samples).max() + 1e-30), size)).mean(axis=0)
    blur, scatter = size / 48, 1 + 7 / len(frames) ** 0.5
    # A tone would correlate at every lag, so lines are cut down to the height of noise.
    envelope = smooth(np.minimum(power, scatter * smooth(power, blur)), blur)
    flat = (np.minimum(power, scatter * envelope) - envelope) / (envelope + 0.2 * envelope.mean() + 1e-30)
    correlation = spectra.power(fft.rfft(flat)[: min(length * 3 // 4, size // 2)])
    return np.asarray(correlation / (flat @ flat + 1e-30))


def repeating_lags(samples: Samples, shortest: int, longest: int, most: int) -> Iterator[int]:
    """Up to `most` distinct lags at which `samples` clearly repeat, the clearest first."""
    strength = repetition(samples)
    strength[:shortest] = strength[longest:] = 0
    for _ in range(most):
        if strength[lag := int(np.argmax(strength))] < 10:
            return
        strength[int(lag * 0.97) : int(lag * 1.03) + 2] = 0
        yield lag


def prefix_line(samples: Samples, lag: int) -> tuple[Line, float]:
    """The rate of prefixes that repeat after `lag`, and the size of the mean product at that lag."""
    product = samples[lag:] * samples[:-lag].conj()
    mean = product.mean()
    line = line_between((product * mean.conj() / abs(mean)).real, 1 / (1.35 * lag), 1 / (1.015 * lag))
    return line, float(abs(mean))


def cyclic_prefix(samples: Samples) -> tuple[Line, float]:
    """OFDM's symbol rate, and the correlation between each prefix and its copy one FFT length later."""
    found = [(0, Line(0.0, 0.0), 0.0)]
    for lag in repeating_lags(samples, 12, len(samples) // 8, 8):
        line, agreement = prefix_line(samples, lag)
        share = max(1 - lag * line.frequency, 0.01)
        found.append((lag, line, float(agreement / spectra.power(samples).mean() / share)))
    # Echoes repeat too, but not in step with the symbols; pilots do, but at fractions of the FFT length.
    enough = max(line.prominence for _, line, _ in found) / 3
    _, line, correlation = max(
        (each for each in found if each[1].prominence >= enough), key=lambda each: each[0]
    )
    return line, correlation
