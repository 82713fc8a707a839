"""Splitting the examples so that no score is calibrated on a row that it learned from.

One split wastes rows: those that train cannot calibrate. So the background is cut into a seed and folds.
Each stage learns from everything before its fold, and tests its own share of the observations against that
fold. Given the stages before it, its p-value is exactly uniform, so the stages' sigmas add as independent
normal values do, and most rows both calibrate and train.
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from rxlearn.detection import dependence
from rxlearn.detection.binned import Untargeted
from rxlearn.detection.lesson import Scorer
from rxlearn.detection.rows import TARGET_TRAINING_SHARE, TRAINING_SHARE, Rows
from rxlearn.dsp.arrays import Integers, Reals
from rxlearn.errors import RxlearnError
from rxlearn.parallel import ordered_map

FEWEST_CALIBRATING, FEWEST_TRAINING = 20, 10  # with 19 or fewer, no one observation could reach 5%
_SEED_SHARE, _STAGES, _STAGED = 0.16, 3, range(600, 100_000)
_MOST_TRAINING, _AT_ONCE, _AMPLE = 100_000, 1 << 19, 10
_FEW_BLOCKS, _RARE = 100, 0.01


@dataclass(frozen=True, eq=False)
class Held:
    """The scores of rows that the scorer has not seen. Rows of one of `groups` are one unit."""

    scores: Reals
    groups: Integers | None

    def above(self, floor: float | None) -> "Held":
        return self if floor is None else Held(np.maximum(self.scores, floor), self.groups)

    def units(self, gap: int = 0, block: int = 1, table: Reals | None = None) -> Reals:
        """Independent means. A series is cut into blocks with gaps; a `table` turns cells into scores."""
        scores = self.scores if table is None else table[self.scores.astype(int)]
        if self.groups is None:
            return dependence.block_means(scores, block, gap)
        return dependence.group_means(scores, self.groups)


@dataclass(frozen=True, eq=False)
class Stage:
    """`gap` is how far apart rows of a series must lie to be independent. No score is below `floor`."""

    scorer: Scorer
    background: Held
    target: Held
    gap: int = 0
    floor: float | None = None


def scores_of(scorer: Scorer, rows: Rows, places: Integers) -> Held:
    """In constant memory. Of a series, `places` must be in order."""
    step = int(np.clip(_AT_ONCE // rows.values.shape[1], 16, 8192))
    parts = [places[first : first + step] for first in range(0, len(places), step)]
    scores = np.concatenate(
        [np.zeros(0), *ordered_map(lambda part: np.ravel(scorer(rows.values[part])), parts)]
    )
    if scores.shape != places.shape or not np.isfinite(scores).all():
        raise RxlearnError(f"{rows.name}: the method must give one finite score for each row")
    return Held(scores, None if rows.ordered or rows.groups is None else rows.groups[places])


def positions(rows: Rows, seed: int) -> tuple[Reals, int]:
    """Each row's place from 0 to 1, in its recording or in a shuffle of the units; and their number."""
    if not rows.ordered:
        places = rows.units(seed)
        return (places + 0.5) / (places.max() + 1), int(places.max()) + 1
    assert rows.groups is not None
    starts = np.flatnonzero(np.r_[True, np.diff(rows.groups) != 0])
    return np.concatenate(
        [(np.arange(size) + 0.5) / size for size in np.diff(starts, append=len(rows))]
    ), len(rows)


def between(rows: Rows, at: Reals, low: float, high: float) -> Integers:
    """The rows at positions from `low` to `high`: a series in its own order, and others in the shuffle's."""
    chosen = np.flatnonzero((at >= low) & (at < high))
    return chosen if rows.ordered else np.asarray(chosen[np.argsort(at[chosen], kind="stable")])


def _cuts(count: int, staged: bool) -> list[float]:
    if staged and count in _STAGED:
        return [*np.linspace(_SEED_SHARE, 1, _STAGES + 1)]
    return [min(TRAINING_SHARE, _MOST_TRAINING / count), 1]


