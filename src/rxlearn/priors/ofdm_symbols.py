"""Blind equalisation of OFDM symbols: carrier = channel(segment) x gain(symbol) x point(alphabet)."""

from typing import Protocol

import numpy as np

from rxlearn.dsp.arrays import Integers, Mask, Reals, Samples
from rxlearn.dsp.bands import signed_bins
from rxlearn.dsp.constellations import constellation
from rxlearn.dsp.decisions import Belief, decide, log_likelihoods
from rxlearn.dsp.spectra import power
from rxlearn.dsp.tuning import phasor
from rxlearn.frontend.carrier import symmetry
from rxlearn.priors.ofdm_channel import Channels

# The third is for training symbols, which leave carriers empty. Each symbol's own gain supplies any rotation.
ALPHABETS = (
    constellation("bpsk"),
    constellation("qpsk"),
    np.array([0, 0, 2**0.5, -(2**0.5)], np.complex64),
    constellation("16qam"),
)
UNKNOWN = -1
_FIRST_SCATTER = 0.01  # what a blind channel and gain add
_STRAY = 9.0  # A carrier this many variances from every point is not one of them.


class CarrierPlan(Protocol):
    """What was learned of the transmitter. See `Multicarrier`."""

    @property
    def period(self) -> float: ...
    @property
    def levels(self) -> Reals: ...
    @property
    def regular(self) -> Mask: ...
    @property
    def alphabets(self) -> Integers: ...
    @property
    def scatter(self) -> float: ...


