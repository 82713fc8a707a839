"""Boosted oblivious trees, in which every node of a level asks the same question.

A row's leaf is then a few comparisons, so they fit and run quickly as whole-array operations.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from rxlearn.dsp.arrays import Integers, Reals

# The features are normal scores, so one set of thresholds suits them all.
_CUTS = np.linspace(-2.4, 2.4, 47, dtype=np.float32)
# A row for each cut and side, which sums the cells on that side.
_SIDES = np.vstack([_BELOW := np.tri(len(_CUTS), len(_CUTS) + 1, dtype=np.float32), 1 - _BELOW])
_FEATURE_SHARE, _SHRINKAGE, _CELLS_ASKED, _ROWS_ASKED = 0.4, 3, 1 << 21, (1024, 6144)
Codes = NDArray[np.uint8]
# Each example's first derivative of the loss and, as the imaginary part, its second: one pass sums both.
Slopes = NDArray[np.complex64]


@dataclass(frozen=True, eq=False)
class ObliviousTrees:
    """Questions (trees, depth), whose answers are the bits of an index into `leaves` (trees, 2^depth)."""

    features: Integers
    thresholds: Reals
    leaves: Reals

    def __call__(self, values: Reals) -> Reals:
        columns, total = np.ascontiguousarray(values.T), np.zeros(len(values), np.float32)
        for features, thresholds, leaves in zip(self.features, self.thresholds, self.leaves, strict=True):
            reached = np.zeros(len(values), np.uint8)
            for answers in (columns[features] > thresholds[:, None]).view(np.uint8):
                reached += reached + answers
            total += leaves.take(reached)
        return total[:, None]


def fit_trees(values: Reals, labels: Integers, rng: Generator) -> ObliviousTrees:
    """The logit of `labels`, 0 or 1, from normal scores (rows, features). More rows grow a larger model."""
    count, width = values.shape
    number = int(np.clip(1.5 * count**0.5, 25, 150))
    depth = int(np.clip(math.log2(count) - 5, 4, 6))
    rate = float(np.clip(0.028 * count**0.25, 0.15, 0.45))
    offered = max(math.ceil(_FEATURE_SHARE * width), 2)
    asking = int(np.clip(_CELLS_ASKED // offered, *_ROWS_ASKED))
    codes = np.array([_CUTS.searchsorted(column).astype(np.uint8) for column in values.T])
    truths, prior = labels.astype(np.float32), math.log(labels.mean() / (1 - labels.mean()))
    logits = np.full(count, prior, np.float32)
    features, cuts = np.empty((2, number, depth), np.int32)
    leaves = np.empty((number, 1 << depth), np.float32)
    for tree in range(number):
        chances = (1 + np.tanh(logits / 2)) / 2
        misses, doubts = truths - chances, chances * (1 - chances)
        # Some of the rows choose the questions, and all of them fill the leaves.
        rows, slopes = _telling(misses, doubts, asking, rng)
        asked, reached = codes[:, rows], np.zeros(count, np.uint8)
        for level, columns in enumerate(rng.random((depth, width)).argsort()[:, :offered]):
            cut, column = _best_question(asked[columns], slopes, reached[rows], 1 << level)
            features[tree, level], cuts[tree, level] = columns[column], cut
            reached += reached + (codes[columns[column]] > cut)
        places = reached.astype(np.intp)
        missed, doubted = (np.bincount(places, each, 1 << depth) for each in (misses, doubts))
        leaves[tree] = rate * missed / (doubted + _SHRINKAGE)
        logits += leaves[tree].take(places)
    leaves[0] += prior
    return ObliviousTrees(features, _CUTS[cuts], leaves)


def _telling(misses: Reals, doubts: Reals, most: int, rng: Generator) -> tuple[Integers | slice, Slopes]:
    """At most so many rows, and their slopes, weighted to stand for all. A rare class is not passed over."""
    if len(misses) <= most:
        return slice(None), np.asarray(misses + 1j * doubts)
    sizes = np.abs(misses) + 1e-4
    totals = sizes.cumsum(dtype=float)
    rows = totals.searchsorted((np.arange(most) + rng.random()) * (totals[-1] / (most + 1e-6)))
    return rows, (misses[rows] + 1j * doubts[rows]) * (np.float32(totals[-1] / most) / sizes[rows])


def _best_question(codes: Codes, slopes: Slopes, reached: Codes, nodes: int) -> tuple[int, int]:
    """The cut and the row of `codes` whose Newton step lowers the loss most."""
    width = len(codes)
    cells = codes * np.intp(nodes * width) + (reached * np.intp(width) + np.arange(width)[:, None])
    sums = np.zeros((len(_CUTS) + 1) * nodes * width, np.complex64)
    np.add.at(sums, cells.ravel(), np.tile(slopes, width))
    sides = (_SIDES @ sums.view(np.float32).reshape(len(_CUTS) + 1, -1)).view(np.complex64)
    gains = (sides.real**2 / (sides.imag + _SHRINKAGE)).reshape(2, len(_CUTS), nodes, width)
    return divmod(int(np.einsum("scnf->cf", gains).argmax()), width)
