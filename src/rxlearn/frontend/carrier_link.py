"""The link of an OFDM signal in a flat channel."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rxlearn.dsp.arrays import Integers, Reals, Samples
from rxlearn.dsp.bands import Band, averaged, read_spectrum, samples_of, spectrum_of
from rxlearn.dsp.decisions import Belief, fit_scale
from rxlearn.dsp.spectra import power
from rxlearn.dsp.tuning import phasor
from rxlearn.frontend.carrier import Turning, find_carrier, stripped, symmetry
from rxlearn.frontend.link import Cleaned, Layout, Link, View, joint_evidence
from rxlearn.frontend.tracking import fitted_line, strongest_tone

_CLOCK_TOLERANCE = 2e-4
_EARLY = 2  # Samples by which the window leads, so that a late estimate of the timing costs nothing.


@dataclass(frozen=True)
class Numerology:
    """A unitary FFT of `size` after a `prefix`, with data on the signed bins `carriers`."""

    size: int
    prefix: int
    carriers: Integers

    @property
    def period(self) -> int:
        return self.size + self.prefix


class CarrierLink(Link):
    """Symbols from `points` on each carrier, around `center` cycles a sample."""

    def __init__(self, layout: Layout, numerology: Numerology, points: Samples, center: float = 0.0) -> None:
        self.layout, self.points, self._plan, self._center = layout, points, numerology, center
        self.band = Band(round(center * layout.length) / layout.length)
        self._frequencies = numerology.carriers / numerology.size
        self._turning = Turning()

    def density(self, frequencies: Reals) -> Reals:
        # Taken as flat: a filter that followed its ripples would ring for longer than the prefix.
        return np.ones(len(frequencies), np.float32)

    def look(self, cleaned: Cleaned, level: Reals) -> View:
        level = level.mean(keepdims=True) if cleaned.is_steady else level
        weights = 1 / (cleaned.noise + level[:, None])
        reach = weights.shape[1] // self._plan.size // 2
        gain, passed = (
            read_spectrum(averaged(each, reach, axis=1), self._frequencies)
            for each in (weights, weights * cleaned.noise * weights)
        )
        variance = np.maximum(1 / gain - level[:, None], passed / gain / gain)
        return View(self._weighted(cleaned.score, weights / cleaned.gain), gain, variance, cleaned, level)

    def place(self, start: int) -> None:
        period = self._plan.period
        self._time(np.arange(-start % period, self.layout.valid - period + 1, period, dtype=float))
        self._turning = Turning((self._center - self.band.center) * period)
        turns = self._center * (start + self.times) - self.band.center * self.times
        self.gains = phasor(2 * np.pi * turns)[:, None].repeat(len(self._frequencies), axis=1)

    def acquire(self, view: View) -> float:
        plan = self._plan
        timing, offset = self._find_prefixes(samples_of(view.spectrum)[: self.layout.valid])
        self.gains = np.ones((len(self.times), len(self._frequencies)), np.complex64)
        weights = self._at_symbols(view.gain)
        weights = weights / weights.mean()
        seen = self.observe(view, 0.0).mean * phasor(-2 * np.pi * offset * self.times)[:, None]
        marks, order = stripped(seen, self.points, weights), symmetry(self.points)
        # A delay turns each carrier by a step more than the last.
        beside = np.diff(plan.carriers) == 1
        steps = (marks[:, 1:] * marks[:, :-1].conj())[:, beside].sum(axis=1)
        drift = strongest_tone(steps, _CLOCK_TOLERANCE * plan.period * order / plan.size)
        turns = np.angle(drift.amplitude) / (2 * np.pi) + drift.frequency * np.arange(len(steps))
        late = -turns * plan.size / order
        marks *= phasor(2 * np.pi * order * np.outer(late, self._frequencies))
        carrier = find_carrier(marks.mean(axis=1), np.ones(len(marks), np.float32), order)
        self._turning = Turning(offset * plan.period + carrier.turning.frequency, carrier.turning.sweep)
        self._time(self._starts + late)
        self.gains = self.gains * phasor(carrier.phase + 2 * np.pi * offset * self.times)[:, None]
        self.gains *= fit_scale(Belief(self.observe(view, 0.0).mean, 1 / weights), self.points)
        # A narrow signal would pass for OFDM with most of its carriers empty.
        if np.median(power(seen).mean(axis=0)) <= 0.1 * np.average(power(seen), weights=weights):
            return 0.0
        # Far off tune the carriers blur together, but the prefix alone says where to tune.
        return joint_evidence(timing, max(carrier.evidence, drift.evidence))

    @property
    def carrier(self) -> float:
        return self.band.center + self._turning.frequency / self._plan.period

    def refine(self, view: View, seen: Belief, decided: Belief) -> None:
        weights = 1 / (seen.variance * power(self.gains))
        weights /= weights.mean()
        matches, energy = (
            weights * seen.mean * decided.mean.conj(),
            weights * (power(decided.mean) + decided.variance),
        )
        angles = 2 * np.pi * self._frequencies
        late = fitted_line(-matches.imag @ angles, energy @ angles**2)
        values = (matches * self.gains).sum(axis=1)
        gains, self._turning = self._turning.followed(values, energy.sum(axis=1))
        self.gains = gains[:, None].repeat(len(angles), axis=1)
        self._time(self._starts + np.clip(late, -0.5, 0.5))

    def read(self, spectrum: Samples) -> Samples:
        plan, samples = self._plan, samples_of(spectrum)
        windows = samples[(self._whole[:, None] + np.arange(plan.size) + plan.prefix - _EARLY) % len(samples)]
        return np.asarray(
            spectrum_of(np.roll(windows, -_EARLY, axis=1))[:, plan.carriers] * self._ramps.conj()
        )

    def modulate(self, symbols: Samples) -> Samples:
        plan = self._plan
        bins = np.zeros((len(symbols), plan.size), np.complex64)
        bins[:, plan.carriers] = symbols * self.gains * self._ramps
        samples, steps = np.zeros(self.layout.length, np.complex64), np.arange(plan.period)
        samples[(self._whole[:, None] + steps) % len(samples)] = samples_of(bins)[
            :, (steps - plan.prefix) % plan.size
        ]
        return spectrum_of(samples)

    def _time(self, starts: Reals) -> None:
        self._starts, self._whole = starts, np.rint(starts).astype(int)
        self._ramps = phasor(-2 * np.pi * np.outer(starts - self._whole, self._frequencies))
        self.times = starts + self._plan.period / 2

    def _find_prefixes(self, samples: Samples) -> tuple[float, float]:
        """Set the timing to within a few samples. Returns its evidence, and the carrier's offset."""
        plan = self._plan
        copies = samples[plan.size :] * samples[: -plan.size].conj()
        folded = copies[: len(copies) // plan.period * plan.period].reshape(-1, plan.period).sum(axis=0)
        folded = (folded - folded.mean()) / (np.abs(folded).max() + 1e-30)
        sums = sliding_window_view(np.tile(folded, 2), plan.prefix)[: plan.period].sum(axis=1)
        first = int(np.argmax(np.abs(sums)))
        others = np.roll(folded, -first)[plan.prefix + 4 : -4]
        # One that begins a little before the block is still whole but for some of its prefix.
        starts = np.arange((first + 4) % plan.period - 4, self.layout.valid - plan.period + 5, plan.period)
        self._time(starts.astype(float))
        evidence = abs(sums[first]) ** 2 / (plan.prefix * np.var(others) + 1e-30) - math.log(plan.period)
        return float(evidence), float(np.angle(sums[first])) / (2 * np.pi * plan.size)