class SymbolFit:
    """Fits `carriers` (symbols, size), in FFT order, that also hold noise of power `leftover`.

    Attributes:
        kinds: (symbols,): each one's number in `ALPHABETS`, or `UNKNOWN`.
        gains: (symbols, 1)
        noise: (symbols, 1): the power by which its decided carriers scatter.
        strength: (symbols, 1): the mean power of its carriers.
    """

    gains: Samples

    def __init__(self, carriers: Samples, leftover: Reals, segments: Integers, plan: CarrierPlan) -> None:
        size, self._plan = carriers.shape[1], plan
        self._frequencies, order = signed_bins(size) / size, np.argsort(signed_bins(size))
        self._used = order[plan.regular[order]]
        used, noise = carriers[:, self._used], leftover[:, self._used]
        clarity = (1 + 4 * noise / (np.median(power(used), axis=1, keepdims=True) + 1e-12)) ** -2
        self.strength = _mean(power(used), clarity) + 1e-12
        self.noise = self.strength * (plan.scatter + _FIRST_SCATTER)
        reach = max(2, min(round(plan.period - size) // 2, len(self._used) // 4, 32))
        numbers = signed_bins(size)[self._used]
        self.channels = Channels(used / np.sqrt(self.strength), clarity, numbers, size, segments, reach)
        for _ in range(2):
            self._pick_alphabets(used, noise)
            self.refit(carriers, leftover)
            # A better channel may let more symbols be recognised.
            if np.mean(self.kinds == UNKNOWN) < 0.01:
                break

    def refit(self, carriers: Samples, leftover: Reals) -> None:
        """Decide the symbols, then fit gains, channels and noise to the decisions."""
        used, leftover = carriers[:, self._used], leftover[:, self._used]
        channels, noise = self.channels.at(self._frequencies[self._used]), leftover + self.noise
        decided, known = (
            self._decided(used, self.gains * channels, noise)[1],
            (self.kinds != UNKNOWN)[:, None],
        )
        misses = power(used - self.gains * channels * decided.mean)
        weights = known / (noise + np.maximum(misses - 4 * noise, 0))
        matches = weights * used * decided.mean.conj()
        energy = weights * (power(decided.mean) + decided.variance)
        gains = (matches * channels.conj()).sum(axis=1) / ((energy * power(channels)).sum(axis=1) + 1e-20)
        self.gains = np.where(known, gains[:, None], self.gains)
        self.channels.fit(matches * self.gains.conj(), energy * power(self.gains))
        misses = power(used - self.gains * self.channels.at(self._frequencies[self._used]) * decided.mean)
        scatter = _mean(np.minimum(misses, _STRAY * noise) - leftover, (self.noise / noise) ** 2)
        self.noise = np.maximum(scatter * known, self.strength * self._plan.scatter)

    def strays(self, carriers: Samples) -> Mask:
        """(symbols, size): the carriers that are far from every point of their symbol's alphabet."""
        seen, decided = self._decided(carriers, self.gains * self.channels.at(self._frequencies), self.noise)
        return np.asarray(power(seen.mean - decided.mean) > _STRAY * seen.variance)

    def estimate(self, carriers: Samples, leftover: Reals, covered: Mask) -> tuple[Samples, Reals]:
        """What was sent, before the channel, and the power of its error after it. Both (symbols, size)."""
        scale, noise = self.gains * self.channels.at(self._frequencies), leftover + self.noise
        seen, decided = self._decided(carriers, scale, noise)
        known = self._plan.regular & (self.kinds != UNKNOWN)[:, None]
        known &= power(seen.mean - decided.mean) < _STRAY * seen.variance
        # An undecided carrier is taken as seen, unless it is `covered` by the wanted signal.
        expected = self.strength * self._plan.levels
        heard = seen.mean * (~covered * expected / (expected + noise))
        errors = np.where(known, decided.variance * power(scale), expected * covered)
        return np.asarray(np.where(known, decided.mean, heard) * self.gains), errors

    def _decided(self, carriers: Samples, scale: Samples, noise: Reals) -> tuple[Belief, Belief]:
        strength = power(scale) + 1e-4 * self.strength
        seen = Belief(carriers * scale.conj() / strength, noise / strength)
        decided = Belief(np.zeros_like(carriers), np.ones(carriers.shape, np.float32))
        for kind in self._plan.alphabets:
            rows = self.kinds == kind
            part = decide(Belief(seen.mean[rows], seen.variance[rows]), ALPHABETS[kind])
            decided.mean[rows], decided.variance[rows] = part.mean, part.variance
        return seen, decided

    def _pick_alphabets(self, used: Samples, leftover: Reals) -> None:
        """Each alphabet gets a gain from the symbol's moments, and must then beat a Gaussian."""
        channels = self.channels.at(self._frequencies[self._used])
        passed = power(channels) + 1e-4
        values = used * channels.conj() / passed
        noise = (leftover + self.strength * (self._plan.scatter + _FIRST_SCATTER)) / passed
        weights, squares = (noise / self.strength + 0.1) ** -2, values * values
        mean = np.maximum(_mean(power(values) - noise, weights), 0.01 * self.strength)
        gaussian = -power(values) / (mean + noise) - np.log(mean + noise)
        self.kinds, self.gains = np.full(len(used), UNKNOWN), np.sqrt(mean).astype(np.complex64)
        best = gaussian.sum(axis=1) + 3
        for kind in self._plan.alphabets:
            points = ALPHABETS[kind]
            order = symmetry(points)
            turned = _mean(squares if order == 2 else squares * squares, weights) / np.mean(points**order)
            size = mean if points.all() else _mean(power(squares), weights) / (2 * mean) + 1e-3 * mean
            gains = np.sqrt(size) * phasor(np.angle(turned) / order)
            fit = log_likelihoods(Belief(values / gains, noise / size), points).max(axis=0)
            fit -= power(values) / noise + np.log(noise * len(points))
            # A few carriers may hold something else.
            score = np.maximum(fit, gaussian - 4).sum(axis=1)
            better = score > best
            self.kinds[better], self.gains[better], best[better] = kind, gains[better], score[better]


def _mean(values: Reals | Samples, weights: Reals) -> Reals:
    weights = (weights + 1e-30) / (weights.max(axis=1, keepdims=True) + 1e-30)
    return np.asarray((values * weights).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True))
