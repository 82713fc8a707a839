"""What Ramjee et al. say in passing about rankers, their Figure 14, and the leak in their code."""

import copy
import time
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rxlearn.datasets.identity import spread
from rxlearn.dsp.arrays import Integers
from rxlearn.experiments.plan_bench import Bench, Scores, curves, measure, table, tested
from rxlearn.experiments.setting import Result, Setting, with_windows
from rxlearn.report.sheet import Sheet, Table
from rxlearn.selection import patterns
from rxlearn.selection.methods import Options, choose
from rxlearn.selection.study import Study, Trial
from rxlearn.store import SamplePlan
from rxlearn.training import classifier
from rxlearn.training.hardware import seeded
from rxlearn.training.loop import TrainingSettings, fit
from rxlearn.training.rankers import as_function, train_ranker

TOY_EPOCHS, _TOY_POINTS, _TOY_BATCHES = (10, 100, 1000), 250, 5


def lstm_ranker(setting: Setting) -> Result:
    bench = Bench(setting)
    plans = {name: bench.plan("subsampler-net", 4, False, (name,)) for name in ("lstm", "resnet")}
    rankers = {name: bench.scores(plan) for name, plan in plans.items()}
    rankers["none: uniform"] = bench.scores(bench.plan("uniform", 4))
    classifiers = {
        f"{name}, {cut}": bench.scores(plan, name)
        for name, own in plans.items()
        for cut, plan in (
            ("all", None),
            ("1/4 uniform", bench.plan("uniform", 4)),
            ("1/4 by its ranking", own),
        )
    }
    tables = [
        table("ResNet on a ranker's 1/4", "Ranker", rankers),
        table("As classifiers", "Samples", classifiers),
    ]
    sheet = Sheet("Subsampling, the LSTM", "As a ranker, and under subsampling", bench.facts, tables=tables)
    return sheet, {"rankers": rankers, "classifiers": classifiers}


class _Blanked(nn.Module):
    mask: Tensor

    def __init__(self, layers: nn.Module, length: int, removed: list[int]) -> None:
        super().__init__()
        self.layers = copy.deepcopy(layers)
        self.register_buffer("mask", torch.ones(length).index_fill(0, torch.tensor(removed), 0))

    def forward(self, iq: Tensor) -> Any:
        return self.layers(iq * self.mask)


def retraining(setting: Setting) -> Result:
    """Algorithm 1 as it is, and with a copy of the ranker trained on for every candidate."""
    bench = Bench(setting)
    study, rate = bench.study, 8 if setting.quick else 4
    examples, rows = study.examples, spread(study.whole.tuning, 500)
    network, method = classifier.build("resnet", examples, setting.seed, None)
    classifier.fit_classifier(network, method, examples, rows, bench.training, report=setting.report)
    further = replace(bench.training, epochs=(bench.training.epochs or 1) / 20, learning_rate=3e-4)

    def accuracy(removed: list[int], retrain: bool) -> float:
        blanked = classifier.WindowNetwork(_Blanked(network.layers, bench.length, removed))
        if retrain:
            classifier.fit_classifier(blanked, method, examples, rows, further)
        return float(Trial(examples, as_function(blanked)).right(rows).mean())

    def run(retrain: bool) -> Scores:
        started, removed = time.perf_counter(), list[int]()
        while len(removed) < bench.keep(rate):
            setting.report("Ranking samples", len(removed) / bench.keep(rate))
            others = (index for index in range(bench.length) if index not in removed)
            removed.append(min(others, key=lambda index: accuracy([*removed, index], retrain)))
        spent = {"ranking_seconds": time.perf_counter() - started, "indices": removed}
        return measure(study, SamplePlan.of(removed, bench.length), "resnet") | spent

    results = {
        "Trained once": bench.kept("trained-once", lambda: run(False)),
        "Retrained": bench.kept("retrained", lambda: run(True)),
    }
    cells = [
        [name, f"{100 * each['accuracy']:.1f}", f"{each['ranking_seconds']:.0f}"]
        for name, each in results.items()
    ]
    shown = Table("Rankers", ["Ranker", "All SNRs %", "Seconds to rank"], cells)
    facts = [*bench.facts, f"{further.epochs:g} more for each candidate"]
    return Sheet("Subsampling, retraining", f"ResNet on 1/{rate}", facts, tables=[shown]), results


