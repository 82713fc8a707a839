"""`reproduce`: one table or figure of a paper."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rxlearn.atomic import replacing
from rxlearn.errors import RxlearnError
from rxlearn.experiments import (
    detection_talk,
    moments_paper,
    separation_talk,
    subsampling_figures,
    subsampling_paper,
    subsampling_remarks,
)
from rxlearn.experiments.setting import Setting, write_json
from rxlearn.report import write_report
from rxlearn.report.sheet import Sheet
from rxlearn.training.hardware import choose_device
from rxlearn.training.plan import Plan, Report

EXPERIMENTS = {
    "moments-table1": moments_paper.table_1,
    "moments-figure3": moments_paper.figure_3,
    "subsampling-table1": subsampling_figures.table_1,
    "subsampling-table2": subsampling_paper.table_2,
    "subsampling-figure7": subsampling_figures.figure_7,
    "subsampling-figure8": subsampling_figures.figure_8,
    "subsampling-figure9": subsampling_paper.figure_9,
    "subsampling-figure10": subsampling_paper.figure_10,
    "subsampling-figure11": subsampling_figures.figure_11,
    "subsampling-figure12": subsampling_figures.figure_12,
    "subsampling-figure13": subsampling_figures.figure_13,
    "subsampling-figure14": subsampling_remarks.figure_14,
    "subsampling-figure15": subsampling_figures.figure_15,
    "subsampling-lstm": subsampling_remarks.lstm_ranker,
    "subsampling-retraining": subsampling_remarks.retraining,
    "subsampling-overtraining": subsampling_remarks.overtraining,
    "subsampling-leak": subsampling_remarks.leak,
    "detection-trade-off": detection_talk.trade_off,
    "detection-significance": detection_talk.significance,
    "detection-images": detection_talk.images,
    "separation-curves": separation_talk.curves,
    "separation-samples": separation_talk.diffusion_samples,
    "separation-alpha-rgs": separation_talk.alpha_rgs,
}


@dataclass(frozen=True)
class Outcome:
    """A result for people and for programs, and the page and JSON file that hold them."""

    sheet: Sheet
    record: dict[str, Any]
    files: tuple[Path, Path]


def reproduce(
    experiment: str,
    folder: str | os.PathLike[str],
    *,
    data: str | os.PathLike[str] | None = None,
    target: str | os.PathLike[str] | None = None,
    quick: bool = False,
    epochs: float | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: Report | None = None,
) -> Outcome:
    """Run one of `EXPERIMENTS` on `data`, or on the built-in recipe. `folder/work` is kept for reuse."""
    if experiment not in EXPERIMENTS:
        raise RxlearnError(f"unknown experiment {experiment!r}; choose from {', '.join(EXPERIMENTS)}")
    Plan(epochs=epochs, seed=seed)  # Refuses bad ones before any data are made.
    choose_device(device)
    classifying = experiment.startswith(("moments", "subsampling"))
    if (target and not experiment.startswith("detection")) or (epochs and not classifying):
        raise RxlearnError("--target is for the detection experiments, and --epochs for the classifiers'")
    folder, data, report = Path(folder), None if data is None else Path(data), progress or (lambda *_: None)
    setting = Setting(
        folder, data, quick, epochs, seed, report, None if target is None else Path(target), device
    )
    sheet, results = EXPERIMENTS[experiment](setting)
    notes = [
        "scaled down, to few examples and little training; it says little of the paper's figures"
    ] * quick
    if not data and classifying:
        notes.append("simulated data, with true SNRs; give --data for figures to set beside the paper's")
    sheet = replace(sheet, facts=[*sheet.facts, *([data.name] if data else [])], notes=[*notes, *sheet.notes])
    record = {
        "experiment": experiment,
        "data": data and str(data),
        "scaled_down": quick,
        "seed": seed,
        "results": results,
    }
    page, numbers = (folder / (experiment + "-quick" * quick + ending) for ending in (".html", ".json"))
    # Both are written before either is replaced, so a full disk cannot leave them from different runs.
    with replacing(numbers) as scratch:
        write_json(scratch, record)
        write_report(sheet, page)
    return Outcome(sheet, record, (page, numbers))
