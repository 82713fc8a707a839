"""`rxlearn reproduce`."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from rxlearn.cli.outputs import check_folder
from rxlearn.cli.progress import progress_bar
from rxlearn.cli.terminal import print_json, printable
from rxlearn.errors import RxlearnError
from rxlearn.parallel import once

_Experiment = Literal[
    "moments-table1",
    "moments-figure3",
    "subsampling-table1",
    "subsampling-table2",
    "subsampling-figure7",
    "subsampling-figure8",
    "subsampling-figure9",
    "subsampling-figure10",
    "subsampling-figure11",
    "subsampling-figure12",
    "subsampling-figure13",
    "subsampling-figure14",
    "subsampling-figure15",
    "subsampling-lstm",
    "subsampling-retraining",
    "subsampling-overtraining",
    "subsampling-leak",
    "detection-trade-off",
    "detection-significance",
    "detection-images",
    "separation-curves",
    "separation-samples",
    "separation-alpha-rgs",
    "shipped-model",
]


def reproduce(
    experiment: _Experiment,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o", metavar="DIR")] = None,
    data: Path | None = None,
    target: Path | None = None,
    quick: bool = False,
    epochs: float | None = None,
    seed: int = 0,
    device: str = "auto",
    json: bool = False,
) -> None:
    """Rerun an experiment. An interrupted run resumes when the same command is given again.

    Example: `rxlearn reproduce subsampling-figure9 --data RML2016.10b.dat`

    Args:
        experiment: A table or figure of a paper. `shipped-model` trains the shipped classifier again.
        output: The folder for the results, or the model. By default `rxlearn-results`, or `rxlearn-model`.
        data: The paper's data set, or a recording of an interferer. Without it, the like is simulated.
        target: For detection, the target's examples. `--data` is then the background.
        quick: A scaled-down run that ends in minutes on a CPU.
        epochs: Train each network for this many instead.
        seed: Decides the simulated data and the first weights.
        device: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        json: Print the results as one JSON object.
    """
    if experiment == "shipped-model":
        if data or target or epochs:
            raise RxlearnError("shipped-model has its own recipe; leave out --data, --target and --epochs")
        _shipped_model(output or Path("rxlearn-model"), quick, seed, device, json)
        return
    from rxlearn.cli.sheets import describe_sheet
    from rxlearn.experiments import papers

    output = output or Path("rxlearn-results")
    check_folder(output)
    with progress_bar() as update:
        outcome = papers.reproduce(
            experiment,
            output,
            data=data,
            target=target,
            quick=quick,
            epochs=epochs,
            seed=seed,
            device=device,
            progress=update,
        )
    if json:
        print_json(outcome.record)
    else:
        print(describe_sheet(outcome.sheet) + "".join(f"\nWrote {printable(path)}" for path in outcome.files))


def _shipped_model(output: Path, quick: bool, seed: int, device: str, json: bool) -> None:
    from rxlearn.experiments import shipped_model

    recipe = replace(shipped_model.QUICK if quick else shipped_model.Recipe(), seed=seed)
    work = output / f".work-{'quick' if quick else 'full'}-{seed}"
    with progress_bar() as update:
        card = shipped_model.build(output, work, recipe, update, device)
    once(lambda: shutil.rmtree(work))
    if json:
        print_json({"output": output, "scaled_down": quick, **card.scores})
        return
    print(
        f"Wrote {printable(output)}{' (scaled down)' * quick}. "
        f"On {card.scores['examples']:,} held-out examples: family {card.scores['family_accuracy']:.1%}, "
        f"modulation {card.scores['modulation_accuracy']:.1%}."
    )
