"""Recovering the carrier from symbols, and finding where a signal is on."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rxlearn.dsp.arrays import Mask, Reals, Samples
from rxlearn.dsp.bands import averaged
from rxlearn.dsp.spectra import power
from rxlearn.dsp.tuning import phasor, tone
from rxlearn.frontend.tracking import follow, strongest_tone

_SOME_NATS = 10.0
_OFF = 0.2  # of the power where the signal is on


@dataclass(frozen=True)
class Turning:
    """A carrier of `frequency` cycles a symbol in the middle of a block, rising by `sweep` a symbol."""

    frequency: float = 0.0
    sweep: float = 0.0

    def radians(self, count: int) -> Reals:
        steps = np.arange(count) - (count - 1) / 2
        return np.asarray(2 * np.pi * steps * (self.frequency + self.sweep / 2 * steps))

    def followed(self, values: Samples, weights: Reals) -> tuple[Samples, Self]:
        """The gains behind `values`, as `follow` finds them but never zero; and a more exact turning."""
        still = values * phasor(-self.radians(len(values)))
        better = replace(self, frequency=self.frequency + strongest_tone(still, 1 / len(values)).frequency)
        turns = phasor(better.radians(len(values)))
        gains = follow(values * turns.conj(), weights) * turns
        least = 1e-3 * np.abs(gains).max() + 1e-15
        return np.where(np.abs(gains) > least, gains, least).astype(np.complex64), better


@dataclass(frozen=True)
class Carrier:
    """Its `phase` at each symbol, and the `evidence` for it. `other` is the next line's frequency."""

    phase: Reals
    turning: Turning
    evidence: float
    other: float | None


def symmetry(points: Samples) -> int:
    """How many turns map a constellation onto itself."""
    return next(order for order in (2, 4, 8) if abs(np.mean(points**order)) > 0.1)


def stripped(symbols: Samples, points: Samples, weights: Reals) -> Samples:
    """`symbols` with the data taken off, times `weights`. Their phase is the error times the symmetry."""
    order = symmetry(points)
    sizes = np.minimum(power(symbols) / (np.average(power(symbols), weights=weights) + np.float32(1e-30)), 3)
    # Only the corners of QAM agree on their phase, so they get more weight.
    sizes = sizes if np.ptp(np.abs(points)) < 0.1 else sizes * sizes
    return np.asarray(weights * sizes * phasor(order * np.angle(symbols) - np.angle(np.mean(points**order))))


def find_carrier(marks: Samples, weights: Reals, order: int, widest: float = 0.5) -> Carrier:
    """The carrier within `widest` cycles a symbol, from `stripped` symbols of that `order` of symmetry."""
    count, widest = len(marks), min(order * widest, 0.5)
    line, sweep, lag = strongest_tone(marks, widest), 0.0, max(int(np.count_nonzero(weights)) // 3, 1)
    # A sweep smears the line, but is itself a line in the product with a later stretch.
    swept = strongest_tone(marks[lag:] * marks[:-lag].conj()).frequency / lag
    unswept = marks * phasor(-Turning(0, swept).radians(count))
    if (sharper := strongest_tone(unswept, widest)).evidence > 1.3 * line.evidence + _SOME_NATS:
        line, sweep = sharper, swept
    radians = Turning(line.frequency, sweep).radians(count)
    still = marks * phasor(-radians)
    track = follow(still, weights, phase_only=True)
    second = strongest_tone((still - averaged(still, count // 16)) * tone(line.frequency, count), widest)
    return Carrier(
        (np.unwrap(np.angle(track)) + radians) / order,
        Turning(line.frequency / order, sweep / order),
        line.evidence,
        second.frequency / order if second.evidence > _SOME_NATS else None,
    )


def keyed_on(symbols: Samples, points: Samples, weights: Reals, shared: bool) -> Mask:
    """Which of `symbols` (n,) hold a signal: all, unless some stretches are weak and have no carrier.

    If the band is `shared`, a carrier in a very weak stretch is taken for that of the other signal.
    """
    powers, everywhere = power(symbols) + np.float32(1e-30), np.ones(len(symbols), bool)
    levels = averaged(powers, 16)
    high = np.quantile(levels, 0.99)
    if np.mean(levels < _OFF * high) < 0.02:
        return everywhere
    high, low = np.median(levels[levels >= _OFF * high]), np.median(levels[levels < _OFF * high])
    # Each symbol votes with a clipped likelihood ratio, which keeps the edges where they are.
    votes = np.clip(powers / low - powers / high - np.log(high / low), -2, 2)
    on = averaged(np.pad(votes, 10, "edge"), 10)[10:-10] > 0
    if low > _OFF * high or on.all() or on.sum() < 16:
        return everywhere
    if shared and low < _OFF**2 * high:
        return on
    # The loud parts may be bursts of interference over a signal that never stops.
    loud, rest = (strongest_tone(stripped(symbols, points, weights * each)) for each in (on, ~on))
    # Or it may only have faded, and then its line goes on.
    share = 0.15 * np.sum(~on) / np.sum(on) if abs(rest.frequency - loud.frequency) < 2 / len(symbols) else 1
    return everywhere if rest.evidence > max(min(share, 1) * loud.evidence, _SOME_NATS) else on
