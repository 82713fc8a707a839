"""Teaching the shipped model a user's own signals, new classes included, from a few recordings."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from rxlearn.captures import ReadOptions
from rxlearn.classification.examples import scene_examples
from rxlearn.classification.features import Features, describe
from rxlearn.classification.model import Classifier, shipped
from rxlearn.classification.stretches import Heard, Stretches, locate_signal, regions_at
from rxlearn.classification.trained import Trained, data_facts
from rxlearn.datasets import Dataset
from rxlearn.datasets.identity import WITNESSES, spread
from rxlearn.dsp.arrays import Integers
from rxlearn.dsp.modulations import FAMILIES, FAMILY_OF, MODULATIONS, family_named, matching
from rxlearn.dsp.runs import likeness
from rxlearn.dsp.tuning import tone
from rxlearn.errors import RxlearnError
from rxlearn.frontend.baseband import isolate
from rxlearn.frontend.finder import Region
from rxlearn.parallel import ordered_map
from rxlearn.store import read_card
from rxlearn.synthesis.draws import noise
from rxlearn.synthesis.scenes import draw_scene
from rxlearn.training import multiview
from rxlearn.training.plan import Plan, Report

REHEARSED_SCENES = 300
LOOKS_A_CLASS = 96
_WEAKEST_DB = 8  # noise is added to a copy down to this SNR


def fine_tune(
    base: Path,
    data: str | os.PathLike[str] | Dataset,
    output: Path,
    plan: Plan,
    test_share: float,
    options: ReadOptions,
    report: Report,
) -> Trained:
    """Train on varied copies of each recording, and on simulated scenes so that nothing is forgotten."""
    parent, earlier, stretches = Classifier(base), read_card(base), Stretches(data, options)
    split = stretches.split(test_share)
    known = matching(stretches.classes, parent.classes)
    names = [known.get(name, name) for name in stretches.classes]
    classes = tuple(dict.fromkeys([*parent.classes, *names]))
    looks, silent = _own_looks(stretches, split.training, plan, report)
    like = dict(parent.like)
    for label, name in enumerate(names):
        if not looks[label]:
            raise RxlearnError(f"{stretches.path}: no signal was found in the recordings of {name!r}")
        if name not in parent.classes:
            like[name] = _nearest_modulation(name, looks[label])
    own = [(look, classes.index(name)) for name, some in zip(names, looks, strict=True) for look in some]
    witnesses = [stretches.digests[row] for row in spread(split.training, WITNESSES)]
    witnesses.append(earlier.recipe.get("data", {}).get("witnesses", ""))
    card = replace(
        earlier,
        arguments=earlier.arguments | {"classes": len(classes)},
        classes=classes,
        preprocessing=earlier.preprocessing | {"like": like},
        recipe={"data": data_facts(stretches.path, stretches.fingerprint, test_share, split, witnesses)},
        seed=plan.seed,
    )
    card, resumed_from = multiview.fine_tune(
        base, output, card, own, _rehearsal(plan.seed, report), plan, report
    )
    notes = [
        f"{name} is new, in the {FAMILY_OF[like[name]]} family" for name in classes[len(parent.classes) :]
    ]
    notes += [f"no signal was found in {silent} of the stretches, which were left out"] * bool(silent)
    recordings = (len(set(stretches.streams[stretches.labels == label])) for label in range(len(names)))
    if scarce := [name for name, count in zip(names, recordings, strict=True) if count < 3]:
        notes.append(f"with under three recordings of {', '.join(scarce)}, other captures may be missed")
    if unrehearsed := [name for name in parent.like if name not in names]:
        notes.append(
            f"with no recordings of {', '.join(unrehearsed)} here, the model may have forgotten them"
        )
    return Trained(output, card, resumed_from, (*stretches.notes, *notes))


def _own_looks(
    stretches: Stretches, rows: Integers, plan: Plan, report: Report
) -> tuple[list[list[Features]], int]:
    """Each class's looks, and how many stretches gave none."""
    labels = stretches.labels
    chosen = [spread(rows[labels[rows] == label], LOOKS_A_CLASS) for label in range(len(stretches.classes))]
    jobs = [(int(row), -(-LOOKS_A_CLASS // len(some))) for some in chosen for row in some]

    def work(job: tuple[int, int]) -> list[Features]:
        heard, rng = stretches.hear(job[0]), np.random.default_rng([plan.seed, job[0]])
        if not (region := locate_signal(heard)):
            return []
        look = isolate(region)
        copies = (
            _varied(heard, region, look.power / look.bandwidth, rng)
            for _ in range((job[1] - 1) * plan.augment)
        )
        return [
            describe(look, region),
            *(describe(isolate(each, rng.random()), each) for each in copies if each),
        ]

    looks: list[list[Features]] = [[] for _ in chosen]
    silent = 0
    for done, (job, found) in enumerate(zip(jobs, ordered_map(work, jobs, fork=True), strict=True)):
        looks[labels[job[0]]] += found
        silent += not found
        report("Listening", (done + 1) / len(jobs))
    return looks, silent


def _varied(heard: Heard, region: Region, density: float, rng: Generator) -> Region | None:
    """The same signal as it might be recorded next time: another part of it, retuned and in more noise."""
    start, stop = region.span
    # Enough for one look, and short copies are quicker to search.
    longest = min(stop - start, max(int(30_000 / (region.high - region.low)), 1 << 16))
    count = int(longest * min(rng.uniform(0.4, 1.6), 1))
    first = start + int(rng.integers(stop - start - count + 1))
    before, after = (int(rng.uniform(0.05, 0.4) * count) + 512 for _ in range(2))
    begin, end = max(first - before * (first == start), 0), first + count + after * (first + count == stop)
    samples = heard.samples[begin:end]
    room = max(0.45 - max(-region.low, region.high), 0) * (not heard.is_real)
    shift = rng.uniform(-1, 1) * min(room, 0.05)
    added = noise(rng, len(samples)) * np.float32(
        np.sqrt(density) * 10 ** (-rng.uniform(_WEAKEST_DB, 45) / 20)
    )
    band = region.low + shift, region.high + shift
    mark = replace(heard.mark, start=first - begin, count=count, band=band, exact=True)
    found = regions_at(Heard(samples * tone(shift, len(samples)) + added, heard.is_real, mark))
    return found[0] if found and likeness((found[0].low, found[0].high), band) > 0.15 else None


def _nearest_modulation(name: str, looks: list[Features]) -> str:
    """The modulation whose family a new class joins, and by whose methods it is measured."""
    allowed = FAMILIES.get(family_named(name) or "", MODULATIONS)
    classes = shipped().classes
    logits = (dict(zip(classes, shipped().logits(look), strict=True)) for look in looks[::3])
    return Counter(max(allowed, key=each.__getitem__) for each in logits).most_common(1)[0][0]


def _rehearsal(seed: int, report: Report) -> list[tuple[Features, int]]:
    def work(number: int) -> list[tuple[Features, int]]:
        rng = np.random.default_rng(
            [seed, number, 0, 1]
        )  # A key of another length than the shipped recipe's.
        return list(scene_examples(draw_scene(rng), rng))

    examples = []
    for done, found in enumerate(ordered_map(work, range(REHEARSED_SCENES), fork=True)):
        examples += found
        report("Simulating", (done + 1) / REHEARSED_SCENES)
    return examples
