"""How many observations and examples a significance needs."""

import contextlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rxlearn.detection import evidence
from rxlearn.detection.binned import Untargeted
from rxlearn.detection.fitting import Sources, Training, prepare
from rxlearn.detection.inputs import Recordings
from rxlearn.detection.stages import Held, Stage, between, positions, scores_of, shares_of
from rxlearn.dsp.arrays import Reals
from rxlearn.errors import RxlearnError

_SHARES, _FEWEST_ROWS, _MOST_UNITS = (1 / 16, 1 / 8, 1 / 4, 1 / 2), 150, 10**7
_GROWTHS = (2, 4, 16, 64)


@dataclass(frozen=True)
class Point:
    """With so many examples, so many `observations` are needed, or None if no number would do.

    A point that is not `measured` has more examples than were given. It counts on them only to calibrate.
    """

    background: int
    target: int
    observations: int | None
    measured: bool


@dataclass(frozen=True)
class TradeOff:
    """What it takes for the median test to reach `sigma`, when the target makes up `fraction`.

    Attributes:
        unit: What is counted: "rows", or "samples" of a recording.
        given: The point of `points` that has the examples given.
        by_observations: The median sigma for some numbers of observations, with those examples.
    """

    method: str
    sigma: float
    fraction: float
    unit: str
    given: Point
    points: tuple[Point, ...]
    by_observations: dict[int, float]

    def examples_for(self, observations: int) -> Point | None:
        """The first point at which that many observations are enough."""
        return next((each for each in self.points if (each.observations or math.inf) <= observations), None)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"given": vars(self.given), "points": [vars(each) for each in self.points]}


@dataclass(frozen=True)
class _Outlook:
    """Stages with their scores of unseen rows. Each calibrates on its `sizes` units, of `rows` rows each."""

    stages: Sequence[Stage]
    sizes: Sequence[float]
    rows: float
    fraction: float

    def sigma(self, units: int) -> float:
        counts = shares_of(np.array(self.sizes), units).tolist()
        used = [each for each in zip(self.stages, self.sizes, counts, strict=True) if each[2]]
        sigmas = [
            evidence.expected_sigma(
                _units(stage, stage.background),
                _units(stage, stage.target),
                round(size),
                count,
                self.fraction,
            )
            for stage, size, count in used
        ]
        return float(evidence.weights_of([count for *_, count in used]) @ sigmas)

    def rows_for(self, sigma: float) -> float | None:
        fails, passes = 0, 1
        while self.sigma(passes) < sigma:
            if passes > _MOST_UNITS:
                return None
            fails, passes = passes, 4 * passes
        while passes - fails > max(1, passes // 200):
            middle = (fails + passes) // 2
            fails, passes = (middle, passes) if self.sigma(middle) < sigma else (fails, middle)
        return passes * self.rows


def _units(stage: Stage, held: Held) -> Reals:
    return held.units(stage.gap, max(stage.gap, 1))


def _outlook(
    training: Training, share: float, progress: Callable[[str, float], None] | None = None
) -> _Outlook:
    """From that `share` of the examples. The rest show how its scores are distributed."""
    sides = training.background, training.target
    places = [positions(each, training.seed + 1)[0] for each in sides]
    background, target = (
        each.only(np.sort(between(each, at, 0, share))) for each, at in zip(sides, places, strict=True)
    )
    stages = tuple(replace(training, background=background, target=target).stages(progress))
    if isinstance(stages[0].scorer, Untargeted):
        raise RxlearnError(
            f"{training.method} ignores the target's examples, so nothing can be planned for it"
        )
    sizes = [len(_units(each, each.background)) for each in stages]
    rows = len(stages[0].background.scores) / sizes[0]
    if share < 1:
        rest = [(each, between(each, at, share, 1)[:20_000]) for each, at in zip(sides, places, strict=True)]
        unseen = ([scores_of(each.scorer, *side).above(each.floor) for side in rest] for each in stages)
        stages = tuple(
            replace(each, background=own[0], target=own[1]) for each, own in zip(stages, unseen, strict=True)
        )
    if not all(len(_units(each, each.target)) for each in stages):
        raise RxlearnError(f"{target.name}: it is too short to plan with")
    return _Outlook(stages, sizes, rows, training.fraction)


def _cautious(points: Sequence[Point]) -> list[Point]:
    """None needs less than a later one. Fewer examples do better only by luck."""
    needs = (max(each.observations or math.inf for each in points[place:]) for place in range(len(points)))
    return [
        replace(each, observations=None if need == math.inf else int(need))
        for each, need in zip(points, needs, strict=True)
    ]


def plan_detection(
    background: Sources,
    target: Sources,
    sigma: float = 5.0,
    *,
    curve: bool = True,
    progress: Callable[[str, float], None] | None = None,
    **how: Any,
) -> TradeOff:
    """The trade-off between observations and examples. `how` is as for `fit_detector`.

    Without `curve`, it does not learn again from fewer examples.
    """
    if not 0 < sigma <= 100:
        raise RxlearnError(
            f"the significance to plan for must be above 0 and at most 100 sigma, not {sigma:g}"
        )
    training = prepare(background, target, **how)
    encoder, counts = training.encoder, (len(training.background), len(training.target))
    scale = encoder.features.window if isinstance(encoder, Recordings) else 1

    def point(outlook: _Outlook, share: float) -> Point:
        rows = outlook.rows_for(sigma)
        sizes = round(share * counts[0] * scale), round(min(share, 1) * counts[1] * scale)
        return Point(*sizes, None if rows is None else math.ceil(rows * scale), share <= 1)

    whole, points = _outlook(training, 1, progress), []
    for share in (each for each in _SHARES if curve and each * min(counts) / whole.rows >= _FEWEST_ROWS):
        if progress:
            progress("Learning from fewer examples", 0.5 + share / 2)
        with contextlib.suppress(RxlearnError):  # So short a series may be too little to calibrate on.
            points.append(point(_outlook(training, share), share))
    given = point(whole, 1)
    more = [
        point(replace(whole, sizes=[growth * each for each in whole.sizes]), growth) for growth in _GROWTHS
    ]
    middle = (given.observations or 1000 * whole.rows * scale) / (whole.rows * scale)
    units = np.unique(np.ceil(middle * 2.0 ** np.arange(-4, 4)).astype(int)).tolist()
    return TradeOff(
        training.name,
        sigma,
        training.fraction,
        "samples" if scale > 1 else "rows",
        given,
        (*_cautious([*points, given]), *_cautious(more)),
        {math.ceil(each * whole.rows * scale): whole.sigma(each) for each in units},
    )
