"""The exact tail of a permutation test on a sum, however far out.

Scores are rounded to a grid that depends only on the pool, so the test stays exact. Drawing each score with a
chance of its own, at the saddlepoint, moves the observed sum to the middle of a distribution that Fourier
inversion then gives to full relative precision. No normal approximation is made.
"""

import math

import numpy as np
from scipy import fft, special

from rxlearn.dsp.arrays import Integers, Reals

_LEVELS, _FINE_LEVELS, _FEW = 240, 1920, 32  # many divisors, so that counts land on the grid
_NEGLIGIBLE = 22  # nepers below the characteristic function's peak
_LOWEST_SIGMA, _TERMS = -8.0, 12


def rounded(scores: Reals) -> Integers:
    """`scores` as whole numbers from 0."""
    spread = float(np.ptp(scores))
    top = _FINE_LEVELS if len(scores) <= _FEW else _LEVELS
    return np.asarray(np.rint((scores - scores.min()) * (top / spread if spread else 0)), np.int64)


def log_p_value(background: Reals, observed: Reals, ties: float = 1.0) -> float:
    """The log chance that as many scores, drawn from both sets, would sum to `observed`'s sum or more.

    An equal sum counts for the share `ties`. Drawn at random, that makes the p-value exactly uniform.
    """
    levels = rounded(np.concatenate([observed, background], dtype=float))
    return log_tail(np.bincount(levels), len(observed), int(levels[: len(observed)].sum()), ties)


def sigma_of(log_p: float) -> float:
    """The one-sided significance. A p-value of 1 gives -8, not minus infinity."""
    return max(-float(special.ndtri_exp(min(log_p, 0))), _LOWEST_SIGMA)


def log_floor(background: int, observed: int) -> float:
    """The log of the smallest p-value that so many scores allow."""
    return math.lgamma(background + 1) + math.lgamma(observed + 1) - math.lgamma(background + observed + 1)


def log_tail(counts: Integers, draws: int, total: int, ties: float = 1.0) -> float:
    """log P(sum >= `total`) for `draws` without replacement from `counts[v]` copies of each value v."""
    values = np.flatnonzero(counts)
    if len(values) == 1:
        return math.log(ties)
    count, whole = int(counts.sum()), int(counts[values] @ values)
    if (left := count - draws) < draws:  # Few draws are quicker, so ask of those left behind.
        return log_tail(counts[::-1], left, left * (len(counts) - 1) - (whole - total), ties)
    if total * count >= draws * whole:
        return min(_upper_tail(values, counts[values], draws, total, ties), 0)
    below = _upper_tail(-values[::-1], counts[values][::-1], draws, -total, 1 - ties)
    return math.log1p(-min(math.exp(below), 1 - 1e-16))


def _upper_tail(values: Integers, counts: Integers, draws: int, total: int, ties: float) -> float:
    step = int(np.gcd.reduce(values - values[0]))
    total, values = (total - draws * int(values[0])) // step, (values - values[0]) // step
    # Half a step short, as the largest possible sum has no saddlepoint.
    odds, tilt = _saddlepoint(
        values, counts, draws, max(total - 0.5, draws * (counts @ values) / counts.sum())
    )
    masses = _tilted_masses(values, counts, odds, draws, total)
    weights = np.exp(-tilt * np.arange(len(masses)))
    weights[0] = ties
    untilt = counts @ np.logaddexp(0, odds) - (odds[0] * draws + tilt * total)
    share = max(float(masses @ weights), 1e-300)
    return float(untilt + math.log(share) + log_floor(int(counts.sum()) - draws, draws))


def _saddlepoint(values: Integers, counts: Integers, draws: int, total: float) -> tuple[Reals, float]:
    """Log odds a + b x value at which independent draws have that count and sum on average; and b."""
    design = np.stack([np.ones(len(values)), values - total / draws])
    wanted, point = np.array([draws, 0]), np.array([math.log(draws / (counts.sum() - draws)), 0])

    def cost(at: Reals) -> float:
        return float(counts @ np.logaddexp(0, at @ design) - at @ wanted)

    for _ in range(200):
        chances = special.expit(point @ design)
        slope = design @ (counts * chances) - wanted
        move = np.linalg.solve(
            (design * (counts * chances * (1 - chances))) @ design.T + 1e-9 * np.eye(2), slope
        )
        if move @ slope < 1e-5:
            break
        before = cost(point)
        while cost(point - move) > before:
            move = move / 2
        point = point - move
    return point @ design, float(point[1])


def _tilted_masses(values: Integers, counts: Integers, odds: Reals, draws: int, total: int) -> Reals:
    """P(count = `draws`, sum = `total` + x) for x from 0, when each is drawn at its own `odds`."""
    chances = special.expit(odds)
    variances = counts * chances * (1 - chances)
    variance = variances.sum()
    deviation = math.sqrt(variances @ (values - variances @ values / variance) ** 2)
    # Periods so long that nothing wraps round. One divides the other, so their angles share a table.
    turns = 1 << math.ceil(math.log2(7 * math.sqrt(variance) + 9))
    size = max(1 << math.ceil(math.log2(14 * deviation + 6 * values[-1])), turns)
    # The log of the function's magnitude is at most Re(exp(ia) bound[b]) - variance.
    bound = fft.rfft(np.bincount(values, variances), size).conj()
    live = np.flatnonzero(np.abs(bound) > variance - _NEGLIGIBLE)
    bounds = (np.exp(2j * np.pi * np.arange(turns) / turns)[:, None] * bound[live]).real
    a, b = np.nonzero(bounds > variance - _NEGLIGIBLE)
    a, b, roots = a * (size // turns), live[b], np.exp(2j * np.pi * np.arange(size) / size)
    logs = -2j * np.pi / size * ((a * (draws % size) + b * (total % size)) % size)
    # With few draws every point is live, but most levels are then so rare that a short series sums them all.
    rare = (chances < 0.15) & (len(a) > size)
    for order in range(1, _TERMS + 1) if rare.any() else ():
        terms = np.bincount(values[rare], counts[rare] * -((-np.exp(odds[rare])) ** order) / order)
        sums = fft.fft(terms, size).conj()
        logs += roots[order * a & (size - 1)] * sums[order * b & (size - 1)] - sums[0]
    function = np.exp(logs)
    for value, count, chance in zip(values[~rare], counts[~rare].tolist(), chances[~rare], strict=True):
        function *= (1 - chance + chance * roots[(a + b * value) & (size - 1)]) ** count
    spectrum = np.zeros(size // 2 + 1, complex)
    np.add.at(spectrum, b, function / turns)
    return np.asarray(fft.irfft(spectrum.conj(), size)[: size // 2])
