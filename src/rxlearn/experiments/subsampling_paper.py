"""The classifiers of Ramjee et al., "Ensemble Wrapper Subsampling": Table II, and Figures 9 and 10."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rxlearn.classification.evaluation import evaluate
from rxlearn.classification.training import train
from rxlearn.datasets import Dataset, split_dataset
from rxlearn.dsp.arrays import Integers, Reals
from rxlearn.dsp.modulations import matching
from rxlearn.errors import RxlearnError
from rxlearn.experiments.setting import Result, Setting
from rxlearn.report.scores import evaluation_sheet
from rxlearn.report.sheet import Sheet, Table
from rxlearn.runtime import naive_bayes
from rxlearn.runtime.windows import network_input
from rxlearn.store.folder import CARD

# The paper's accuracy over all SNRs and at 18 dB.
TABLE_2 = {
    ("PAM4", "QAM64"): (68.5, 82),
    ("QAM16", "QAM64"): (50, 51),
    ("AM-DSB", "BPSK"): (70, 81),
    ("AM-DSB", "WBFM"): (53, 53),
}
CLASSES_10B = ["8PSK", "AM-DSB", "BPSK", "CPFSK", "GFSK", "PAM4", "QAM16", "QAM64", "QPSK", "WBFM"]
TEST_SHARE, EPOCHS, BATCH, LEARNING_RATE = 0.5, 37, 1024, 1e-3
_QUICK_MINUTES = 0.3


def _dataset(setting: Setting, quick_windows: int) -> Dataset:
    return setting.dataset("radioml2016", quick_windows, modulations=CLASSES_10B, per_cell=6000)


def table_2(setting: Setting) -> Result:
    dataset = _dataset(setting, 100_000)
    split, labels = split_dataset(dataset, TEST_SHARE), dataset.column("labels")
    snr_db, found = np.nan_to_num(dataset.column("snr_db")), matching(CLASSES_10B, dataset.classes)

    def inputs(rows: Integers) -> Reals:
        return network_input(dataset.column("samples", rows))

    results, rows = {}, []
    for pair, published in TABLE_2.items():
        members = [dataset.classes.index(found[name]) for name in pair if name in found]
        training, test = (part[np.isin(labels[part], members)] for part in (split.training, split.test))
        if len(np.unique(labels[test])) < 2:
            continue
        second = (labels == members[1]).astype(int)
        arrays = naive_bayes.fit(
            ((inputs(each), second[each]) for each in dataset.pieces(training)), 2, dataset.length
        )
        logits = np.concatenate([naive_bayes.logits(arrays, inputs(each)) for each in dataset.pieces(test)])
        right = logits.argmax(axis=1) == second[test]
        overall, top = float(right.mean()), float(right[snr_db[test] == snr_db[test].max()].mean())
        results[" vs ".join(pair)] = {"accuracy": overall, "top_snr_accuracy": top}
        rows.append(
            [" vs ".join(pair), f"{100 * overall:.1f}", f"{100 * top:.1f}", "{:g} / {:g}".format(*published)]
        )
    if not rows:
        raise RxlearnError(f"{dataset.path}: it has none of the table's pairs, such as QAM16 and QAM64")
    table = Table("Table II", ["Pair", "All SNRs %", f"{snr_db.max():g} dB %", "Paper"], rows)
    return Sheet("Subsampling, Table II", "Gaussian naive Bayes on pairs of classes", tables=[table]), results


def _compared(setting: Setting, title: str, methods: Sequence[str]) -> Result:
    dataset = _dataset(setting, 20_000)
    budget: dict[str, Any] = {
        "epochs": setting.epochs or EPOCHS,
        "batch": BATCH,
        "learning_rate": LEARNING_RATE,
    }
    if setting.quick:
        budget = {"epochs": setting.epochs} if setting.epochs else {"minutes": _QUICK_MINUTES}
    folders = [setting.place(dataset, method) for method in methods]
    for number, (method, folder) in enumerate(zip(methods, folders, strict=True)):
        if not (folder / CARD).exists():
            train(
                dataset,
                folder,
                method=method,
                test_share=0.2 if setting.quick else TEST_SHARE,
                progress=setting.stage(method, number, len(methods)),
                augment=False,
                seed=setting.seed,
                device=setting.device,
                **budget,
            )
    result = evaluate(folders, dataset, progress=setting.report)
    sheet = evaluation_sheet(result)
    length = f"{budget['epochs']:g} epochs" if "epochs" in budget else f"{60 * _QUICK_MINUTES:.0f} s"
    sheet = replace(sheet, name=title, facts=[*sheet.facts, f"{length} of training each"])
    return sheet, dict(zip(methods, result.to_dicts(), strict=True))


def figure_9(setting: Setting) -> Result:
    return _compared(setting, "Subsampling, Figure 9", ["resnet", "pcnn", "cldnn", "lstm", "default"])


def figure_10(setting: Setting) -> Result:
    others = ["mcnet", "accumulated-polar", "depthwise", "separable"]
    return _compared(setting, "Subsampling, Figure 10", [*others, "resnet", "pcnn", "cldnn", "default"])
