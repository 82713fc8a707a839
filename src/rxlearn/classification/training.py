"""`train`: from labelled data to a model folder."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rxlearn.captures import ReadOptions
from rxlearn.classification import model as capture_model
from rxlearn.classification.trained import Trained, data_facts
from rxlearn.datasets import Dataset, Split, open_dataset, split_dataset
from rxlearn.datasets.identity import fingerprint, witnesses
from rxlearn.datasets.labelled import is_recordings
from rxlearn.datasets.splits import TEST_SHARE
from rxlearn.dsp.arrays import Integers, Reals
from rxlearn.errors import RxlearnError
from rxlearn.parallel import once
from rxlearn.runtime import naive_bayes, windows
from rxlearn.runtime.calibration import fit_temperature
from rxlearn.store import ModelCard, SamplePlan, load_plan, read_card, write_model
from rxlearn.store.checkpoints import Checkpoints
from rxlearn.store.folder import check_replaceable
from rxlearn.store.sample_plan import decode_plan
from rxlearn.training.examples import Examples
from rxlearn.training.plan import Plan, Report

if TYPE_CHECKING:
    from rxlearn.training.classifier import Architecture

_OWN = "custom"


def train(
    data: str | os.PathLike[str] | Dataset,
    output: str | os.PathLike[str],
    *,
    method: "Architecture | None" = None,
    start: str | os.PathLike[str] | None = None,
    samples: str | os.PathLike[str] | SamplePlan | None = None,
    test_share: float = TEST_SHARE,
    length: int | None = None,
    options: ReadOptions = ReadOptions(),
    progress: Callable[[str, float], None] | None = None,
    **settings: Any,
) -> Trained:
    """Train a classifier and write its folder. If it is interrupted, the same call resumes it.

    Args:
        data: Anything that `open_dataset` reads, or a `Dataset`.
        output: The model folder.
        method: A name; a `torch.nn.Module` from (batch, 2, length) to logits, which is trained in place; or a
            function of (classes, length) that builds one. In training it may return (logits, penalty).
        start: A model to fine-tune: `"shipped"`, or a folder that `train` wrote.
        samples: A plan from `select`. The model sees only the samples that it keeps, and remembers it.
        test_share: The share that is held out for `evaluate`. Training never sees it.
        length: Samples in a window that is cut from recordings.
        options: How to read recordings.
        progress: Called with what is being done and the share done.
        settings: `epochs`, `minutes`, `batch`, `learning_rate`, `augment`, `seed` and `device`.

    Raises:
        RxlearnError: The data, the method or the folder cannot be used. The message says why.
    """
    plan, output, report = Plan(**settings), Path(output), progress or (lambda *_: None)
    base = None if start is None else capture_model.locate(start)
    card = None if base is None else read_card(base)
    if card and isinstance(method, str) and method != card.architecture:
        raise RxlearnError(f"--from continues a {card.architecture} network; leave out --method")
    check_replaceable(output, (windows.TASK, capture_model.TASK), base)
    kept = _sample_plan(samples, card, base)
    if base and card and card.task == capture_model.TASK:
        from rxlearn.classification.fine_tuning import fine_tune

        return fine_tune(base, data, output, plan, test_share, options, report)
    if card and (card.task != windows.TASK or card.architecture == naive_bayes.METHOD):
        raise RxlearnError(f"{base}: --from takes `shipped` or a network that `rxlearn train` wrote")
    if method is None:
        method = card.architecture if card else "default"
    if method != naive_bayes.METHOD:
        from rxlearn.networks.catalogue import find_method  # A missing torch or a wrong name shows at once.

        if isinstance(method, str):
            find_method(method)
    if length is None and not isinstance(data, Dataset) and is_recordings(Path(data)):
        length = kept.length if kept else card.preprocessing.get("length") if card else None
    dataset = data if isinstance(data, Dataset) else open_dataset(data, options, length)
    if kept:
        kept.check_fits(dataset.length, dataset.column("snr_db"), dataset.path)
        chosen_on = kept.recipe.get("fingerprint"), kept.recipe.get("test_share")
        if chosen_on[0] == fingerprint(dataset) and chosen_on[1] != test_share:
            raise RxlearnError(f"the plan was chosen on this data; keep its --test-share of {chosen_on[1]}")
    silent = _count_silent(dataset, report)
    split = split_dataset(dataset, test_share)
    examples = Examples(dataset, split.training, bool(kept)).under(windows.Feed.for_method(method, kept))
    if not len(split.validation):
        raise RxlearnError(f"{dataset.path}: {len(dataset)} windows are too few to hold any out; add more")
    blank = _card(method if isinstance(method, str) else _OWN, examples, split, test_share, plan)
    if method == naive_bayes.METHOD:
        trained = _train_naive_bayes(output, blank, examples, split)
    else:
        trained = _train_network(output, blank, examples, split, method, plan, base, report)
    return replace(trained, notes=(*dataset.notes, *_notes(examples, split, silent)))


def _sample_plan(
    samples: str | os.PathLike[str] | SamplePlan | None, earlier: ModelCard | None, base: Path | None
) -> SamplePlan | None:
    if samples is None:
        return decode_plan(earlier.sample_plan, base) if earlier and earlier.sample_plan else None
    if earlier:
        raise RxlearnError("--from keeps the samples that its model takes; leave out --samples")
    return samples if isinstance(samples, SamplePlan) else load_plan(samples)


def _notes(examples: Examples, split: Split, silent: int) -> Iterator[str]:
    if silent:
        yield f"{silent:,} windows are all zeros"
    dropped = len(examples.dataset) - sum(map(len, vars(split).values()))
    if dropped > 0.05 * len(examples.dataset):
        yield f"{dropped:,} windows were left out, as they overlap or adjoin held-out ones"
    if len(split.test) and len(untested := np.setdiff1d(examples.labels, examples.labels[split.test])):
        yield f"too few windows to hold any out of {', '.join(examples.classes[k] for k in untested)}"


def _count_silent(dataset: Dataset, report: Report) -> int:
    """How many windows are all zeros. Reading also refuses NaN: better now than hours into training."""
    done = silent = 0
    for batch in dataset.batches(np.arange(len(dataset)), samples=1 << 20):
        done += len(batch)
        silent += int((~batch.view(np.float32).any(axis=1)).sum())
        report("Checking the data", done / len(dataset))
    return silent


def _card(method: str, examples: Examples, split: Split, test_share: float, plan: Plan) -> ModelCard:
    dataset = examples.dataset
    data = data_facts(
        dataset.path, fingerprint(dataset), test_share, split, witnesses(dataset, split.training)
    )
    measured = {"symbol_rate": examples.symbol_rate, "bandwidth": examples.bandwidth}
    return ModelCard(
        windows.TASK,
        method,
        {"symbol_rate": examples.symbol_rate} if method == "default" else {},
        examples.classes,
        {"length": dataset.length, "view": dataset.view, **measured},
        examples.feed.plan.to_dict() if examples.feed.plan else None,
        recipe={"data": data},
        seed=plan.seed,
    )


def _calibrated(card: ModelCard, logits: Reals, labels: Integers, parameters: int) -> ModelCard:
    right = logits.argmax(axis=1) == labels
    # With hardly a mistake to learn from, the best fit is certainty, which the next recording would belie.
    least = 0.0 if (~right).sum() >= 20 else 1.0
    return replace(
        card,
        scores={"parameters": parameters, "validation_accuracy": round(float(right.mean()), 4)},
        calibration={"temperature": max(fit_temperature(logits, labels), least)},
    )


def _train_naive_bayes(output: Path, card: ModelCard, examples: Examples, split: Split) -> Trained:
    dataset, inputs = examples.dataset, examples.inputs
    batches = ((inputs(rows), examples.labels[rows]) for rows in dataset.pieces(split.training))
    arrays = naive_bayes.fit(batches, len(examples.classes), examples.length)
    logits = np.concatenate(
        [naive_bayes.logits(arrays, inputs(rows)) for rows in dataset.pieces(split.validation)]
    )
    card = _calibrated(
        card, logits, examples.labels[split.validation], sum(each.size for each in arrays.values())
    )
    once(lambda: write_model(output, card, arrays))
    return Trained(output, card)


def _train_network(
    output: Path,
    card: ModelCard,
    examples: Examples,
    split: Split,
    architecture: "Architecture",
    plan: Plan,
    base: Path | None,
    report: Report,
) -> Trained:
    from rxlearn.training import classifier

    earlier = read_card(base) if base else None
    if earlier:
        before, now = earlier.recipe.get("data", {}), card.recipe["data"]
        if before.get("fingerprint") == now["fingerprint"] and before["test_share"] != now["test_share"]:
            raise RxlearnError(
                f"{base}: it has seen this data; keep its --test-share of {before['test_share']:g}"
            )
        known = f"{now['witnesses']} {before.get('witnesses', '')}"
        card = replace(card, arguments=earlier.arguments, recipe={"data": now | {"witnesses": known}})
    network, method = classifier.build(architecture, examples, plan.seed, card.arguments.get("symbol_rate"))
    if base and earlier:
        classifier.inherit(network, base, earlier.classes, examples.classes)
        method = replace(method, learning_rate=method.learning_rate / 4)
    checkpoints = Checkpoints(output, card, earlier, plan.identity, network)
    fitted = classifier.fit_classifier(
        network, method, examples, split.validation, plan, checkpoint=checkpoints.file(), report=report
    )
    report("Saving", 1)
    logits = classifier.logits_of(network, examples, split.validation)
    card = _calibrated(card, logits, examples.labels[split.validation], classifier.parameter_count(network))
    card = replace(card, recipe=fitted.recipe | card.recipe)
    classifier.save_classifier(output, network, card, examples)
    checkpoints.clear()
    return Trained(output, card, fitted.result.resumed_from)
