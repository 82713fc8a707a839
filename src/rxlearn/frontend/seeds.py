"""Blocks of a spectrogram, at many shapes, that hold more power than noise would."""

import numpy as np
from scipy import special

from rxlearn.dsp.arrays import Integers, Reals
from rxlearn.frontend.survey import Survey

_FALSE_ALARM = 1e-8  # for each block
_FLOOR_ERROR = 1.17
_WEAKEST = 1.35
_ROWS, _BINS = (1, 4, 16, 64), (1, 4, 16, 64, 256)
_MOST_A_SHAPE = 3000


def _by_four(cells: Reals) -> Reals:
    """Means of each four along the first axis; a remainder is left out."""
    whole = len(cells) // 4 * 4
    return (cells[0:whole:4] + cells[1:whole:4] + cells[2:whole:4] + cells[3:whole:4]) * np.float32(0.25)


def find_seeds(view: Survey, ratio: Reals, floor: Reals) -> Integers:
    """Rows of (first row, stop row, first bin, stop bin), the most prominent block first.

    `ratio` is power over `floor`. Blocks rank by the density they are sure to hold, so that one
    that just fits a signal outranks both smaller and larger ones.
    """
    blocks: list[Integers] = [np.empty((0, 4), int)]
    ranks: list[Reals] = [np.empty(0)]
    for bins in _BINS:
        cells = ratio
        for rows in _ROWS:
            if not cells.size:
                break
            looks = view.independent(rows, bins)
            luck = special.gammainccinv(looks, _FALSE_ALARM) / looks
            hits = np.flatnonzero(cells > np.float32(max(_FLOOR_ERROR * luck, _WEAKEST)))
            row, column = np.divmod(hits, cells.shape[1])
            rank = (cells[row, column] / luck - 1) * floor[column]
            best = (
                np.argpartition(-rank, _MOST_A_SHAPE)[:_MOST_A_SHAPE]
                if len(rank) > _MOST_A_SHAPE
                else slice(None)
            )
            row, column = row[best] * rows, column[best] * bins
            blocks.append(np.stack([row, row + rows, column, column + bins], axis=1))
            ranks.append(rank[best])
            cells = _by_four(cells)
        ratio, floor = (
            _by_four(ratio.T).T,
            np.minimum.reduce(floor[: len(floor) // 4 * 4].reshape(-1, 4), axis=1),
        )
    return np.concatenate(blocks)[np.argsort(-np.concatenate(ranks), kind="stable")]
