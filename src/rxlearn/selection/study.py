"""The data that samples are chosen on, and the networks trained on them along the way."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special

from rxlearn.datasets import Dataset, split_dataset
from rxlearn.datasets.identity import fingerprint, spread
from rxlearn.datasets.splits import split_rows
from rxlearn.dsp.arrays import Integers, Mask, Reals
from rxlearn.dsp.modulations import matching
from rxlearn.errors import RxlearnError
from rxlearn.runtime.ranker import Ranker, Stage
from rxlearn.runtime.windows import Feed, WindowClassifier
from rxlearn.selection.ablation import Ablation
from rxlearn.store import SamplePlan
from rxlearn.store.checkpoints import Checkpoints
from rxlearn.store.sample_plan import MOST_LEVELS
from rxlearn.training.examples import Examples
from rxlearn.training.plan import Plan, Report

TRIAL_STEPS, _RANKER_STEPS, _SLIDES = 600, 1500, 4
_SAMPLED = 1 << 21  # samples that a filter method, or a mean, is worked out from
AnyRanker = str | os.PathLike[str] | Ranker | Callable[[Any], Any]


@dataclass(frozen=True)
class Scope:
    """The rows of one SNR, or with `snr_db` None of all. Networks learn from `training` only."""

    snr_db: float | None
    training: Integers
    tuning: Integers

    def __str__(self) -> str:
        return "" if self.snr_db is None else f" at {self.snr_db:g} dB"


def losses(logits: Reals, labels: Integers) -> Reals:
    """The cross-entropy of each example, for `logits` (..., examples, classes)."""
    return np.asarray(-special.log_softmax(logits, axis=-1)[..., np.arange(len(labels)), labels])


@dataclass(frozen=True)
class Trial:
    """A network that was trained under a plan."""

    examples: Examples
    network: Stage

    def logits(self, rows: Integers) -> Reals:
        pieces = self.examples.dataset.pieces(rows, 1 << 18)
        return np.concatenate([self.network(self.examples.inputs(each)) for each in pieces])

    def right(self, rows: Integers) -> Mask:
        return np.asarray(self.logits(rows).argmax(axis=1) == self.examples.labels[rows])

    def losses(self, rows: Integers) -> Reals:
        """For each row. Where the pattern may slide, the mean of several places is steadier."""
        examples, plan = self.examples, self.examples.feed.plan
        assert plan is not None and plan.indices is not None
        windows = examples.dataset.column("samples", rows)
        times, room = plan.times(windows), np.arange(-plan.indices[0], plan.length - plan.indices[-1])
        shifts = spread(room, _SLIDES).tolist() if examples.stationary else [0]
        logits = np.array([self.network(examples.feed.at(windows, times, shift)) for shift in shifts])
        return np.asarray(losses(logits, examples.labels[rows]).mean(axis=0))


class Study:
    """`dataset` split as `train` splits it, with part of the training rows set aside to compare patterns.

    So neither the `validation` rows, which score the result, nor the `test` rows have a say in it. Networks
    keep checkpoints beside the file `output`, if there is one.
    """

    def __init__(
        self, dataset: Dataset, test_share: float, training: Plan, report: Report, output: Path | None = None
    ) -> None:
        split = split_dataset(dataset, test_share)
        labels, streams = dataset.column("labels"), dataset.column("streams")
        order = np.lexsort((dataset.times(), streams, labels))
        inner = split_rows(labels, streams, order[np.isin(order, split.training)], dataset.separate, 0)
        self.examples = Examples(dataset, inner.training, subsampled=True)
        if not len(inner.validation) or not len(split.validation):
            raise RxlearnError(
                f"{dataset.path}: {len(dataset)} windows are too few to hold any out; add more"
            )
        self.dataset, self.test_share, self.training, self.report = dataset, test_share, training, report
        self.whole = Scope(None, inner.training, inner.validation)
        self.validation = split.validation
        self.test = split.test
        self.checkpoints = Checkpoints(output and output.parent, output and output.name)
        self._trials: dict[object, Trial] = {}
        self._rankers: dict[str, Ranker] = {}

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.dataset)

    @cached_property
    def obstacle(self) -> str | None:
        """Why there can be no plan for each SNR."""
        snr_db, labels = self.examples.snr_db, self.examples.labels
        if not np.isfinite(snr_db).all() or len(levels := np.unique(snr_db)) > MOST_LEVELS:
            return f"a plan for each SNR needs an SNR label on every window, and at most {MOST_LEVELS} labels"
        for level in levels:
            own = self.whole.training[snr_db[self.whole.training] == level]
            if len(absent := np.setdiff1d(labels, labels[own])):
                name = self.examples.classes[absent[0]]
                return (
                    f"{name!r} has no windows at {level:g} dB, so a plan for each SNR would give classes away"
                )
            if level not in snr_db[self.whole.tuning]:
                return f"there are too few windows at {level:g} dB for a plan of their own"
        return None

    def levels(self) -> list[Scope]:
        """A scope for each SNR, from the lowest."""
        if self.obstacle:
            raise RxlearnError(f"{self.dataset.path}: {self.obstacle}")
        snr_db, parts = self.examples.snr_db, (self.whole.training, self.whole.tuning)
        return [
            Scope(float(f"{level:g}"), *(rows[snr_db[rows] == level] for rows in parts))
            for level in np.unique(snr_db)
        ]

    def sample(self, scope: Scope) -> Integers:
        """As many of its training rows as fit in memory with ease."""
        return spread(scope.training, _SAMPLED // self.dataset.length)

    def checkpoint(self, *network: object) -> Path | None:
        return self.checkpoints.file(
            self.fingerprint, float(self.test_share), self.training.identity, *network
        )

    def stage(self, doing: str) -> Report:
        return lambda _, done: self.report(doing, done)

    def trial(
        self, plan: SamplePlan | None, scope: Scope, method: str = "default", steps: int = TRIAL_STEPS
    ) -> Trial:
        """`method` after a short training under `plan`, or on whole windows. Each is trained only once."""
        from rxlearn.training.rankers import train_briefly

        key = (plan and (plan.indices, plan.levels, plan.rule, plan.keep), scope.snr_db, method, steps)
        if key not in self._trials:
            examples = self.examples.under(Feed.for_method(method, plan), scope.training)
            report = self.stage(f"Trying {examples.length} samples{scope}, network {len(self._trials) + 1}")
            network = train_briefly(
                method, examples, scope.tuning, self.training, steps, report, self.checkpoint(key)
            )
            self._trials[key] = Trial(examples, network)
        return self._trials[key]

    def ablation(self, ranker: AnyRanker, scope: Scope, windows: int) -> Ablation:
        """`ranker` on that many of the scope's tuning rows."""
        rows, mean = spread(scope.tuning, windows), self.examples.inputs(self.sample(self.whole)).mean(axis=0)
        return Ablation(self.ranker(ranker), self.examples.inputs(rows), self.examples.labels[rows], mean)

    def ranker(self, given: AnyRanker) -> Ranker:
        """A model folder; a method to train now; or a torch module or a function of (n, 2, length)."""
        if isinstance(given, Ranker):
            return given
        if callable(given) and not hasattr(given, "named_modules"):
            return Ranker(given)
        if not callable(given) and (Path(given, "model.json").exists() or not is_name(given)):
            return self._saved(given)
        from rxlearn.training import rankers

        if not isinstance(given, str):
            return Ranker(rankers.as_function(given, self.training.device))  # type: ignore[arg-type]
        if given not in self._rankers:
            report = self.stage(f"Training the {given} ranker")
            self._rankers[given] = rankers.train_ranker(
                given,
                self.examples,
                self.whole.tuning,
                self.training,
                _RANKER_STEPS,
                report,
                self.checkpoint(given),
            )
        return self._rankers[given]

    def _saved(self, folder: str | os.PathLike[str]) -> Ranker:
        model = WindowClassifier(Path(folder))
        if model.plan or model.length != self.dataset.length:
            raise RxlearnError(f"{folder}: a ranker must take all {self.dataset.length} samples of a window")
        found = matching(self.examples.classes, model.classes)
        if lacking := [name for name in self.examples.classes if name not in found]:
            raise RxlearnError(
                f"{folder}: a ranker must know every class of the data, such as {lacking[0]!r}"
            )
        columns = [model.classes.index(found[name]) for name in self.examples.classes]
        return Ranker(lambda iq: model.run(iq)[:, columns])


def is_name(ranker: object) -> bool:
    """Whether `ranker` reads as a method's name and not as a path."""
    return isinstance(ranker, str) and Path(ranker).name == ranker
