"""Soft decisions on symbols seen in circular Gaussian noise."""

from dataclasses import dataclass

import numpy as np

from rxlearn.dsp.arrays import Reals, Samples
from rxlearn.dsp.bands import averaged
from rxlearn.dsp.spectra import power


@dataclass(frozen=True)
class Belief:
    """Estimates of symbols, and the variance of each one's error."""

    mean: Samples
    variance: Reals


def spacing(points: Samples) -> float:
    """The squared distance between nearest points."""
    return float(power(points[1:] - points[0]).min())


def log_likelihoods(seen: Belief, points: Samples) -> Reals:
    """log p(seen | point), shape (points, ...), less the term that is the same for all points."""
    real, imag, energy = (
        part.reshape(-1, *[1] * seen.mean.ndim) for part in (2 * points.real, 2 * points.imag, power(points))
    )
    return np.asarray((real * seen.mean.real + imag * seen.mean.imag - energy) / seen.variance, np.float32)


def normalised(logs: Reals) -> Reals:
    """Probabilities in proportion to exp(`logs`), along the first axis."""
    # The clip keeps subnormal numbers out, which are slow.
    weights = np.exp(np.maximum(logs - logs.max(axis=0), -60))
    return np.asarray(weights / weights.sum(axis=0))


def moments(probabilities: Reals, points: Samples) -> Belief:
    """The mean and variance of symbols that are each of `points` with `probabilities` (points, ...)."""
    table = np.stack([points.real, points.imag, power(points)]).astype(np.float32)
    real, imag, energy = np.tensordot(table, probabilities, 1)
    return Belief(real + 1j * imag, np.maximum(energy - real * real - imag * imag, 0))


def decide(seen: Belief, points: Samples) -> Belief:
    """The posterior of equally likely `points`."""
    return moments(normalised(log_likelihoods(seen, points)), points)


def bit_llrs(logs: Reals) -> Reals:
    """log P(0) / P(1) (..., bits) from `log_likelihoods`. A point's index is its bits."""
    width = len(logs).bit_length() - 1
    llrs = []
    for bit in range(width):
        zero, one = np.moveaxis(logs.reshape(2**bit, 2, -1, *logs.shape[1:]), 1, 0)
        llrs.append(_log_total(zero) - _log_total(one))
    return np.stack(llrs, axis=-1)


def _log_total(logs: Reals) -> Reals:
    top = logs.max(axis=(0, 1))
    return np.asarray(top + np.log(np.exp(np.maximum(logs - top, -60)).sum(axis=(0, 1))))


def fit_scale(seen: Belief, points: Samples) -> float:
    """The size of the constellation in `seen`, whose variances are right only in proportion."""
    relative = seen.variance / np.mean(seen.variance)
    weights = 1 / relative
    total = float(np.average(power(seen.mean), weights=weights)) + 1e-30
    scale, noise = np.sqrt(0.9 * total), 0.1 * total * float(weights.mean()) / np.sqrt(len(points) / 4)
    for _ in range(4):
        decided = decide(
            Belief(seen.mean / np.float32(scale), relative * np.float32(noise / scale**2)), points
        )
        match = float(np.mean(weights * (seen.mean * decided.mean.conj()).real))
        scale = max(match / float(np.mean(weights * (power(decided.mean) + decided.variance))), 1e-15)
        noise = max(total * float(weights.mean()) - scale * match, 1e-4 * total)
    return float(scale)


def rescaled(seen: Belief, points: Samples, reach: int) -> Belief:
    """`seen` with its variances scaled to the scatter within `reach` symbols of each, by two steps of EM."""
    # EM creeps at low SNR, so it starts from the power that the points do not account for.
    weights = 1 / seen.variance
    surplus = float(np.average(np.minimum(power(seen.mean) - 1, 9 + 9 * seen.variance), weights=weights))
    expected = 1 / float(weights.mean())
    variance = seen.variance * np.float32(max(surplus, min(expected, 0.1 * spacing(points))) / expected)
    for _ in range(2):
        decided = decide(Belief(seen.mean, variance), points)
        excess = (power(seen.mean - decided.mean) + decided.variance) / seen.variance
        variance = np.maximum(seen.variance * averaged(excess, reach), np.float32(1e-6))
    return Belief(seen.mean, variance)
