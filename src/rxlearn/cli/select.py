"""`rxlearn select`."""

import itertools
import shlex
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from rxlearn.cli.options import Flag, parse_fraction
from rxlearn.cli.outputs import check_writable
from rxlearn.cli.progress import progress_bar
from rxlearn.cli.reading import AS_RECORDED, Reading
from rxlearn.cli.terminal import print_json, printable

if TYPE_CHECKING:
    from rxlearn.store import SamplePlan

_PAPER = Parameter(group="The subsampling paper's methods")


def select(
    data: Path,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o", metavar="PLAN.json")],
    keep: Annotated[int | None, Parameter(metavar="K")] = None,
    accuracy: Annotated[str | None, Parameter(metavar="A")] = None,
    method: Annotated[str, Parameter(metavar="NAME")] = "default",
    min_gap: int = 1,
    per_snr: Annotated[bool | None, Parameter(negative="--all-snrs")] = None,
    ranker: Annotated[list[str] | None, _PAPER, Parameter(metavar="NAME|DIR")] = None,
    windows: Annotated[int, _PAPER] = 500,
    exact: Annotated[Flag, _PAPER] = False,
    epsilon: Annotated[float | None, _PAPER] = None,
    budget: Annotated[int, _PAPER] = 8,
    no_score: Flag = False,
    epochs: float | None = None,
    test_share: float = 0.1,
    length: int | None = None,
    seed: int = 0,
    device: str = "auto",
    json: Flag = False,
    reading: Reading = AS_RECORDED,
) -> None:
    """Choose which samples of a window to keep, and say what that costs. An interrupted run resumes.

    Examples: `rxlearn select RML2016.10b.dat --keep 16 -o plan.json`,
    `rxlearn select sim.h5 --accuracy 80% --min-gap 4 -o plan.json`

    Args:
        data: Labelled data, as for `train`.
        output: The plan to write, for `train --samples`.
        keep: How many samples of each window.
        accuracy: In place of `--keep`: the fewest samples that reach this, as 0.8 or 80%.
        method: `default`; the paper's `subsampler-net`, `holistic`, `epsilon-greedy` and `ensemble`; or
            `uniform`, `block`, `random`, `magnitude`, `pca`, `laplacian`, `fisher`, `rfs` or `fqi`.
        min_gap: The least distance between kept samples: the data's rate over the converter's top rate.
        per_snr: A choice for each SNR label, or one for all. By default only `ensemble` has one for each.
        ranker: A method of `train`, or a trained model. Repeat it for an ensemble.
        windows: How many a ranker is judged on.
        exact: Pick just what the paper's loops would, at many times the cost.
        epsilon: The share of the samples that `epsilon-greedy` tries at each step. By default two of them.
        budget: The most networks that a tree search trains at each SNR.
        no_score: Do not measure the plan's accuracy, which takes three short trainings.
        epochs: How long every network trains, instead of a fixed number of steps.
        test_share: The share that is left unseen, as in `train`.
        length: Samples in a window cut from recordings.
        seed: Decides the first weights and the draws.
        device: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        json: Print the plan as one JSON object.
    """
    from rxlearn.selection import planning
    from rxlearn.store.sample_plan import plan_path

    check_writable(plan_path(output))
    with progress_bar() as update:
        plan = planning.select(
            data,
            keep,
            accuracy=None if accuracy is None else parse_fraction("--accuracy", accuracy),
            output=output,
            method=method,
            min_gap=min_gap,
            per_snr=per_snr,
            ranker=[
                name for each in ranker or () for name in ([each] if Path(each).exists() else each.split(","))
            ],
            windows=windows,
            exact=exact,
            epsilon=epsilon,
            budget=budget,
            score=not no_score,
            epochs=epochs,
            test_share=test_share,
            length=length,
            options=reading.options(),
            seed=seed,
            device=device,
            progress=update,
        )
    if json:
        print_json({"output": output, **plan.to_dict()})
        return
    command = ["rxlearn", "train", str(data), "--samples", str(output), "-o", "model"]
    command += ["--test-share", f"{test_share:g}"] * (test_share != 0.1)
    heading = f"Wrote {output}: {plan.keep} of {plan.length} samples, by the {plan.method} method"
    lines = [heading, *_samples(plan), *_costs(plan), "", f"To train on them: {shlex.join(command)}"]
    print("\n".join(map(printable, lines)))


def _listed(start: str, indices: Sequence[int]) -> list[str]:
    strides = {after - before for before, after in itertools.pairwise(indices)}
    text = " ".join(map(str, indices))
    if len(strides) == 1 and len(indices) > 3:
        text = f"{indices[0]} to {indices[-1]} in steps of {strides.pop()}"
    return textwrap.wrap(start + text, 80, subsequent_indent=" " * len(start))


def _samples(plan: "SamplePlan") -> Iterator[str]:
    if plan.rule:
        yield "Samples: the largest of each window"
    if plan.indices:
        yield from _listed("Samples, from 0: ", plan.indices)
    for level in plan.levels:
        yield from _listed(f"{level.snr_db:4g} dB: ", level.indices)
    if spent := [each for each in plan.recipe.get("searches", ()) if not each["beaten"]]:
        where = ", ".join(f"{each['snr_db']:g}" for each in spent) + " dB" if plan.levels else "all SNRs"
        yield f"note: at {where} no set passed the bar within the --budget, so the best was kept"


def _costs(plan: "SamplePlan") -> Iterator[str]:
    if not (scores := plan.scores):
        return
    yield from (
        "",
        f"Accuracy on {scores['windows']:,} validation windows after a short training, with 95% intervals:",
    )
    rows = {
        "This plan": scores,
        f"{plan.keep} uniform": scores["uniform"],
        f"All {plan.length}": scores["whole"],
    }
    for name, each in rows.items():
        low, high = each["interval"]
        yield f"  {name:<13}{each['accuracy']:7.1%}  ({100 * low:.1f}-{100 * high:.1f})"
    if tried := scores.get("by_keep"):
        yield "Tried: " + ", ".join(f"{keep} gave {value:.1%}" for keep, value in tried.items())
    if scores["accuracy"] < scores["uniform"]["interval"][0]:
        yield "note: uniform sampling did better here; try more --epochs, or --method uniform"
    if scores["interval"][0] <= scores["chance"]:
        yield f"note: that is no better than always naming the commonest class ({scores['chance']:.1%})"
