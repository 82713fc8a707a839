"""A fitted detector: scores that are frozen, and what calibrates them."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rxlearn.captures import Capture, ReadOptions
from rxlearn.detection import evidence
from rxlearn.detection.binned import Untargeted
from rxlearn.detection.columns import Columns
from rxlearn.detection.dependence import wanders
from rxlearn.detection.evidence import Scores
from rxlearn.detection.inputs import Encoder, Recordings, Source, encode, open_source, runs_in
from rxlearn.detection.likeness import Likeness, check_new_rows, check_new_samples, without_copies
from rxlearn.detection.results import Detection
from rxlearn.detection.rows import Keys, Rows
from rxlearn.detection.stages import Held, Stage, between, positions, scores_of, shares_of
from rxlearn.detection.tails import sigma_of
from rxlearn.dsp.arrays import Reals
from rxlearn.errors import RxlearnError


@dataclass(frozen=True, eq=False)
class Detector:
    """Make one with `fit_detector` or `load_detector`.

    Attributes:
        fraction: The share of target that its score is tuned to. Any share is tested validly.
        ordered: Whether rows are a series in time; None if that was not seen, and not ruled out either.
        fine: Whether two equal rows can only be copies.
        known: Keys of the background, and `repeats` the chance that new data hold one.
    """

    method: str
    fraction: float
    seed: int
    encoder: Encoder
    stages: tuple[Stage, ...]
    likeness: Likeness
    ordered: bool | None
    fine: bool
    known: Keys
    repeats: float
    notes: tuple[str, ...]

    def test(self, observed: Source, options: ReadOptions = ReadOptions()) -> Detection:
        """Test a file or an array of the kind that it was fitted on."""
        opened = open_source(observed, options, isinstance(self.encoder, Recordings))
        rows = encode(self.encoder, opened)
        if isinstance(opened, Capture):
            check_new_samples(rows.name, runs_in(opened), self.known, self.repeats)
        else:
            check_new_rows(rows, self.known, self.repeats)
        rows = without_copies(rows) if self.fine else rows
        if self.ordered:
            rows = rows.as_series()
        elif self.ordered is None and wanders(rows.values):
            raise RxlearnError(
                f"{rows.name}: its neighbouring rows agree, and the background's do not; give the background "
                "in the order of time too, or fit with --group or --independent"
            )
        stages = self.scores(rows)
        share, low, high = evidence.fraction(stages)
        units = sum(len(each.observed) for each in stages)
        odd = self.likeness.odd_column(rows.values, units, low, high)
        floor = evidence.log_p_floor(stages)
        notes = [*rows.notes]
        if odd is not None:
            notes.append(f"it is like neither set of examples{self._where(odd)}")
            low, high = 0.0, 1.0
        if self.stages[0].floor is not None:
            notes.append(
                "the background drifts, so only what is nearly as clear as the target's examples counts"
            )
        if sigma_of(floor) < 5:
            notes.append(f"so few independent observations can show at most {sigma_of(floor):.1f} sigma")
        return Detection(
            file=rows.name,
            method=self.method,
            log_p=max(
                evidence.log_p_value(stages, np.random.default_rng([self.seed, int(rows.keys.sum())])), floor
            ),
            fraction=share,
            fraction_interval=(low, high),
            nearer="target" if share > self.fraction / 2 else "background",
            log_p_target=evidence.log_p_target(stages),
            log_p_floor=floor,
            tail=self._tail(stages),
            rows=len(rows),
            units=units,
            calibration_units=sum(len(each.background) for each in stages),
            resembles_neither=odd is not None,
            notes=tuple(notes),
            scores=stages[-1],
        )

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write a model folder, which holds JSON and arrays and no code."""
        from rxlearn.detection.storage import write_detector

        return write_detector(self, Path(folder))

    def scores(self, rows: Rows) -> list[Scores]:
        """The units of each stage that takes any of `rows`."""
        at, count = positions(rows, self.seed)
        if isinstance(scorer := self.stages[0].scorer, Untargeted):
            return [self._untargeted(scorer, rows, at)]
        sizes = np.array([len(each.background.units()) for each in self.stages], float)
        edges = np.r_[0, np.cumsum(shares_of(sizes, count))] / count
        return [
            _units(stage, scores_of(stage.scorer, rows, between(rows, at, low, high)))
            for stage, low, high in zip(self.stages, edges, edges[1:], strict=False)
            if high > low
        ]

    def _untargeted(self, scorer: Untargeted, rows: Rows, at: Reals) -> Scores:
        stage = self.stages[0]
        first, second = between(rows, at, 0, 0.5), between(rows, at, 0.5, 1)[stage.gap :]
        if not len(first) or not len(second):
            raise RxlearnError(
                f"{rows.name}: {self.method} needs two independent halves, and it is too short for that"
            )
        return _units(
            stage, scores_of(scorer, rows, second), scorer.witness(scores_of(scorer, rows, first).scores)
        )

    def _tail(self, stages: list[Scores]) -> str:
        gap, grouped = self.stages[0].gap, self.stages[0].background.groups is not None
        plain = "windows" if isinstance(self.encoder, Recordings) else "rows"
        unit = "groups" if grouped else f"blocks of {plain}, {gap} apart" if gap else plain
        return f"exact permutation of {unit}" + f", in {len(stages)} stages" * (len(stages) > 1)

    def _where(self, feature: int) -> str:
        if not isinstance(self.encoder, Columns):
            return ": it may hold the target at another level, or something else"
        names = [name for name in self.encoder.names for _ in self.encoder.words.get(name, " ")]
        return f", most of all in the column {names[feature]!r}"


def _units(stage: Stage, observed: Held, table: Reals | None = None) -> Scores:
    # Blocks are no longer than the observations, so that theirs and the background's are alike.
    block = min(max(stage.gap, 1), len(observed.scores))
    return Scores(
        *(
            each.units(stage.gap, block, table)
            for each in (stage.background, stage.target, observed.above(stage.floor))
        )
    )
