"""The data and the budget of one run of a paper's experiment."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rxlearn.atomic import replacing
from rxlearn.datasets import Dataset, from_arrays, identity, open_dataset, synthesise
from rxlearn.dsp.arrays import Integers, Reals, Samples
from rxlearn.report.sheet import Sheet
from rxlearn.synthesis import load_recipe
from rxlearn.training.plan import Plan, Report

Result = tuple[Sheet, dict[str, Any]]
"""What an experiment gives: a page for people, and JSON for programs."""


@dataclass(frozen=True)
class Setting:
    """`data` is the user's copy of the paper's data set, if any; for detection, with its `target`."""

    folder: Path
    data: Path | None
    quick: bool
    epochs: float | None
    seed: int
    report: Report
    target: Path | None = None
    device: str = "auto"

    def plan(self, epochs: float, **others: Any) -> Plan:
        """Training for so many `epochs`, unless the user chose. The papers do not augment."""
        return Plan(epochs=self.epochs or epochs, augment=False, seed=self.seed, device=self.device, **others)

    def dataset(
        self,
        recipe: str,
        quick_windows: int,
        quick_snr_db: float = -math.inf,
        quick_length: int = 128,
        quick_levels: int = 1 << 30,
        **full: object,
    ) -> Dataset:
        """The user's data, or `recipe` with the keys `full`.

        A quick run has fewer and shorter windows, at up to `quick_levels` SNRs from `quick_snr_db` up.
        """

        def quick_snrs(snr_db: Reals) -> Reals:
            levels = np.unique(snr_db[snr_db >= min(quick_snr_db, snr_db.max(initial=-math.inf))])
            return levels[identity.spread(np.arange(len(levels)), quick_levels)]

        if self.data:
            dataset = open_dataset(self.data)
            if not self.quick:
                return dataset
            snr_db = np.nan_to_num(dataset.column("snr_db"))
            rows = identity.spread(np.flatnonzero(np.isin(snr_db, quick_snrs(snr_db))), quick_windows)
            return with_windows(
                dataset,
                rows,
                np.concatenate([each[:, :quick_length].copy() for each in dataset.batches(rows)]),
            )
        keys = dict(full)
        if self.quick:
            whole = load_recipe(recipe, **full)
            levels = quick_snrs(np.array(whole.snr_db, float)).tolist()
            per_cell = quick_windows // (len(levels) * len(whole.modulations))
            keys |= {"length": quick_length, "snr_db": levels, "per_cell": per_cell}
        path = (
            self.folder / "work" / f"{recipe}-{identity.combined([repr((keys, self.seed)).encode()])[:8]}.h5"
        )
        if path.exists():
            return open_dataset(path)
        return synthesise(recipe, path, seed=self.seed, progress=self.report, **keys)

    def place(self, dataset: Dataset, name: str) -> Path:
        """A folder for one network, shared by every experiment that trains it alike."""
        run = repr((identity.fingerprint(dataset), name, self.quick, self.epochs, self.seed))
        return self.folder / "work" / identity.combined([run.encode()])[:12] / name.replace(":", "-")

    def stage(self, name: str, number: int, count: int) -> Report:
        return lambda doing, done: self.report(
            f"{name} ({number + 1} of {count}): {doing}", (number + done) / count
        )


def with_windows(dataset: Dataset, rows: Integers, samples: Samples) -> Dataset:
    """Those `rows` of `dataset`, with `samples` in place of their own."""
    return from_arrays(
        samples,
        np.array(dataset.classes)[dataset.column("labels", rows)],
        dataset.column("snr_db", rows),
        recordings=dataset.column("streams", rows) if dataset.separate else None,
        times=dataset.times()[rows],
        name=dataset.path,
    )


def write_json(path: Path, value: object) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(value, indent=1) + "\n")


def remembered(path: Path, work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The result of `work`, which is done only if an earlier run has not left it in `path`."""
    if not path.exists():
        write_json(path, work())
    return dict(json.loads(path.read_text()))
