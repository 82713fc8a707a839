"""Blind equalisation of OFDM symbols: carrier = channel(segment) x gain(symbol) x point(alphabet)."""

from typing import Protocol

import numpy as np

from rxlearn.dsp.arrays import Integers, Mask, Reals, Samples
from rxlearn.dsp.bands import averaged, signed_bins
from rxlearn.dsp.constellations import constellation
from rxlearn.dsp.decisions import Belief, decide, log_likelihoods
from rxlearn.dsp.spectra import power
from rxlearn.dsp.tuning import phasor
from rxlearn.frontend.tracking import symmetry

# The third is for training symbols, which leave carriers empty. Each symbol's own gain supplies any rotation.
ALPHABETS = (
    constellation("bpsk"),
    constellation("qpsk"),
    np.array([0, 0, 2**0.5, -(2**0.5)], np.complex64),
    constellation("16qam"),
)
UNKNOWN = -1
_STRAY = 9.0  # A carrier this many variances from every point is not one of them.


class Plan(Protocol):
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
    """Fits `carriers` (symbols, size) that also hold noise of power `leftover`, chiefly on those `covered`.

    Attributes:
        kinds: (symbols,): each one's number in `ALPHABETS`, or `UNKNOWN`.
        noise: (symbols, 1): the power by which its decided carriers scatter.
        strength: (symbols, 1): the mean power of its carriers.
    """

    def __init__(
        self, carriers: Samples, leftover: Reals, segments: Integers, plan: Plan, covered: Mask
    ) -> None:
        count, self._size = carriers.shape
        self._plan, self._segments, self._covered = plan, segments, covered
        self._lengths = np.diff(segments, append=count)
        order = np.argsort(signed_bins(self._size))
        self._used = order[plan.regular[order]]
        self._numbers = signed_bins(self._size)[self._used]
        reach = max(2, min(round(plan.period - self._size) // 2, len(self._used) // 4, 32))
        self._delays = np.arange(-reach, reach + 1)
        self._basis = self._echoes(self._numbers / self._size)
        used, leftover = carriers[:, self._used], leftover[:, self._used]
        clarity = 1 / (1 + 4 * leftover / (np.median(power(used), axis=1, keepdims=True) + np.float32(1e-30)))
        clarity *= clarity
        self.strength = _mean(power(used), clarity) + np.float32(1e-30)
        self.noise = self.strength * np.float32(plan.scatter + 0.01)
        self._guess_channels(used / np.sqrt(self.strength), clarity)
        for _ in range(2):
            self._pick_alphabets(used, leftover)
            self._fit(used, leftover)
            # A better channel may let more symbols be recognised.
            if np.mean(self.kinds == UNKNOWN) < 0.01:
                break

    def refit(self, carriers: Samples, leftover: Reals) -> None:
        """Improve channels and gains, now that less is left over."""
        self._fit(carriers[:, self._used], leftover[:, self._used])

    def response(self, fineness: int = 1) -> Samples:
        """Each segment's channel, at `fineness` frequencies a carrier, in FFT order."""
        size = fineness * self._size
        return self._response(signed_bins(size) / size)

    def scales(self) -> tuple[Samples, Reals]:
        """Each symbol's gain (symbols, 1), and its channel's delay in samples (symbols,)."""
        return self._gains, (self._slopes[:, 0] / (-2 * np.pi)).repeat(self._lengths)

    def strays(self, carriers: Samples) -> Mask:
        """(symbols, size): the carriers that are far from every point of their symbol's alphabet."""
        scale = self._gains * self.response().repeat(self._lengths, axis=0)
        return np.asarray(
            power(carriers - scale * self._decided(carriers, scale, self.noise)[1].mean) > _STRAY * self.noise
        )

    def estimate(self, carriers: Samples, leftover: Reals) -> tuple[Samples, Reals]:
        """What was sent, before the channel, and the power of its error after it. Both (symbols, size)."""
        channels = self.response().repeat(self._lengths, axis=0)
        noise = leftover + self.noise
        seen, decided = self._decided(carriers, self._gains * channels, noise)
        known = self._plan.regular & (self.kinds != UNKNOWN)[:, None]
        known &= power(seen.mean - decided.mean) < _STRAY * seen.variance
        sent, errors = decided.mean, decided.variance * known
        # An undecided carrier is taken as seen if it is in the clear, and left alone if not.
        expected = self.strength * self._plan.levels
        heard = seen.mean * (~self._covered * expected / (expected + noise))
        errors = np.where(known, errors * power(self._gains * channels), expected * self._covered)
        return np.where(known, sent, heard) * self._gains, errors

    def _decided(self, carriers: Samples, scale: Samples, noise: Reals) -> tuple[Belief, Belief]:
        weakest = power(scale) + np.float32(1e-4) * self.strength
        seen = Belief(carriers * scale.conj() / weakest, noise / weakest)
        decided = Belief(np.zeros_like(carriers), np.ones(carriers.shape, np.float32))
        for kind in self._plan.alphabets:
            rows = self.kinds == kind
            part = decide(Belief(seen.mean[rows], seen.variance[rows]), ALPHABETS[kind])
            decided.mean[rows], decided.variance[rows] = part.mean, part.variance
        return seen, decided

    def _guess_channels(self, used: Samples, clarity: Reals) -> None:
        """The fourth power strips any of the alphabets, and comparing neighbours strips the symbol's gain."""
        fourth = clarity * np.minimum(power(used), 1) * phasor(4 * np.angle(used))
        spread = np.zeros((len(used), np.ptp(self._numbers) + 1), np.complex64)
        spread[:, self._numbers - self._numbers[0]] = fourth
        steps = np.add.reduceat(spread[:, 1:] * spread[:, :-1].conj(), self._segments)
        mean = steps.mean(axis=1, keepdims=True)
        slopes = np.angle(
            (averaged(steps, 2, axis=1) + 0.3 * averaged(steps, 6, axis=1) + 0.05 * mean) * mean.conj()
        )
        phase = np.cumsum(np.pad(slopes + np.angle(mean), ((0, 0), (1, 0))), axis=1)[
            :, self._numbers - self._numbers[0]
        ]
        flat = fourth * phasor(-phase).repeat(self._lengths, axis=0)
        phase += np.angle(np.add.reduceat(flat * flat.sum(axis=1, keepdims=True).conj(), self._segments))
        self._slopes = np.angle(mean) / 4 * self._size
        weights = np.add.reduceat(clarity, self._segments)
        sizes = np.sqrt(np.add.reduceat(clarity * power(used), self._segments) * weights)
        self._smooth(10 * sizes * phasor(phase / 4), 10 * weights)

    def _pick_alphabets(self, used: Samples, leftover: Reals) -> None:
        channels = self._response(self._numbers / self._size).repeat(self._lengths, axis=0)
        weakest = power(channels) + np.float32(1e-4)
        values, noise = (
            used * channels.conj() / weakest,
            (leftover + self.strength * np.float32(self._plan.scatter + 0.01)) / weakest,
        )
        weights, squares = 1 / (noise + 0.1 * self.strength) ** 2, values * values
        mean = np.maximum(_mean(power(values) - noise, weights), 0.01 * self.strength)
        gaussian = -power(values) / (mean + noise) - np.log(mean + noise)
        self.kinds, self._gains = np.full(len(used), UNKNOWN), np.sqrt(mean).astype(np.complex64)
        best = gaussian.sum(axis=1) + 3
        for kind in self._plan.alphabets:
            points = ALPHABETS[kind]
            order = symmetry(points)
            turned = _mean(squares if order == 2 else squares * squares, weights) / np.mean(points**order)
            size = mean if points.all() else _mean(power(squares), weights) / (2 * mean)
            gains = np.sqrt(size) * phasor(np.angle(turned) / order)
            fit = log_likelihoods(Belief(values / gains, noise / size), points).max(axis=0)
            fit -= power(values) / noise + np.log(noise * len(points))
            score = np.maximum(fit, gaussian - 4).sum(axis=1)
            better = score > best
            self.kinds[better], self._gains[better], best[better] = kind, gains[better], score[better]

    def _fit(self, used: Samples, leftover: Reals) -> None:
        channels = self._response(self._numbers / self._size).repeat(self._lengths, axis=0)
        noise = leftover + self.noise
        decided = self._decided(used, self._gains * channels, noise)[1]
        known = (self.kinds != UNKNOWN)[:, None]
        misses = power(used - self._gains * channels * decided.mean)
        weights = known / (noise + np.maximum(misses - 4 * noise, 0))
        matches, energy = (
            weights * used * decided.mean.conj(),
            weights * (power(decided.mean) + decided.variance),
        )
        self._gains = np.where(
            known,
            (matches * channels.conj()).sum(axis=1, keepdims=True)
            / ((energy * power(channels)).sum(axis=1, keepdims=True) + 1e-20),
            self._gains,
        )
        self._smooth(
            np.add.reduceat(matches * self._gains.conj(), self._segments),
            np.add.reduceat(energy * power(self._gains), self._segments),
        )
        channels = self._response(self._numbers / self._size).repeat(self._lengths, axis=0)
        misses = power(used - self._gains * channels * decided.mean)
        scatter = _mean(np.minimum(misses, _STRAY * noise) - leftover, 1 / (noise * noise / self.noise**2))
        least = self.strength * np.float32(self._plan.scatter)
        self.noise = np.where(known, np.maximum(scatter, least), least)

    def _smooth(self, matches: Samples, energy: Reals) -> None:
        """Each segment's channel as a few echoes around its mean delay, the far ones presumed weak."""
        matches = matches * phasor(-self._slopes * self._numbers / self._size)
        normal = (self._basis.conj() * energy[:, None]) @ self._basis.T
        normal += np.diag(np.exp(np.abs(self._delays) * (8 / self._delays[-1])))
        taps = np.linalg.solve(normal, (matches @ self._basis.conj().T)[..., None])[..., 0]
        # A segment in which nothing was decided has a flat channel.
        taps[energy.sum(axis=1) < 1, len(self._delays) // 2] = 1
        self._taps = taps.astype(np.complex64)

    def _echoes(self, frequencies: Reals) -> Samples:
        return phasor(-2 * np.pi * np.outer(self._delays, frequencies))

    def _response(self, frequencies: Reals) -> Samples:
        return np.asarray(self._taps @ self._echoes(frequencies) * phasor(self._slopes * frequencies))


def _mean(values: Reals | Samples, weights: Reals) -> Reals:
    weights = weights / weights.max(axis=1, keepdims=True)
    return np.asarray((values * weights).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True))
