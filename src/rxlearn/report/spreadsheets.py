"""An evaluation's answers and its split, as CSV."""

import csv
import math
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from rxlearn.atomic import replacing
from rxlearn.classification.evaluation import NO_SPLIT, Evaluation
from rxlearn.errors import RxlearnError
from rxlearn.report.controls import spell_out_controls


def csv_path(path: str | os.PathLike[str]) -> Path:
    """The file that would be written. Call it before long work: it refuses a bad name."""
    path = Path(path)
    if path.is_dir() or path.suffix.lower() != ".csv":
        raise RxlearnError(f"{path}: give a file name that ends in .csv")
    return path


def _text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    name = spell_out_controls(name)
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name


def _write(path: str | os.PathLike[str], header: Sequence[str], rows: Iterable[Sequence[object]]) -> Path:
    path = csv_path(path)
    with (
        replacing(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)
    return path


def write_predictions(result: Evaluation, path: str | os.PathLike[str]) -> Path:
    """One line for each model and each example that was scored."""
    truth = result.truth

    def rows() -> Iterable[Sequence[object]]:
        for score in result.scores:
            model, names = _text(score.model), [_text(name) for name in score.classes]
            columns = truth.rows, truth.labels, truth.snr_db, score.predicted, score.confidence
            for row, label, snr_db, answer, confidence in zip(*columns, strict=True):
                level = "" if math.isnan(snr_db) else f"{snr_db:g}"
                yield model, row, names[label], level, names[answer], f"{confidence:.4f}"

    return _write(path, ["model", "row", "label", "snr_db", "predicted", "confidence"], rows())


def write_split(result: Evaluation, path: str | os.PathLike[str]) -> Path:
    """The part that each row of the training data is in. Rows in the gaps between parts are left out."""
    if result.split is None:
        raise RxlearnError(f"{result.data}: {NO_SPLIT}")
    rows = ((row, part) for part, members in vars(result.split).items() for row in members)
    return _write(path, ["row", "part"], rows)
