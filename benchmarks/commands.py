"""Every command and its Python call, on a small input and on one ten times the usual size, beside a baseline.

    python benchmarks/commands.py [COMMAND...]

It takes about a quarter of an hour on two idle cores, and 2 GB of scratch files.
"""

import importlib
import shutil
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
from classify import add_burst, bare_spectrogram
from interference import WAVENET_SAMPLES_A_SECOND
from scipy import signal, stats
from separators import interferer
from simulator import BASELINE as TORCHSIG_PER_SECOND
from sklearn.ensemble import HistGradientBoostingClassifier
from timing import run

import rxlearn
from rxlearn.captures import ReadOptions
from rxlearn.datasets import synthesise
from rxlearn.experiments import papers
from rxlearn.experiments.detection_talk import collisions
from rxlearn.report import write_report
from rxlearn.synthesis.draws import noise
from rxlearn.synthesis.showcase import showcase

WORK = Path(tempfile.mkdtemp())
QPSK, WANTED = rxlearn.WantedSignal(), ("--signal", "qpsk", "--sps", 16)
# The usual sizes: ten seconds of an RTL-SDR, a tenth of RadioML 2016, and a second at 1 MS/s.
CAPTURE, WINDOWS, ROWS, RECORDING = (2**18, 240 * 2**20), (2200, 220_000), (2000, 200_000), (200_000, 10**7)


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