def overtraining(setting: Setting) -> Result:
    bench = Bench(setting)

    def run(epochs: float) -> Scores:
        study = bench.study
        # Judged on what it trains on, so that nothing stops it early. A tenth of the rows lets it overfit.
        seen = study.whole.training[::10]
        examples = study.examples.under(study.examples.feed, seen)
        longer = replace(bench.training, epochs=epochs)
        ranker = train_ranker("resnet", examples, spread(seen, 500), longer, 1, setting.report)
        own = {
            part: float(Trial(examples, ranker).right(rows).mean())
            for part, rows in (("seen", seen), ("new", study.validation))
        }
        plan = choose(study, bench.keep(4), Options(method="subsampler-net", rankers=(ranker,)))
        return measure(study, plan, "resnet") | own

    lengths = [factor * (bench.training.epochs or 1) for factor in (1, 4, 30)]
    results = {f"{each:g}": bench.kept(f"overtrained-{each:g}", partial(run, each)) for each in lengths}
    rows = [
        [name, *(f"{100 * each[key]:.1f}" for key in ("seen", "new", "accuracy"))]
        for name, each in results.items()
    ]
    shown = Table("Rankers", ["Ranker's epochs", "On its training rows %", "On others %", "Its plan %"], rows)
    return Sheet("Subsampling, over-trained rankers", "ResNet on 1/4", bench.facts, tables=[shown]), results


def figure_14(setting: Setting) -> Result:
    """Two features, of which the second tells the classes apart better, into three hidden units."""
    rng = np.random.default_rng(setting.seed)
    labels = torch.from_numpy(rng.integers(2, size=_TOY_POINTS))
    points = torch.from_numpy(rng.standard_normal((_TOY_POINTS, 2), np.float32))
    points += (2 * labels[:, None] - 1) * torch.tensor([0.4, 1.6])

    def batches(rng: np.random.Generator, _: torch.device) -> tuple[Tensor, Tensor]:
        rows = torch.from_numpy(rng.integers(_TOY_POINTS, size=_TOY_POINTS // _TOY_BATCHES))
        return points[rows], labels[rows]

    results = {}
    for epochs in TOY_EPOCHS:
        with seeded(setting.seed):
            network = nn.Sequential(first := nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 2))
        settings = TrainingSettings(
            steps=epochs * _TOY_BATCHES,
            learning_rate=0.02,
            weight_decay=0,
            seed=setting.seed,
            device=setting.device,
        )
        fit(
            network, batches, classifier.cross_entropy, settings, progress=classifier.reporter(setting.report)
        )
        results[str(epochs)] = first.weight.abs().mean(dim=0).tolist()
    rows = [[name, f"{one:.2f}", f"{two:.2f}", f"{two - one:.2f}"] for name, (one, two) in results.items()]
    shown = Table("Weights", ["Epochs", "Feature 1", "Feature 2", "Difference"], rows)
    return Sheet(
        "Subsampling, Figure 14", "Mean magnitude of a toy network's input weights", tables=[shown]
    ), results


def leak(setting: Setting) -> Result:
    """The authors' code cuts each class at each SNR by a set of its own, and splits afterwards."""
    bench = Bench(setting)
    dataset = bench.dataset
    keep = bench.keep(4 if setting.quick else 8)
    rng = np.random.default_rng(setting.seed)
    labels, levels = dataset.column("labels"), np.unique(dataset.column("snr_db"), return_inverse=True)[1]
    sets = np.array(
        [
            patterns.scattered(bench.length, keep, 1, rng)
            for _ in range((labels.max() + 1) * (levels.max() + 1))
        ]
    )

    def cut(which: Integers) -> Study:
        pieces = dataset.pieces(np.arange(len(dataset)), 1 << 20)
        kept = [
            np.take_along_axis(dataset.column("samples", rows), sets[which[rows]], axis=1) for rows in pieces
        ]
        return bench.study_of(with_windows(dataset, np.arange(len(dataset)), np.concatenate(kept)))

    def run() -> Scores:
        by_class = cut(labels)
        results = {
            "All samples": bench.scores(None),
            "Uniform": measure(
                bench.study, SamplePlan.of(patterns.uniform(bench.length, keep), bench.length), "resnet"
            ),
            "One random set": measure(cut(0 * labels), None, "resnet"),
            "A random set for each class and SNR": measure(
                cut(labels * (levels.max() + 1) + levels), None, "resnet"
            ),
            "A random set for each class": measure(by_class, None, "resnet"),
        }
        # A receiver does not know the class, and so cannot know the set.
        blind, network = cut(rng.permutation(labels)), by_class.trial(None, by_class.whole, "resnet").network
        return results | {
            "That model, cut without the label": tested(Trial(blind.examples, network), by_class.test)
        }

    results = bench.kept("leak", run)
    sheet = Sheet(
        "Subsampling, the leak",
        f"ResNet on {keep} samples",
        bench.facts,
        tables=[table("Cuts", "Samples", results)],
        curves=[curves("Cuts", results)],
    )
    return sheet, results
