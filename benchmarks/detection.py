"""The detectors' false alarms, power and speed.

python benchmarks/detection.py alarms
python benchmarks/detection.py drifting
python benchmarks/detection.py power
python benchmarks/detection.py speed                     # needs `pip install hyppo`
python benchmarks/detection.py needed BACKGROUND TARGET
"""

import argparse
import contextlib
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import signal, stats
from timing import run

import rxlearn
from rxlearn.captures import open_capture
from rxlearn.detection import evidence
from rxlearn.detection.fitting import METHODS, prepare
from rxlearn.detection.inputs import Array, encode
from rxlearn.detection.stages import given_stage
from rxlearn.experiments.detection_talk import collisions
from rxlearn.synthesis.draws import noise

RXLEARN = Path(sys.executable).with_name("rxlearn")


def heard(count, present, wander, rng):
    """A carrier in noise, which the target makes stronger. Its level may wander, over some 10,000 samples."""
    slow = signal.lfilter([0.44], [1, -0.9], rng.normal(size=count // 1024 + 60))[50:]
    level = 1.5 + 0.7 * present + wander * np.interp(np.arange(count) / 1024, np.arange(len(slow)), slow)
    carrier = np.exp(2j * np.pi * (0.1 * np.arange(count) + rng.random()))
    return (
        level * carrier + noise(rng, count) + 0.5 * signal.lfilter([1], [1, -0.5], noise(rng, count))
    ).astype(np.complex64)


def settings(rng):
    """Background, target, and a maker of observations with no target."""
    yield (
        "Independent rows",
        collisions(1500, False, rng),
        collisions(1500, True, rng),
        lambda: Array("", collisions(100, False, rng)),
    )
    yield (
        "Gain within 20 dB",
        heard(2**20, False, 0, rng),
        heard(2**19, True, 0, rng),
        lambda: open_capture(heard(2**15, False, 0, rng) * np.float32(10 ** rng.uniform(-1, 1))),
    )


def rates(log_ps):
    return " / ".join(f"{100 * np.mean(np.exp(log_ps) <= level):.2f}" for level in (0.05, 0.001))


def alarms(arguments):
    """Tests that share a background rise and fall together, so it takes many."""
    rng, found = np.random.default_rng(0), defaultdict(lambda: defaultdict(list))
    for seed in range(arguments.fits):
        for name, background, target, observed in settings(rng):
            training = prepare(background, target, seed=seed)
            tests = [encode(training.encoder, observed()) for _ in range(arguments.tests)]
            for method in METHODS:
                detector = replace(training, method=method, staged=method == "default").detector()
                log_ps = [evidence.log_p_value(detector.scores(rows), rng) for rows in tests]
                found[method][name] += log_ps
                found["all"][name] += log_ps
    print(f"| Method | {' | '.join(found['all'])} |\n|---|---|---|")
    for method in (*METHODS, "all"):
        print(f"| `{method}` | {' | '.join(map(rates, found[method].values()))} |")


def drifting(arguments):
    """A drifting recording holds few independent blocks, so the level shows only over many backgrounds."""
    rng, found, correlations = np.random.default_rng(0), defaultdict(list), []
    training = prepare(heard(2**24, False, 0.5, rng), heard(2**19, True, 0.5, rng))
    detectors = {method: replace(training, method=method).detector() for method in METHODS}
    for _ in range(arguments.backgrounds):
        background, *tests = (
            encode(training.encoder, open_capture(heard(count, False, 0.5, rng)))
            for count in (5 * 2**20, *[2**18] * 16)
        )
        for method, detector in detectors.items():
            with contextlib.suppress(rxlearn.RxlearnError):  # A refusal raises no alarm, and is not counted.
                stage = given_stage(detector.stages[0].scorer, background, training.target)
                fresh = replace(detector, stages=(stage,))
                found[method] += [evidence.log_p_value(fresh.scores(rows), rng) for rows in tests]
                if method == "default":
                    correlations.append(
                        np.corrcoef(stage.background.scores[1:], stage.background.scores[:-1])[0, 1]
                    )
    print(
        f"Neighbours correlate at {np.mean(correlations):.2f}.\n\n| Method | Tests | Alarms |\n|---|---|---|"
    )
    for method, log_ps in (found | {"all": np.concatenate([*found.values()])}).items():
        print(f"| `{method}` | {len(log_ps)} | {rates(log_ps)} |")


def power(_):
    """Ten dimensions and 200 observations of the target, which give the best test 5 sigma."""
    rng, shift = np.random.default_rng(0), np.full(10, 5 / np.sqrt(200 * 10))
    print("| Method | Median sigma, of 5 | Power at 0.1%, of 97.2% |\n|---|---|---|")
    for method in METHODS:
        sigmas = []
        for seed in range(3):
            detector = rxlearn.fit_detector(
                rng.normal(size=(20_000, 10)),
                rng.normal(shift, size=(20_000, 10)),
                method=method,
                fraction=1,
                seed=seed,
            )
            sigmas += [detector.test(rng.normal(shift, size=(200, 10))).sigma for _ in range(100)]
        print(
            f"| `{method}` | {np.median(sigmas):.2f} | {np.mean(stats.norm.sf(sigmas) < 0.001):.1%} |",
            flush=True,
        )


def seconds(work):
    work()
    times = []
    for _ in range(3):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def speed(_):
    from hyppo.ksample import MMD

    rng = np.random.default_rng(0)
    background, target, observed = (collisions(2000, each, rng) for each in (False, True, False))
    ours = seconds(lambda: rxlearn.detect(observed, background, target, method="mmd-o"))
    theirs = seconds(lambda: MMD().test(background, observed))
    print(f"2,000 rows a side: mmd-o {ours:.3f} s, hyppo's MMD {theirs:.2f} s: {theirs / ours:.0f} times\n")
    print("| Observations | `.npy` | CSV | Python call |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder, header = Path(name), ",".join("abcdefghijkl")

        def saved(stem, rows):
            np.save(folder / f"{stem}.npy", rows)
            np.savetxt(folder / f"{stem}.csv", rows, "%.6g", ",", header=header, comments="")

        saved("background", collisions(10_000, False, rng))
        saved("target", collisions(10_000, True, rng))
        for kind in ("npy", "csv"):
            rxlearn.fit_detector(folder / f"background.{kind}", folder / f"target.{kind}").save(folder / kind)
        for count in (10**3, 10**5, 10**6):
            saved("observed", rows := collisions(count, False, rng))
            runs = (
                run(RXLEARN, "detect", folder / f"observed.{kind}", "--model", folder / kind)
                for kind in ("npy", "csv")
            )
            cells = [f"{wall:.1f} s, {megabytes:.0f} MB" for wall, megabytes, _ in runs]
            detector, started = rxlearn.load_detector(folder / "npy"), time.perf_counter()
            detector.test(rows)
            print(f"| {count:,} | {' | '.join(cells)} | {time.perf_counter() - started:.2f} s |", flush=True)


def needed(arguments):
    """The observations for a median of 3 sigma, at a share of 0.09 and with the same stages."""
    for method in ("default", "mmd-m"):
        plans = (
            rxlearn.plan_detection(
                arguments.background,
                arguments.target,
                3,
                method=method,
                fraction=0.09,
                staged=True,
                seed=seed,
                curve=False,
            )
            for seed in range(3)
        )
        print(method, [each.given.observations for each in plans], flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parts = parser.add_subparsers(required=True)
    parsers = {work: parts.add_parser(work.__name__) for work in (alarms, drifting, power, speed, needed)}
    for work, own in parsers.items():
        own.set_defaults(work=work)
    parsers[alarms].add_argument("--fits", type=int, default=24)
    parsers[alarms].add_argument("--tests", type=int, default=42)
    parsers[drifting].add_argument("--backgrounds", type=int, default=64)
    for name in ("background", "target"):
        parsers[needed].add_argument(name)
    arguments = parser.parse_args()
    arguments.work(arguments)


if __name__ == "__main__":
    main()
