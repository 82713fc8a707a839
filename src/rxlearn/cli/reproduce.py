"""`rxlearn reproduce`."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from rxlearn.cli.progress import progress_bar
from rxlearn.cli.terminal import print_json, printable


def reproduce(
    experiment: Literal["shipped-model"],
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    quick: bool = False,
    seed: int = 0,
    json: bool = False,
) -> None:
    """Rerun an experiment. An interrupted run resumes when the same command is given again.

    Args:
        experiment: `shipped-model` simulates scenes, then trains and calibrates the default classifier.
        output: The model folder to write.
        quick: A scaled-down run that ends in minutes on a CPU, and gives a weaker model.
        seed: Decides the scenes and the first weights.
        json: Print the scores as one JSON object.
    """
    from rxlearn.experiments import shipped_model

    recipe = replace(shipped_model.QUICK if quick else shipped_model.Recipe(), seed=seed)
    work = output / f".work-{'quick' if quick else 'full'}-{seed}"
    with progress_bar() as update:
        card = shipped_model.build(output, work, recipe, update)
    shutil.rmtree(work)
    if json:
        print_json({"output": output, "scaled_down": quick, **card.scores})
        return
    print(
        f"Wrote {printable(output)}{' (scaled down)' * quick}. "
        f"On {card.scores['examples']:,} held-out examples: family {card.scores['family_accuracy']:.1%}, "
        f"modulation {card.scores['modulation_accuracy']:.1%}."
    )
