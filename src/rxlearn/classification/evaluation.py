"""`evaluate`: how well saved classifiers name labelled data that they were not trained on."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rxlearn.captures import ReadOptions
from rxlearn.classification import model as capture_model
from rxlearn.classification.exams import Exam, RecordingExam, WindowExam
from rxlearn.datasets import Dataset, Split
from rxlearn.dsp.arrays import Integers
from rxlearn.dsp.modulations import matching
from rxlearn.errors import RxlearnError
from rxlearn.parallel import ordered_map
from rxlearn.runtime import windows
from rxlearn.runtime.scoring import Score, Truth, score
from rxlearn.store import ModelCard, read_card

_Name = str | os.PathLike[str]
NO_SPLIT = "no model here was trained on it, so it has no split to save"


@dataclass(frozen=True)
class Evaluation:
    """Every model's `scores` on the same examples of `data`.

    Attributes:
        part: `"test"` if only the part that training held out was scored, and otherwise `"all"`.
        unit: What an example is: a `"window"`, or a `"stretch"` of a recording.
        left_out: The data's classes that some model does not have. They are not scored.
        split: The rows of each part, if a model was trained on this data.
    """

    data: str
    part: str
    unit: str
    left_out: tuple[str, ...]
    scores: tuple[Score, ...]
    truth: Truth = field(repr=False)
    split: Split | None = field(repr=False)

    @property
    def accuracy(self) -> float:
        """The first model's."""
        return self.scores[0].accuracy

    def to_dicts(self) -> list[dict[str, Any]]:
        """One for each model, as `evaluate --json` prints them."""
        shared = {
            "data": self.data,
            "part": self.part,
            "count": len(self.truth.rows),
            "left_out": self.left_out,
        }
        return [each.to_dict() | shared for each in self.scores]


def evaluate(
    models: _Name | Sequence[_Name],
    data: _Name | Dataset,
    *,
    everything: bool = False,
    require_split: bool = False,
    options: ReadOptions = ReadOptions(),
    progress: Callable[[str, float], None] | None = None,
) -> Evaluation:
    """Score one classifier, or several side by side. Classes are matched by name.

    On the data that a model was trained on, only the part that was held out is scored. Other data that
    overlap its training windows are refused.

    Args:
        models: Folders that `train` wrote, or `"shipped"`.
        data: Anything that `open_dataset` reads, or a `Dataset`.
        everything: Score every example, whether or not it was trained on.
        require_split: Refuse data that no model was trained on, before anything is scored.
        options: How to read recordings.
        progress: Called with what is being done and the share done.
    """
    names = [os.fspath(each) for each in ([models] if isinstance(models, str | os.PathLike) else models)]
    folders = [capture_model.locate(name) for name in names]
    cards = [read_card(folder) for folder in folders]
    exam = _exam(names, folders, cards, data, options)
    trained_on = [card.recipe.get("data", {}) for card in cards]
    shares = {each["test_share"] for each in trained_on if each.get("fingerprint") == exam.fingerprint}
    splits = [exam.split(share) for share in sorted(shares)]
    if require_split and not splits:
        raise RxlearnError(f"{exam.name}: {NO_SPLIT}")
    rows: Integers = np.arange(len(exam.labels))
    for split in () if everything else splits:
        rows = np.intersect1d(rows, split.test)
    if not len(rows):
        cause = "none of it was held out of training; give other data, or --all" if splits else "it is empty"
        raise RxlearnError(f"{exam.name}: {cause}")
    lookups = [matching(card.classes, exam.classes) for card in cards]
    known = [name for name in exam.classes if all(name in lookup.values() for lookup in lookups)]
    present = [exam.classes[label] for label in np.unique(exam.labels[rows])]
    if not set(known) & set(present):
        raise RxlearnError(
            f"{exam.name}: none of its classes ({_some(present)}) is one of "
            f"{'every' if len(names) > 1 else 'the'} model's ({_some(cards[0].classes)})"
        )
    rows = rows[np.isin(exam.labels[rows], [exam.classes.index(name) for name in known])]
    answers = []
    for place, (name, facts) in enumerate(zip(names, trained_on, strict=True)):
        unrelated = not everything and facts.get("fingerprint") != exam.fingerprint
        seen = set(facts.get("witnesses", "").split() if unrelated else ())
        answers.append(_answer(exam, place, name, rows, seen, progress))
    heard = np.all([predicted >= 0 for predicted, _, _ in answers], axis=0)
    if not heard.any():
        raise RxlearnError(f"{exam.name}: no signal was found in the recordings that were to be scored")
    truth = exam.truth(rows[heard])
    scores = []
    for name, card, lookup, (predicted, confidence, seconds) in zip(
        names, cards, lookups, answers, strict=True
    ):
        said = [lookup.get(each, each) for each in card.classes]
        others = [said[k] for k in np.unique(predicted[heard]) if said[k] not in truth.classes]
        classes = (*truth.classes, *others)
        index = np.array([classes.index(each) if each in classes else -1 for each in said])
        about = {"model": name, "method": card.architecture, "parameters": card.scores.get("parameters")}
        scores.append(
            score(
                truth,
                classes,
                index[predicted[heard]],
                confidence[heard],
                per_second=len(rows) / seconds,
                **about,
            )
        )
    part = "test" if splits and not everything else "all"
    left_out = tuple(name for name in present if name not in known)
    return Evaluation(
        exam.name, part, exam.unit, left_out, tuple(scores), truth, splits[0] if splits else None
    )


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:6]) + ", ..." * (len(names) > 6)


def _exam(
    names: list[str], folders: list[Path], cards: list[ModelCard], data: _Name | Dataset, options: ReadOptions
) -> Exam:
    for name, card in zip(names, cards, strict=True):
        if card.task not in (windows.TASK, capture_model.TASK):
            raise RxlearnError(f"{name}: not a classifier; give a folder that `rxlearn train` wrote")
        if card.task != cards[0].task:
            raise RxlearnError(
                f"{name}: a model of windows and one of whole signals cannot be scored together"
            )
    if not names:
        raise RxlearnError("name at least one model")
    kind = WindowExam if cards[0].task == windows.TASK else RecordingExam
    return kind(folders, data, options)


def _answer(
    exam: Exam,
    model: int,
    name: str,
    rows: Integers,
    seen: set[str],
    progress: Callable[[str, float], None] | None,
) -> tuple[Integers, Any, float]:
    """Each row's class, or -1 if it holds no signal; the confidence in it; and the seconds of work."""

    def work(piece: Integers) -> tuple[Integers, Any, float]:
        examples = exam.read(piece)
        if seen and seen.intersection(exam.digests(examples)):
            raise RxlearnError(
                f"{exam.name}: it holds some of the very samples that {name} was trained on; "
                "give other data, the unchanged training data, or --all"
            )
        started = time.thread_time()
        chances = exam.probabilities(model, examples)
        seconds = time.thread_time() - started
        return np.where(chances.any(axis=1), chances.argmax(axis=1), -1), chances.max(axis=1), seconds

    pieces, results = exam.pieces(rows), []
    for result in ordered_map(work, pieces):
        results.append(result)
        if progress:
            progress(f"Scoring {name}", len(results) / len(pieces))
    predicted, confidence, seconds = zip(*results, strict=True)
    return np.concatenate(predicted), np.concatenate(confidence), max(sum(seconds), 1e-6)
