"""`select`: from labelled data to a sample plan, with what it costs."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rxlearn.captures import ReadOptions
from rxlearn.datasets import Dataset, open_dataset
from rxlearn.datasets.splits import TEST_SHARE
from rxlearn.errors import RxlearnError
from rxlearn.parallel import once
from rxlearn.runtime.scoring import rate
from rxlearn.selection import patterns
from rxlearn.selection.methods import Options, choose
from rxlearn.selection.study import AnyRanker, Study
from rxlearn.store import SamplePlan
from rxlearn.store.sample_plan import plan_path
from rxlearn.training.plan import Plan, Report


def select(
    data: str | os.PathLike[str] | Dataset,
    keep: int | None = None,
    *,
    accuracy: float | None = None,
    output: str | os.PathLike[str] | None = None,
    method: str = "default",
    min_gap: int = 1,
    per_snr: bool | None = None,
    ranker: AnyRanker | Sequence[AnyRanker] = (),
    windows: int = Options.windows,
    exact: bool = False,
    epsilon: float | None = None,
    budget: int = Options.budget,
    score: bool = True,
    epochs: float | None = None,
    test_share: float = TEST_SHARE,
    length: int | None = None,
    options: ReadOptions = ReadOptions(),
    seed: int = 0,
    device: str = "auto",
    progress: Report | None = None,
) -> SamplePlan:
    """Choose which samples of each window to keep. `train` takes the result, or the file of it.

    Args:
        data: Anything that `open_dataset` reads, or a `Dataset`.
        keep: How many samples.
        accuracy: In place of `keep`, the fewest that reach this fraction on the validation rows.
        output: A file to write the plan to. The same call then resumes an interrupted one.
        method: One of `rxlearn.selection.methods.METHODS`.
        min_gap: The least distance between kept samples. It is the stride of `block`.
        per_snr: Choose for each SNR label apart. By default only `ensemble` does, where the data allow.
        ranker: For the paper's methods, one or several of: a method to train, a model folder, a
            `torch.nn.Module`, or a function from float32 (n, 2, length) to logits in the data's class order.
        windows: How many a ranker is judged on.
        exact: Pick just what the paper's loops would, at many times the cost.
        epsilon: The share of the samples that `epsilon-greedy` tries at each step; by default two of them.
        budget: The most leaves that a tree search trains a network for, at each SNR.
        score: Measure the plan, uniform sampling and whole windows, by a short training of each.
        epochs: How long every network trains, instead of a fixed number of steps.
        test_share: The share that is left unseen, as in `train`.
        length: Samples in a window that is cut from recordings.
        options: How to read recordings.
        seed: Decides the first weights and the draws.
        device: Where networks train and run.
        progress: Called with what is being done and the share of that done.

    Raises:
        RxlearnError: The data or an argument cannot be used, or no plan reaches `accuracy`.
    """
    if (keep is None) == (accuracy is None):
        raise RxlearnError("give either --keep, the number of samples, or --accuracy, which they must reach")
    if accuracy is not None and not 0 < accuracy <= 1:
        raise RxlearnError(f"the accuracy must be above 0 and at most 1, or 100%, not {accuracy:g}")
    if keep is not None and not isinstance(keep, int | np.integer):
        raise RxlearnError(f"the samples to keep must be a whole number, not {keep!r}")
    how = Options(
        method=method,
        per_snr=per_snr,
        min_gap=min_gap,
        rankers=tuple(ranker) if isinstance(ranker, list | tuple) else (ranker,),  # type: ignore[arg-type]
        windows=windows,
        exact=exact,
        epsilon=epsilon,
        budget=budget,
    )
    training = Plan(epochs=epochs, seed=seed, device=device)
    file = None if output is None else plan_path(output)
    dataset = data if isinstance(data, Dataset) else open_dataset(data, options, length)
    how.check(1 if keep is None else keep, dataset.length)
    study = Study(dataset, test_share, training, progress or (lambda *_: None), file)
    plan = _fewest(study, accuracy, how) if accuracy else choose(study, int(keep or 0), how)
    recipe = {
        "data": dataset.path.name,
        "fingerprint": study.fingerprint,
        "test_share": test_share,
        "min_gap": min_gap,
        "epochs": epochs,
        "seed": seed,
    }
    scores = _scores(study, plan) if score or accuracy else {}
    plan = replace(plan, recipe=recipe | plan.recipe, scores=scores | plan.scores)
    if file:
        once(lambda: plan.save(file))
        study.checkpoints.clear()
    return plan


def _measured(study: Study, plan: SamplePlan | None) -> dict[str, Any]:
    # Only the network for kept samples knows where each lies.
    if plan is None and not study.examples.stationary:
        plan = SamplePlan.of(range(study.dataset.length), study.dataset.length)
    rows, dataset = study.validation, study.dataset
    found = rate(
        study.trial(plan, study.whole).right(rows),
        dataset.column("streams", rows) if dataset.separate else None,
    )
    return {"accuracy": round(found.accuracy, 4), "interval": [round(found.low, 4), round(found.high, 4)]}


def _scores(study: Study, plan: SamplePlan) -> dict[str, Any]:
    even = SamplePlan.of(patterns.uniform(plan.length, plan.keep), plan.length)
    return {
        **_measured(study, plan),
        "uniform": _measured(study, even),
        "whole": _measured(study, None),
        "chance": round(
            float(np.bincount(study.examples.labels[study.validation]).max()) / len(study.validation), 4
        ),
        "windows": len(study.validation),
    }


def _fewest(study: Study, wanted: float, how: Options) -> SamplePlan:
    """Bisect on the number of samples, in its logarithm, as accuracy rises about evenly with that."""
    most, tried = how.most(study.dataset.length), dict[int, tuple[SamplePlan, float]]()

    def reaches(keep: int) -> bool:
        plan = choose(study, keep, how)
        tried[keep] = plan, _measured(study, plan)["accuracy"]
        return tried[keep][1] >= wanted

    def out_of_reach(best: float, samples: int) -> RxlearnError:
        study.checkpoints.clear()  # The search is over, so there is nothing to resume.
        return RxlearnError(
            f"{study.dataset.path}: {samples} samples reach only {best:.1%}, not {wanted:.1%}; "
            "ask for less, or train longer with --epochs"
        )

    # A plan can beat whole windows by a little, so only a clear shortfall ends the search before it starts.
    whole = _measured(study, None)
    if whole["interval"][1] < wanted and study.examples.stationary:
        raise out_of_reach(whole["accuracy"], study.dataset.length)
    fails, passes = 0, most + 1
    while passes - fails > 1:
        keep = min(max(round(math.sqrt(max(fails, 1) * passes)), fails + 1), passes - 1)
        fails, passes = (fails, keep) if reaches(keep) else (keep, passes)
    if passes > most:
        raise out_of_reach(tried[most][1], most)
    record = {str(keep): tried[keep][1] for keep in sorted(tried)}
    return replace(tried[passes][0], scores={"wanted": wanted, "by_keep": record})