def fit_stages(
    learn: Callable[[Reals, Reals, int, int], Scorer], background: Rows, target: Rows, staged: bool, seed: int
) -> Iterator[Stage]:
    """`learn` makes a scorer from background and target rows, for the stage of that number and so many."""
    (at, count), (target_at, target_count) = positions(background, seed), positions(target, seed)
    cuts = _cuts(count, staged and not background.ordered)
    held = 1 - min(TARGET_TRAINING_SHARE, _MOST_TRAINING / target_count)
    _check_enough(background, count, FEWEST_CALIBRATING / (1 - cuts[0]), "calibrate")
    _check_enough(target, target_count, FEWEST_TRAINING / TARGET_TRAINING_SHARE, "learn from")
    for number, (low, high) in enumerate(itertools.pairwise(cuts)):
        # The target's held-out rows only size the fraction, so they take turns.
        last = 1 - number * held * (held * len(cuts) < 1)
        others = np.r_[between(target, target_at, 0, last - held), between(target, target_at, last, 1)]
        earlier = background.values[between(background, at, 0, low)]
        scorer = learn(earlier, target.values[others], number, len(cuts) - 1)
        testing = between(target, target_at, last - held, last)
        yield _stage(scorer, background, between(background, at, low, high), target, testing)


def given_stage(scorer: Scorer, background: Rows, target: Rows) -> Stage:
    """A score that learned from none of the rows is calibrated on them all."""
    _check_enough(background, positions(background, 0)[1], FEWEST_CALIBRATING, "calibrate")
    return _stage(scorer, background, np.arange(len(background)), target, np.arange(len(target)))


def _check_enough(rows: Rows, count: int, fewest: float, purpose: str) -> None:
    if count < fewest:
        unit = "windows" if rows.ordered else "rows" if rows.groups is None else "groups"
        raise RxlearnError(
            f"{rows.name}: {count} {unit} are too few to {purpose}; give {np.ceil(fewest):.0f} or more"
        )


def _stage(scorer: Scorer, background: Rows, calibrating: Integers, target: Rows, testing: Integers) -> Stage:
    stage = Stage(scorer, scores_of(scorer, background, calibrating), scores_of(scorer, target, testing))
    if not background.ordered:
        return stage
    gap = dependence.memory(stage.background.scores)
    if _blocks(stage, gap) < _FEW_BLOCKS and (raised := _raised(stage)):
        shorter = dependence.memory(raised.background.scores)
        stage, gap = (raised, shorter) if 2 * shorter < gap else (stage, gap)
    # The first rows still depend on the training rows.
    stage = replace(stage, background=Held(stage.background.scores[gap + 1 :], None), gap=gap)
    if (blocks := _blocks(stage, gap)) < FEWEST_CALIBRATING - 1:
        raise RxlearnError(
            f"{background.name}: it drifts over {gap} rows or windows, which leaves {blocks} independent "
            "blocks, too few to calibrate; give a longer or steadier one, or --independent for a sorted table"
        )
    return stage


def _blocks(stage: Stage, gap: int) -> int:
    return len(stage.background.units(gap, max(gap, 1)))


def _raised(stage: Stage) -> Stage | None:
    """With a floor half way up to the target's scores. The drift of a background far below is then lost."""
    usual = stage.background.scores.mean()
    excess = np.sort(stage.target.scores[stage.target.scores > usual] - usual)
    if not len(excess) or isinstance(stage.scorer, Untargeted):
        return None
    floor = float(usual + excess[excess.cumsum().searchsorted(0.1 * excess.sum())] / 2)
    if np.mean(stage.background.scores > usual + (floor - usual) / 8) > _RARE:
        return None
    return Stage(stage.scorer, stage.background.above(floor), stage.target.above(floor), floor=floor)


def shares_of(sizes: Reals, observed: int) -> Integers:
    """How many of the `observed` units each stage takes, given the `sizes` of their folds.

    The last stages know most, so as few are used as have calibration to spare.
    """
    used = sizes * (np.cumsum(sizes[::-1])[::-1] - sizes < _AMPLE * observed)
    return np.asarray(np.diff(np.rint(np.r_[0, np.cumsum(used)] / used.sum() * observed)), int)