@cache
def capture(count):
    path, rng, block = WORK / f"{count}_433.92M_2400k.cu8", np.random.default_rng(1), min(count, 2**22)
    with path.open("wb") as file:
        for number in range(count // block):
            samples = noise(rng, block)
            add_burst(samples, number, rng)
            file.write((samples.view(np.float32) * 8 + 128).clip(0, 255).astype(np.uint8).tobytes())
    return path


@cache
def dataset(count):
    return synthesise("radioml2016", WORK / f"{count}.h5", per_cell=count // 220).path


@cache
def classifier(method):
    return rxlearn.train(dataset(WINDOWS[0]), WORK / method, method=method, epochs=1).folder


@cache
def jammer(count, seed):
    interferer("8psk", count, np.random.default_rng(seed)).tofile(path := WORK / f"jammer{count}-{seed}.cf32")
    return path


@cache
def jammer_model():
    rxlearn.learn(jammer(10**6, 0), QPSK, output=WORK / "jammer")
    return WORK / "jammer"


# Each case gives the command's arguments, the Python call, and a function that gives the baseline's seconds.
def demo(_):
    """`import scipy.signal`"""

    def call():
        write_report(
            rxlearn.classify(showcase(np.random.default_rng(0)).samples, with_previews=True),
            WORK / "demo.html",
        )

    return ("-o", WORK / "demo"), call, lambda: run(sys.executable, "-c", "import scipy.signal")[0]


def info(count):
    """`import sigmf`"""
    path = capture(count)
    return (path,), lambda: rxlearn.open_capture(path), lambda: run(sys.executable, "-c", "import sigmf")[0]


def classify(count):
    """SciPy's spectrogram"""
    path = capture(count)
    return (path,), lambda: rxlearn.classify(path), lambda: bare_spectrogram(path, 2**18)


def extract(count):
    """`resample_poly`"""
    path, output = capture(count), WORK / "cut.sigmf-meta"

    def baseline():
        turns = np.exp(-2j * np.pi * 0.125 * np.arange(2**18)).astype(np.complex64)
        with (WORK / "cut.cf32").open("wb") as file:
            for block in rxlearn.open_capture(path).blocks(size=len(turns)):
                signal.resample_poly(block * turns, 1, 10).tofile(file)

    return (
        (path, "--band", "192k:408k", "-o", output),
        lambda: rxlearn.extract(rxlearn.open_capture(path, ReadOptions(band="192k:408k")), output),
        lambda: timed(baseline),
    )


def synth(count):
    """TorchSig, a stated figure"""
    keys = {"per_cell": max(count // (24 * 21), 1)}
    return (
        ("all", "--per-cell", keys["per_cell"], "-o", WORK / "all.h5"),
        lambda: synthesise("all", WORK / "all.h5", **keys),
        lambda: 24 * 21 * keys["per_cell"] / TORCHSIG_PER_SECOND,
    )


def train(count):
    """`resnet`, a quarter of an epoch each"""
    data, model = dataset(count), WORK / "model"
    return (
        (data, "--epochs", 0.25, "-o", model),
        lambda: rxlearn.train(data, model, epochs=0.25),
        lambda: timed(lambda: rxlearn.train(data, model, epochs=0.25, method="resnet")),
    )


def evaluate(count):
    """`resnet`"""
    data, ours, theirs = dataset(count), classifier("default"), classifier("resnet")
    return (
        (ours, data, "--all"),
        lambda: rxlearn.evaluate(ours, data, everything=True),
        lambda: timed(lambda: rxlearn.evaluate(theirs, data, everything=True)),
    )


def select(count):
    """The paper's `holistic`, every network seeing 4,000 windows"""
    data, epochs = dataset(count), 4000 / (0.75 * count)
    brief = {"epochs": epochs, "score": False}
    return (
        (data, "--keep", 8, "--epochs", epochs, "--no-score", "-o", WORK / "plan.json"),
        lambda: rxlearn.select(data, 8, **brief),
        lambda: timed(lambda: rxlearn.select(data, 8, method="holistic", **brief)),
    )


def detect(count):
    """Boosted trees and a rank test, from scikit-learn and SciPy"""
    rng, paths = np.random.default_rng(0), [WORK / f"{name}.csv" for name in ("observed", "quiet", "target")]
    for path, present in zip(paths, (False, False, True), strict=True):
        np.savetxt(
            path, collisions(count, present, rng), "%.6g", ",", header=",".join("abcdefghijkl"), comments=""
        )

    def baseline():
        observed, background, target = (np.loadtxt(path, delimiter=",", skiprows=1) for path in paths)
        rows = np.r_[background[: count // 2], target]
        trees = HistGradientBoostingClassifier().fit(rows, np.arange(len(rows)) >= count // 2)
        stats.mannwhitneyu(
            *map(trees.decision_function, (observed, background[count // 2 :])), alternative="greater"
        )

    arguments = (paths[0], "--background", paths[1], "--target", paths[2])
    return arguments, lambda: rxlearn.detect(*paths), lambda: timed(baseline)


def learn(count):
    """The small `wavenet`"""
    path = jammer(count, 0)
    return (
        (path, *WANTED, "-o", WORK / "learned"),
        lambda: rxlearn.learn(path, QPSK),
        lambda: timed(lambda: rxlearn.learn(path, QPSK, method="wavenet")),
    )


def demodulate(count):
    """The published WaveNet on two cores, a stated figure"""
    model, path = jammer_model(), WORK / "heard.cf32"
    wanted = QPSK.modulate(np.random.default_rng(0).integers(2, size=count // 8))
    (wanted + np.float32(8) * np.fromfile(jammer(count, 1), np.complex64)).tofile(path)
    return (
        (path, "--interference", model, "-o", WORK),
        lambda: rxlearn.demodulate(path, QPSK, model),
        lambda: count / WAVENET_SAMPLES_A_SECOND / 2,
    )


def reproduce(_):
    """`import torch`"""
    return (
        ("subsampling-table2", "--quick", "-o", WORK / "one"),
        lambda: papers.reproduce("subsampling-table2", WORK / "other", quick=True),
        lambda: run(sys.executable, "-c", "import torch")[0],
    )


CASES = {
    demo: [None],
    info: CAPTURE,
    classify: CAPTURE,
    extract: CAPTURE,
    synth: WINDOWS,
    train: WINDOWS,
    evaluate: WINDOWS,
    select: WINDOWS,
    detect: ROWS,
    learn: RECORDING,
    demodulate: RECORDING,
    reproduce: [None],
}


def main():
    # Otherwise whichever call or baseline came first would pay for these. The commands do pay.
    for name in ("onnx", "rxlearn.training.classifier", "scipy.optimize"):
        importlib.import_module(name)
    print("| Command | Size | Command, s | MB | Call, s | Baseline, s | Baseline / call | Baseline |")
    print("|---|---|---|---|---|---|---|---|")
    for case, counts in CASES.items():
        for count in counts if case.__name__ in (sys.argv[1:] or [case.__name__]) else ():
            arguments, call, baseline = case(count)
            command, megabytes, _ = run(sys.executable, "-m", "rxlearn", case.__name__, *arguments)
            ours, theirs, name = timed(call), baseline(), case.__doc__ if count == counts[0] else ""
            print(
                f"| `{case.__name__}` | {f'{count:,}' if count else ''} | {command:.2f} | {megabytes:.0f} | "
                f"{ours:.2f} | {theirs:.2f} | {theirs / ours:.2f} | {name} |",
                flush=True,
            )


if __name__ == "__main__":
    try:
        main()
    finally:
        shutil.rmtree(WORK)
