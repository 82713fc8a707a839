"""Near maximum-likelihood decisions on many small sets of coupled symbols, by a beam search."""

import numpy as np
from scipy.linalg import lapack

from rxlearn.dsp.arrays import Integers, Mask, Reals, Samples

_WIDTH = 12
_USUAL_MISFIT = 1.5


def beam_search(joint: Reals, pull: Reals, points: Samples, decided: Mask) -> Reals:
    """Log-likelihoods (sets, m, p) under log p(x) = `pull`' x - x' `joint` x / 2.

    Symbols are decided in order while later ones count as Gaussian noise, which keeps the search narrow even
    with more symbols than samples (Damen, El Gamal and Caire's MMSE decision feedback). Each point is scored
    by the best survivor that has it, or by changing that one symbol of the winner.

    Args:
        joint: (sets, 2m, 2m), over each symbol's real part and then its imaginary part.
        pull: (sets, 2m).
        points: (sets, m, p): what each symbol may be, padded with NaN.
        decided: (sets, m). The others must come last. They stay Gaussian, and their results mean nothing.
    """
    logs, needed = np.zeros(points.shape, np.float32), (~np.isnan(points)).sum(axis=2).max(axis=1)
    # A few large alphabets must not slow the search of all the other sets.
    for choices in np.unique(needed):
        some = needed == choices if np.ptp(needed) else slice(None)
        found = _search(joint[some], pull[some], points[some, :, :choices], decided[some])
        logs[some, : found.shape[1], :choices] = found
    return logs


def _search(joint: Reals, pull: Reals, points: Samples, decided: Mask) -> Reals:
    sets, _, choices = points.shape
    steps = int(decided.sum(axis=1).max())
    squares = np.stack([points.real**2, points.imag**2], axis=2)
    spread = np.where(decided[..., None], np.nanmean(squares, axis=3) + np.float32(1e-3), np.float32(0.5))
    filters, targets = _causal(joint, pull, 1 / spread.reshape(sets, -1), 2 * steps)
    used = decided[:, :steps].repeat(2, axis=1)
    filters, targets = filters * used[:, None], targets * used
    # The Gaussian prior that was added is taken off again for the symbols that are decided.
    bias = np.nan_to_num(-(squares / spread[..., None]).sum(axis=2)[:, :steps], nan=np.inf)
    bias[~decided[:, :steps]] = np.where(np.arange(choices), np.inf, 0)
    values = np.nan_to_num(points[:, :steps]).astype(np.complex64)
    parts = np.stack([values.real, values.imag], axis=2)
    paths, costs = _survivors(filters, targets, values, bias)
    best = np.take_along_axis(values, paths[:, 0, :, None], axis=2)[..., 0].view(np.float32)
    least = np.ascontiguousarray(_changed(filters, targets, parts, bias, best, paths[:, 0]))
    places = paths + choices * np.arange(sets * steps).reshape(sets, 1, steps)
    np.minimum.at(least.reshape(-1), places.ravel(), costs.repeat(steps))
    # Where even the winner fits badly the model is off, and no choice is as sure as it looks.
    misfit = np.square(targets - (best[:, None] @ filters)[:, 0]).sum(axis=1) / (used.sum(axis=1) + 1)
    return np.asarray(least / (-2 * np.maximum(misfit / _USUAL_MISFIT, 1)[:, None, None] ** 2))


def _causal(joint: Reals, pull: Reals, prior: Reals, size: int) -> tuple[Reals, Reals]:
    """Triangular F and t with -2 log p = |t - x F|^2, over the first `size` values, the rest averaged."""
    sets, count = pull.shape
    # Bordered and reversed, one Cholesky factor holds both.
    roots, diagonal = np.empty((sets, count + 1, count + 1), np.float32), np.arange(count)
    roots[:, :-1, :-1], roots[:, -1, :-1], roots[:, -1, -1] = joint[:, ::-1, ::-1], pull[:, ::-1], 1e30
    # The small share keeps rounding from making the matrix indefinite.
    roots[:, diagonal, diagonal] = roots[:, diagonal, diagonal] * np.float32(1 + 2e-5) + prior[:, ::-1]
    for root in roots:
        lapack.spotrf(root.T, overwrite_a=True)
    return roots[:, -2::-1, -2::-1][:, :size, :size], roots[:, -1, -2::-1][:, :size]


def _survivors(filters: Reals, targets: Reals, points: Samples, bias: Reals) -> tuple[Integers, Reals]:
    """The paths (sets, width, steps) from the best down, and their costs over the best."""
    sets, steps, choices = points.shape
    rows, pairs = np.arange(sets)[:, None], np.arange(steps)
    own = filters.reshape(sets, steps, 2, steps, 2)[:, pairs, :, pairs].view(np.complex64)
    points, bias = points.transpose(1, 0, 2).copy(), bias.transpose(1, 0, 2)[..., None]
    misses = targets.view(np.complex64).T[..., None] - points.real * own[:, :, 0] - points.imag * own[:, :, 1]
    values: Reals = np.zeros((sets, 1, 2 * steps), np.float32)
    costs: Reals = np.zeros((sets, 1), np.float32)
    history = []
    for step in range(steps):
        width = costs.shape[1]
        made = (values[:, :, : 2 * step] @ filters[:, : 2 * step, 2 * step : 2 * step + 2]).view(np.complex64)
        totals = np.square(np.abs(misses[step, :, :, None] - made.reshape(sets, 1, width)))
        totals += costs[:, None] + bias[step]
        kept = np.argpartition(totals.reshape(sets, -1), min(_WIDTH, choices * width) - 1)[:, :_WIDTH]
        choice, parent = np.divmod(kept, width)
        costs = totals.take(kept + rows * (choices * width))
        values = values.reshape(-1, 2 * steps).take(parent + rows * width, axis=0)
        values.view(np.complex64)[:, :, step] = points[step].take(choice + rows * choices)
        history.append((choice, parent))
    order = np.argsort(costs, axis=1)
    costs, paths = costs[rows, order], np.empty((*order.shape, steps), np.intp)
    for step, (choice, parent) in reversed(list(enumerate(history))):
        paths[..., step], order = choice[rows, order], parent[rows, order]
    return paths, costs - costs[:, :1]


def _changed(filters: Reals, targets: Reals, parts: Reals, bias: Reals, best: Reals, path: Integers) -> Reals:
    """(sets, steps, p): what it costs to change one symbol of the best path to each point."""
    sets, steps = path.shape
    misses = targets - (best[:, None] @ filters)[:, 0]
    slopes = (filters @ misses[..., None]).reshape(sets, steps, 2, 1)
    pairs = filters.reshape(sets, steps, 2, -1)
    moves = parts - best.reshape(sets, steps, 2, 1)
    costs = (moves * ((pairs @ pairs.transpose(0, 1, 3, 2)) @ moves - 2 * slopes)).sum(axis=2)
    return np.asarray(costs + bias - np.take_along_axis(bias, path[..., None], axis=2))
