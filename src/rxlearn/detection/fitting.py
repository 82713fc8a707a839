"""`fit_detector` and `detect`: from examples of background and target to a test."""

import math
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rxlearn.captures import Capture, ReadOptions
from rxlearn.detection import binned, classifier, kernels, known
from rxlearn.detection.dependence import is_series
from rxlearn.detection.detector import Detector
from rxlearn.detection.inputs import (
    PRIOR_SHARE,
    Arrays,
    Encoder,
    Recordings,
    Source,
    encode,
    fit_encoder,
    joined,
    landmarks,
    open_source,
)
from rxlearn.detection.lesson import Lesson, Scorer
from rxlearn.detection.likeness import Likeness, are_fine, without_copies
from rxlearn.detection.results import Detection
from rxlearn.detection.rows import Keys, Rows
from rxlearn.detection.stages import Stage, fit_stages, given_stage
from rxlearn.detection.storage import TASK
from rxlearn.dsp.arrays import Reals
from rxlearn.errors import RxlearnError
from rxlearn.parallel import once
from rxlearn.store.checkpoints import Checkpoints
from rxlearn.store.folder import check_replaceable

METHODS: dict[str, Callable[[Lesson], Scorer]] = {
    "default": classifier.fit_default,
    "matched-filter": known.fit_matched_filter,
    "neyman-pearson": known.fit_neyman_pearson,
    "glrt": known.fit_glrt,
    "l2": binned.fit_l2,
    "estimate": binned.fit_estimate,
    "two-sample": binned.fit_two_sample,
    "goodness-of-fit": binned.fit_goodness_of_fit,
    "mmd-o": kernels.fit_mmd_o,
    "mmd-g": kernels.fit_mmd_g,
    "mmd-m": kernels.fit_mmd_m,
    "ume": kernels.fit_ume,
    "scheffe": classifier.fit_scheffe,
    "logit": classifier.fit_logit,
}
_UNTARGETED, _GAUSSIAN = ("two-sample", "goodness-of-fit"), ("matched-filter", "neyman-pearson", "glrt")
_WIDEST_GAUSSIAN = 4096
Sources = Source | Sequence[str | os.PathLike[str] | Capture]


@dataclass(frozen=True, eq=False)
class Training:
    """Examples as rows, and the way to learn from them."""

    encoder: Encoder
    background: Rows
    target: Rows
    method: str | known.RowScore
    fraction: float
    staged: bool
    seed: int
    device: str
    ordered: bool | None
    fine: bool
    known: Keys
    notes: tuple[str, ...]
    folder: Path | None = None

    @property
    def name(self) -> str:
        return self.method if isinstance(self.method, str) else "custom"

    @property
    def checkpoints(self) -> Checkpoints:
        keys = [int(each.keys.sum()) for each in (self.background, self.target)]
        return Checkpoints(self.folder, self.name, self.seed, keys)

    def stages(self, progress: Callable[[str, float], None] | None = None) -> Iterator[Stage]:
        method, arrays = self.method, self.encoder if isinstance(self.encoder, Arrays) else None
        if not isinstance(method, str):
            yield given_stage(
                lambda rows: method(arrays.restore(rows) if arrays else rows), self.background, self.target
            )
            return

        def learn(background: Reals, target: Reals, stage: int, stages: int) -> Scorer:
            lesson = Lesson(
                background,
                target,
                self.fraction,
                arrays.image if arrays else None,
                self.seed,
                self.device,
                self.checkpoints,
                lambda done: progress("Learning the score", (stage + done) / stages) if progress else None,
            )
            lesson.progress(0)
            return METHODS[method](lesson)

        yield from fit_stages(learn, self.background, self.target, self.staged, self.seed)

    def detector(self, progress: Callable[[str, float], None] | None = None) -> Detector:
        stages = tuple(self.stages(progress))
        counts = np.unique(self.known, return_counts=True)[1]
        recorded = isinstance(self.encoder, Recordings)
        # Good and Turing's estimate, with room for a repeat or two that chance has not yet shown.
        repeats = (counts[counts > 1].sum() + 2 * (not self.fine and not recorded)) / max(counts.sum(), 1)
        return Detector(
            method=self.name,
            fraction=self.fraction,
            seed=self.seed,
            encoder=self.encoder,
            stages=stages,
            likeness=Likeness.fit(self.background, self.target, stages[0].gap),
            ordered=self.ordered,
            fine=self.fine,
            known=np.unique(self.known),
            repeats=float(repeats),
            notes=self.notes,
        )


