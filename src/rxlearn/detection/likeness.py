"""Noticing observations that are like neither set of examples, or are the background itself."""

from dataclasses import dataclass, replace

import numpy as np

from rxlearn.datasets.identity import spread
from rxlearn.detection.rows import Keys, Rows
from rxlearn.detection.scaling import Scale
from rxlearn.dsp.arrays import Integers, Reals
from rxlearn.errors import RxlearnError

_MOST_ROWS, _MOST_COLUMNS, _CLEAR, _SIZABLE, _MOST_COPIES = 10_000, 256, 6, 0.2, 10


def _some(values: Reals, columns: Integers) -> Reals:
    return np.asarray(values[np.ix_(spread(np.arange(len(values)), _MOST_ROWS), columns)])


def _summary(scaled: Reals) -> Reals:
    return np.hstack([scaled, np.abs(scaled)], dtype=float)


@dataclass(frozen=True, eq=False)
class Likeness:
    """The `means` and `variances` (2, summaries) of the place and spread of some `columns`, in both sets.

    `drifts` is how far those means wander along a series, as a variance.
    """

    columns: Integers
    scale: Scale
    means: Reals
    variances: Reals
    drifts: Reals
    counts: tuple[int, ...]

    @classmethod
    def fit(cls, background: Rows, target: Rows, gap: int) -> "Likeness":
        """`gap` is that between the independent blocks of a series."""
        counts = [
            max(len(each) // (2 * gap or 1), 1)
            if each.ordered or each.groups is None
            else len(np.unique(each.groups))
            for each in (background, target)
        ]
        columns = spread(np.arange(background.values.shape[1]), _MOST_COLUMNS)
        sides = _some(background.values, columns), _some(target.values, columns)
        scale = Scale.ranks(np.vstack(sides))
        summaries = [_summary(scale(each)) for each in sides]
        means, variances = (
            np.array([measure(each, axis=0) for each in summaries]) for measure in (np.mean, np.var)
        )
        stretches = (
            [part.mean(axis=0) for part in np.array_split(each, min(8, len(each)))] for each in summaries
        )
        drifts = np.array([np.var(each, axis=0) for each in stretches]) * background.ordered
        return cls(columns, scale, means, variances, drifts, tuple(min(each, _MOST_ROWS) for each in counts))

    def odd_column(self, values: Reals, units: int, low: float, high: float) -> int | None:
        """The column most amiss, if no mixture with a share from `low` to `high` explains them all."""
        mean = _summary(self.scale(_some(values, self.columns))).mean(axis=0)
        shares = np.linspace(low, high, 9)[:, None]
        mixing = np.hstack([1 - shares, shares])
        variance = mixing @ self.variances + shares * (1 - shares) * np.diff(self.means, axis=0) ** 2
        doubt = (mixing**2 / self.counts) @ self.variances + mixing @ self.drifts
        # A rare value's variance says little of what a few rows can do.
        error = np.sqrt(variance / min(units, _MOST_ROWS) + doubt) + 1 / units
        amiss = np.abs(mean - mixing @ self.means) / np.maximum(_CLEAR * error, _SIZABLE * np.sqrt(variance))
        best = amiss[amiss.max(axis=1).argmin()]
        features = np.r_[self.columns, self.columns[self.scale.gappy]]
        return int(features[best.argmax() % len(features)]) if best.max() > 1 else None


def are_fine(values: Reals) -> bool:
    """Whether rows are measured so finely that two alike can only be copies."""
    some = np.unique(np.nan_to_num(_some(values, spread(np.arange(values.shape[1]), 64))), axis=0)
    return len(some) > 30 and sum(len(np.unique(column)) > 0.3 * len(some) for column in some.T) >= min(
        2, some.shape[1] + 1
    )


def without_copies(rows: Rows) -> Rows:
    """A copy would count twice, or calibrate a score that had learned it. A row that is common is no copy."""
    _, first, which, counts = np.unique(rows.keys, return_index=True, return_inverse=True, return_counts=True)
    kept = (counts[which] > _MOST_COPIES) | np.isnan(rows.values).all(axis=1)
    kept[first] = True
    if kept.all():
        return rows
    note = f"{rows.name}: rows that are copies of others count once ({np.sum(~kept):,} left out)"
    return replace(rows.only(np.flatnonzero(kept)), notes=(*rows.notes, note))


def check_new_rows(observed: Rows, known: Keys, chance: float) -> None:
    """Refuse observations that repeat the background more often than it repeats itself, which is `chance`."""
    # Each counts once, as a row that is rare in the background may be common in the target.
    repeated, expected = observed.keys[np.isin(observed.keys, known)], chance * len(observed)
    if len(np.unique(repeated)) > expected + 6 * np.sqrt(expected) + min(0.01 * len(observed), 3):
        raise RxlearnError(
            f"{observed.name}: {len(repeated):,} of its {len(observed):,} rows repeat rows of the "
            "background; test rows that are new"
        )


def check_new_samples(name: str, runs: Keys, landmarks: Keys, chance: float) -> None:
    """The same for a recording. One that is periodic, or has no noise, repeats itself and is let through."""
    if not chance and np.isin(runs, landmarks).any():
        raise RxlearnError(f"{name}: it repeats samples of the background; test a stretch that is new")
