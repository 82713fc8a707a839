"""What Ramjee et al. show of their sample plans: Table I, and Figures 7, 8, 11, 12, 13 and 15."""

import numpy as np
from scipy import fft

from rxlearn.datasets.identity import spread
from rxlearn.dsp import spectra
from rxlearn.dsp.arrays import Reals, Samples
from rxlearn.experiments.plan_bench import Bench, Scores, curves, table, top_accuracy
from rxlearn.experiments.setting import Result, Setting
from rxlearn.report.sheet import Confusion, Curves, Series, Sheet, Table
from rxlearn.runtime.windows import network_input
from rxlearn.selection import patterns

_RATES = (2, 4, 8, 16, 32)
_TABLE_1 = {"All": 91.49, "1/2": 99.27, "1/4": 99.13, "1/8": 97.94, "1/16": 92.67, "1/32": 71.14}


def _by_rate(bench: Bench) -> dict[str, Scores]:
    subsampled = {f"1/{rate}": bench.scores(bench.plan("ensemble", rate)) for rate in _RATES}
    return {"All": bench.scores(None), **subsampled}


def table_1(setting: Setting) -> Result:
    bench = Bench(setting)
    results, epochs = _by_rate(bench), bench.training.epochs or 1
    rows = [
        [name, f"{each['seconds'] / epochs:.1f}", f"{each['seconds']:.0f}", f"{100 * top_accuracy(each):.2f}"]
        for name, each in results.items()
    ]
    header = ["Samples", "Seconds an epoch", "Seconds in all", "Top SNR %", "Paper"]
    shown = Table("Table I", header, [[*row, f"{_TABLE_1[row[0]]}"] for row in rows])
    return Sheet("Subsampling, Table I", "ResNet after the ensemble", bench.facts, tables=[shown]), results