def prepare(
    background: Sources,
    target: Sources,
    *,
    method: str | known.RowScore = "default",
    fraction: float | None = None,
    drop: Collection[str] = (),
    trust: Collection[str] = (),
    group: str | None = None,
    series: bool | None = None,
    recording: bool = False,
    staged: bool | None = None,
    options: ReadOptions = ReadOptions(),
    seed: int = 0,
    device: str = "auto",
) -> Training:
    """Read and check the examples.

    Args:
        background: A table, an array of rows or a recording, as a path or an array; or a list of paths.
        target: The same for the target. A recording of it should hold the background too.
        method: One of `METHODS`, or a function that scores rows, such as `known.matched_filter` makes.
        fraction: The share of target to be most sensitive to: by default 0.1, or 0.5 in recordings. 1 asks
            the pure question.
        drop: Columns to leave out.
        trust: Columns to keep although they look like labels.
        group: A column that is equal for rows that depend on each other.
        series: Whether rows follow each other in time. By default, if neighbours are seen to agree.
        recording: Read real arrays as signals, not as rows.
        staged: Whether most rows both train and calibrate. By default only `default` pays the time for that.
        options: How to read recordings.
        seed: Decides the splits and the first weights.
        device: Where the deep kernels train.
    """
    if isinstance(method, str) and method not in METHODS:
        raise RxlearnError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    if fraction is not None and not 0 < fraction <= 1:
        raise RxlearnError(f"--fraction must be above 0 and at most 1, not {fraction:g}")
    if not 0 <= seed < 1 << 63:
        raise RxlearnError(f"--seed must be 0 or more, and below 2^63, not {seed}")
    if series and group:
        raise RxlearnError("give --series or --group, not both")
    opened = [
        [open_source(each, options, recording) for each in _listed(side)] for side in (background, target)
    ]
    drop, trust = ([each] if isinstance(each, str) else each for each in (drop, trust))
    encoder, notes = fit_encoder(
        *opened, drop=drop, trust=trust, group=group, raw=callable(method), seed=seed
    )
    parts = [[encode(encoder, each) for each in side] for side in opened]
    captures = [each for each in opened[0] if isinstance(each, Capture)]
    if series is None and not captures and not group and any(is_series(each.values) for each in parts[0]):
        series = True
        notes.append(
            "neighbouring rows agree, so they are taken as a series in time; --independent overrules that"
        )
    ordered = bool(captures) or (False if group else series)
    ours, theirs = (joined([each.as_series() if ordered else each for each in side]) for side in parts)
    if method in _GAUSSIAN and ours.values.shape[1] > _WIDEST_GAUSSIAN:
        raise RxlearnError(f"{method} takes rows of at most {_WIDEST_GAUSSIAN:,} values")
    if fine := not captures and are_fine(ours.values):
        ours, theirs = without_copies(ours), without_copies(theirs)
    if captures:  # The prior fits what it has heard too well for that to stand for new background.
        ours = ours.only(np.arange(math.ceil(PRIOR_SHARE * len(ours)), len(ours)))
    return Training(
        encoder=encoder,
        # As one series, so that later files calibrate what earlier ones taught, as a new one will be tested.
        background=ours.as_series() if ordered else ours,
        target=theirs,
        method=method,
        fraction=fraction or (0.5 if captures else 0.1),
        staged=(method == "default" if staged is None else staged) and method not in _UNTARGETED,
        seed=seed,
        device=device,
        ordered=ordered,
        fine=fine,
        known=np.concatenate([landmarks(each) for each in captures]) if captures else ours.keys,
        notes=(*notes, *ours.notes, *theirs.notes),
    )


def _listed(sources: Any) -> list[Source]:
    several = isinstance(sources, list | tuple) and all(
        isinstance(each, str | os.PathLike | Capture) for each in sources
    )
    if several and not sources:
        raise RxlearnError("give examples of both the background and the target")
    return list(sources) if several else [sources]


def fit_detector(
    background: Sources,
    target: Sources,
    *,
    output: str | os.PathLike[str] | None = None,
    progress: Callable[[str, float], None] | None = None,
    **how: Any,
) -> Detector:
    """Learn a detector from examples. `how` takes the keywords of `rxlearn.detection.fitting.prepare`.

    It is saved in the folder `output`, if there is one. The same call then resumes a deep kernel's training.
    """
    if output is None:
        return prepare(background, target, **how).detector(progress)
    check_replaceable(Path(output), [TASK])
    training = replace(prepare(background, target, **how), folder=Path(output))
    detector = training.detector(progress)
    once(lambda: detector.save(output))
    training.checkpoints.clear()
    return detector


def detect(observed: Source, background: Sources, target: Sources, **how: Any) -> Detection:
    """Test `observed` for the target. To test many, call `fit_detector` once and then its `test`."""
    return fit_detector(background, target, **how).test(observed, how.get("options", ReadOptions()))
