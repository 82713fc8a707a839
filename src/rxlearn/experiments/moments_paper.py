"""Table 1 and Figure 3 of Harper, Thornton and Larson, "Learnable Statistical Moments Pooling"."""

import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from rxlearn.datasets import Split, split_dataset
from rxlearn.datasets.identity import spread
from rxlearn.experiments.setting import Result, Setting, remembered, write_json
from rxlearn.networks.moments import MomentPooling
from rxlearn.networks.moments_network import MomentsNetwork
from rxlearn.report.sheet import Curves, Series, Sheet, Table
from rxlearn.runtime.windows import network_input
from rxlearn.store.checkpoints import Checkpoints
from rxlearn.training import classifier
from rxlearn.training.examples import Examples
from rxlearn.training.plan import Plan, Report

# Each row's moments, and the paper's accuracy and peak accuracy on RadioML 2018.01A.
TABLE_1 = {
    "raw": {"mean": (62.93, 97.45), "raw": (63.15, 97.82), "raw:per-channel": (62.94, 97.65)},
    "central": {
        "mean,variance": (63.54, 98.80),
        "raw,central": (63.67, 98.77),
        "raw,central:per-channel": (63.49, 98.67),
        "raw,variance": (63.68, 98.75),
        "raw,variance:per-channel": (63.51, 98.62),
    },
    "standardised": {
        "mean,variance,skewness": (62.96, 98.84),
        "mean,variance,skewness,kurtosis": (63.30, 98.79),
        "raw,central,standardised": (63.35, 98.72),
        "raw,central,standardised:per-channel": (62.76, 97.68),
        "raw,variance,skewness,kurtosis": (63.00, 98.65),
        "raw,variance,skewness,kurtosis:per-channel": (62.93, 98.60),
    },
}
PUBLISHED = {moments: figures for group in TABLE_1.values() for moments, figures in group.items()}
STATISTICS = ("mean", "variance", "skewness", "kurtosis")
_TEST_SHARE, _WATCHED, _QUICK_WATCHED, _QUICK_TESTED = 0.6, 1000, 200, 3000


def _runs(setting: Setting) -> tuple[dict[str, dict[str, Any]], list[str]]:
    dataset = setting.dataset("radioml2018", 20_000, quick_snr_db=10)
    split = split_dataset(dataset, _TEST_SHARE)
    plan = setting.plan(100, learning_rate=1e-4)
    if setting.quick:
        plan = setting.plan(1, batch=32, learning_rate=1e-3)
        split = Split(
            split.training, spread(split.validation, _QUICK_WATCHED), spread(split.test, _QUICK_TESTED)
        )
    examples, runs = Examples(dataset, split.training), {}
    for number, moments in enumerate(PUBLISHED):
        folder = setting.place(dataset, f"moments:{moments}")
        report = setting.stage(moments, number, len(PUBLISHED))
        runs[moments] = remembered(
            folder / "run.json", partial(_run, moments, examples, split, plan, folder, report)
        )
    sizes = (
        f"{len(split.training):,} training and {len(split.test):,} test windows of {dataset.length} samples"
    )
    return runs, [sizes, f"{plan.epochs:g} epoch{'s' * (plan.epochs != 1)}"]


def _run(
    moments: str, examples: Examples, split: Split, plan: Plan, folder: Path, report: Report
) -> dict[str, Any]:
    dataset = examples.dataset
    network, method = classifier.build(f"moments:{moments}", examples, plan.seed, None)
    layers = network.layers
    assert isinstance(layers, MomentsNetwork)
    # Only recorded: these rows choose nothing.
    rows = spread(split.test, min(_WATCHED, len(split.validation)))
    history_file, summary = folder / "history.json", MomentPooling(",".join(STATISTICS))
    history = remembered(history_file, dict)
    started = time.monotonic() - history.get("seconds", [0])[-1]

    def watch(_: nn.Module) -> None:
        pooled, answers = [], []
        for windows in dataset.batches(rows):
            values = layers.stages(torch.from_numpy(network_input(windows)).to(next(layers.parameters())))
            pooled.append(summary(values).unflatten(1, (len(STATISTICS), -1)).mean(dim=2))
            answers.append(layers.head(layers.pool(values)).argmax(dim=1))
        now = dict(zip(STATISTICS, torch.cat(pooled).mean(dim=0).tolist(), strict=True))
        accuracy = float(np.mean(torch.cat(answers).numpy(force=True) == examples.labels[rows]))
        for name, value in (now | {"accuracy": accuracy, "seconds": time.monotonic() - started}).items():
            history.setdefault(name, []).append(value)
        write_json(history_file, history)

    checkpoints = Checkpoints(folder, plan.identity)
    fitted = classifier.fit_classifier(
        network,
        method,
        examples,
        split.validation,
        plan,
        checkpoint=checkpoints.file(),
        report=report,
        watch=watch,
    )
    network.to(fitted.result.device)
    right = classifier.logits_of(network, examples, split.test).argmax(axis=1) == examples.labels[split.test]
    snr_db = np.nan_to_num(dataset.column("snr_db", split.test))
    checkpoints.clear()
    return {
        "accuracy": float(right.mean()),
        "peak_accuracy": max(float(right[snr_db == level].mean()) for level in np.unique(snr_db)),
        "parameters": classifier.parameter_count(network),
        "orders": [round(order.mean().item(), 3) for order in layers.pool.orders()],
        "history": history,
    }


def table_1(setting: Setting) -> Result:
    runs, facts = _runs(setting)
    rows = [
        [
            moments,
            *(f"{100 * run[name]:.2f}" for name in ("accuracy", "peak_accuracy")),
            f"{run['parameters']:,}",
            " ".join(f"{order:.2f}" for order in run["orders"]),
            "{:.2f} / {:.2f}".format(*PUBLISHED[moments]),
        ]
        for moments, run in runs.items()
    ]
    table = Table("Table 1", ["Moments", "Accuracy %", "Peak %", "Parameters", "Orders", "Paper"], rows)
    notes = ["each row is one run, and seeds differ by more than the paper's rows do"]
    results = {moments: {k: v for k, v in run.items() if k != "history"} for moments, run in runs.items()}
    return Sheet("Moments pooling, Table 1", facts[0], facts[1:], notes, [table]), results


def figure_3(setting: Setting) -> Result:
    runs, facts = _runs(setting)
    histories = {moments: run["history"] for moments, run in runs.items()}
    curves = [
        Curves(
            f"{group.capitalize()} moments: {name} {'before pooling' if name in STATISTICS else 'on test'}",
            "training time in s",
            [Series(moments, histories[moments]["seconds"], histories[moments][name]) for moments in members],
        )
        for group, members in TABLE_1.items()
        for name in ("accuracy", *STATISTICS[::-1])
    ]
    rows = [
        [moments, *(f"{history[name][0]:.3g} > {history[name][-1]:.3g}" for name in STATISTICS)]
        for moments, history in histories.items()
    ]
    table = Table("Activations, first and last reading", ["Moments", *STATISTICS], rows)
    return Sheet("Moments pooling, Figure 3", facts[0], facts[1:], tables=[table], curves=curves), histories