def figure_7(setting: Setting) -> Result:
    bench = Bench(setting)
    windows = bench.dataset.column("samples", spread(bench.top_rows("BPSK")[0], 2000))
    size = 4 * bench.length
    level = spectra.power(fft.fft(windows * spectra.hann(bench.length), size)).mean(axis=0)
    one_sided = (level + np.roll(level[::-1], 1))[: size // 2 + 1]
    frequency = np.arange(len(one_sided)) / size
    edge = float(np.interp(0.95, one_sided.cumsum() / one_sided.sum(), frequency))
    line = Series("BPSK", frequency.tolist(), np.sqrt(one_sided / one_sided.max()).tolist())
    rows = [
        ["95% of the energy lies below", f"{edge:.3f}", "0.083"],
        ["Times Nyquist's rate", f"{0.5 / edge:.1f}", "6"],
    ]
    sheet = Sheet(
        "Subsampling, Figure 7",
        "BPSK at the highest SNR",
        bench.facts[:1],
        tables=[Table("Band", ["Cycles a sample", "Here", "Paper"], rows)],
        curves=[Curves("Magnitude", "cycles a sample", [line])],
    )
    return sheet, {"edge": edge, "frequency": line.x, "magnitude": line.y}


def figure_8(setting: Setting) -> Result:
    bench = Bench(setting)
    results = _by_rate(bench)
    half = results["1/2"]
    sheet = Sheet(
        "Subsampling, Figure 8",
        "ResNet after the ensemble",
        bench.facts,
        tables=[table("By rate", "Samples", results)],
        curves=[curves("By rate", results)],
        confusions=[
            Confusion(
                "1/2 at the highest SNR", half["classes"], half["top_snr_confusion"] or half["confusion"]
            )
        ],
    )
    return sheet, results


def figure_11(setting: Setting) -> Result:
    bench = Bench(setting)
    panels = {
        "Conventional subsampling": ("ensemble", "default", "uniform", "random", "magnitude", "pca"),
        "Feature selection": ("ensemble", "default", "laplacian", "fisher", "rfs", "fqi"),
    }
    results = {name: bench.scores(bench.plan(name, 8)) for names in panels.values() for name in names}
    sheet = Sheet(
        "Subsampling, Figure 11",
        "ResNet on 1/8 of the samples",
        bench.facts,
        tables=[table("Methods", "Method", results)],
        curves=[curves(title, {name: results[name] for name in names}) for title, names in panels.items()],
    )
    return sheet, results


def figure_12(setting: Setting) -> Result:
    bench = Bench(setting)
    panels: dict[str, tuple[str, tuple[str, ...]]] = {
        **{f"{name} alone": ("subsampler-net", (name,)) for name in ("pcnn", "cldnn", "resnet")},
        "Holistic": ("holistic", ()),
        "Ensemble without cldnn": ("ensemble", ("pcnn", "resnet")),
    }
    rates = (4, 16) if setting.quick else _RATES
    results = {
        title: {f"1/{rate}": bench.scores(bench.plan(method, rate, True, rankers)) for rate in rates}
        for title, (method, rankers) in panels.items()
    }
    rows = [
        [title, *(f"{100 * each['accuracy']:.1f}" for each in row.values())] for title, row in results.items()
    ]
    sheet = Sheet(
        "Subsampling, Figure 12",
        "ResNet after each part of the ensemble",
        bench.facts,
        tables=[Table("Accuracy over all SNRs, %", ["Plan", *(f"1/{rate}" for rate in rates)], rows)],
        curves=[curves(title, each) for title, each in results.items()],
    )
    return sheet, results


def _embedded(kind: str, pair: list[Samples], seed: int) -> tuple[list[Reals], float]:
    """Each class's points in a plane, and how often a point's neighbours there name its class."""
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE
    from sklearn.model_selection import cross_val_score
    from sklearn.neighbors import KNeighborsClassifier

    values, labels = network_input(np.concatenate(pair)), np.repeat([0, 1], [len(each) for each in pair])
    mapping = PCA(2, random_state=seed) if kind == "PCA" else TSNE(2, perplexity=20, random_state=seed)
    points = mapping.fit_transform(values.reshape(len(values), -1))
    apart = float(cross_val_score(KNeighborsClassifier(), points, labels).mean())
    return [points[labels == label] for label in (0, 1)], apart


def figure_13(setting: Setting) -> Result:
    bench = Bench(setting)
    plan, rng = bench.plan("ensemble", 2), np.random.default_rng(setting.seed)
    plots, results = [], {}
    for kind, names in (("PCA", ("AM-DSB", "WBFM")), ("t-SNE", ("QAM16", "QAM64"))):
        pair = [bench.dataset.read(spread(rows, 400)) for rows in bench.top_rows(*names)]
        cuts = {
            "whole": [each.samples for each in pair],
            "after the ensemble": [plan.apply(each.samples, each.snr_db) for each in pair],
            "a set for each class": [
                each.samples[:, patterns.scattered(plan.length, plan.keep, 1, rng)] for each in pair
            ],
        }
        for cut, windows in cuts.items():
            clouds, results[f"{kind}, {cut}"] = _embedded(kind, windows, setting.seed)
            series = [Series(name, *cloud.T.tolist()) for name, cloud in zip(names, clouds, strict=True)]
            plots.append(Curves(f"{kind}, {cut}", "", series, joined=False))
    rows = [[name, f"{100 * value:.1f}"] for name, value in results.items()]
    sheet = Sheet(
        "Subsampling, Figure 13",
        "Close pairs of classes at 1/2 of the samples",
        bench.facts,
        ["50% is chance; a set for each class is the leak"],
        [Table("Separation", ["View", "Named by 5 neighbours %"], rows)],
        plots,
    )
    return sheet, results


def figure_15(setting: Setting) -> Result:
    bench = Bench(setting)
    bench.study.levels()  # Refuses data that allow no plan for each SNR.
    aware = bench.plan("ensemble", 4)
    names, sets = [f"{level.snr_db:g}" for level in aware.levels], [set(each) for each in aware.patterns]
    overlap = [[len(one & other) for other in sets] for one in sets] if names else []
    results = {}
    for rate in (4, 16) if setting.quick else _RATES:
        results[f"1/{rate} for each SNR"] = bench.scores(bench.plan("ensemble", rate))
        results[f"1/{rate} for all"] = bench.scores(bench.plan("ensemble", rate, False))
    title = f"Shared samples of {aware.keep}; chance gives {aware.keep**2 / aware.length:g}"
    rows = [[name, *map(str, row)] for name, row in zip(names, overlap, strict=True)]
    sheet = Sheet(
        "Subsampling, Figure 15",
        "Plans for each SNR, and for all",
        bench.facts,
        tables=[table("Plans", "Plan", results), Table(title, ["dB", *names], rows)],
        curves=[curves("Plans", results)],
    )
    return sheet, {"overlap": overlap, **results}
