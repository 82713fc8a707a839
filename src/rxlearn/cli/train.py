"""`rxlearn train`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from rxlearn.cli.options import Flag
from rxlearn.cli.progress import progress_bar
from rxlearn.cli.reading import AS_RECORDED, Reading
from rxlearn.cli.terminal import print_json, printable

if TYPE_CHECKING:
    from rxlearn.classification.trained import Trained


def train(
    data: Path,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o", metavar="DIR")],
    method: Annotated[str | None, Parameter(metavar="NAME")] = None,
    base: Annotated[str | None, Parameter(name="--from", metavar="shipped|DIR")] = None,
    samples: Annotated[Path | None, Parameter(metavar="PLAN.json")] = None,
    epochs: float | None = None,
    minutes: float | None = None,
    batch: int | None = None,
    learning_rate: float | None = None,
    no_augment: Flag = False,
    test_share: float = 0.1,
    length: int | None = None,
    seed: int = 0,
    device: str = "auto",
    json: Flag = False,
    reading: Reading = AS_RECORDED,
) -> None:
    """Train a classifier on labelled data. An interrupted run resumes when the same command is given again.

    Examples: `rxlearn train RML2016.10a_dict.pkl -o model`, `rxlearn train remotes/ --from shipped -o mine`

    Args:
        data: HDF5, a RadioML pickle, an .npz, or a folder of annotated SigMF or of one folder a class.
        output: The model folder to write.
        method: `default`, `pcnn`, `cldnn`, `resnet`, `lstm`, `moments`, `pet-cgdnn`, `awn`, `mcnet`,
            `accumulated-polar`, `depthwise`, `separable` or `naive-bayes`. `moments:raw,central` and the like
            choose the pooled moments.
        base: Fine-tune the shipped model on a few recordings, or continue from a model of your own.
        samples: Use only the samples that this plan from `rxlearn select` keeps. The model remembers it.
        epochs: Passes over the training data. By default 12, or 24 for the default under a plan.
        minutes: Train for this long instead.
        batch: Examples in a step, instead of the method's own number.
        learning_rate: Its peak, instead of the method's own.
        no_augment: Do not train on turned and mirrored copies.
        test_share: The share that is held out for `evaluate`.
        length: Samples in a window cut from recordings. By default 1024, or fewer if they are short.
        seed: Decides the first weights and the batches, but not the split.
        device: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        json: Print one JSON object.
    """
    from rxlearn.classification import training

    with progress_bar() as update:
        result = training.train(
            data,
            output,
            method=method,
            start=base,
            samples=samples,
            test_share=test_share,
            length=length,
            options=reading.options(),
            progress=update,
            epochs=epochs,
            minutes=minutes,
            batch=batch,
            learning_rate=learning_rate,
            augment=not no_augment,
            seed=seed,
            device=device,
        )
    if json:
        print_json(result.to_dict())
    else:
        print("\n".join(map(printable, _describe(result, data))))


def _describe(result: "Trained", data: Path) -> list[str]:
    facts, length = result.to_dict(), result.card.preprocessing.get("length")
    shown = ", ".join(facts["classes"][:30]) + ", ..." * (len(facts["classes"]) > 30)
    lines = [
        f"Wrote {result.folder}: {facts['method']}, {facts['parameters']:,} parameters",
        f"{len(facts['classes'])} classes: {shown}",
        f"Trained on {facts['training']:,} {f'windows of {length} samples' if length else 'stretches'}"
        + (f", {facts['steps']:,} steps in {facts['seconds']:,.0f} s" if "steps" in facts else "")
        + f", resumed from step {result.resumed_from:,}" * bool(result.resumed_from),
    ]
    if plan := result.card.sample_plan:
        lines.append(f"It keeps {plan['keep']} samples of each, by the {plan['method']} plan")
    if facts["validation"]:
        lines.append(
            f"Accuracy on {facts['validation']:,} for validation: {facts['validation_accuracy']:.1%}"
        )
    if facts["test"]:
        command = shlex.join(["rxlearn", "evaluate", str(result.folder), str(data)])
        lines.append(f"To score the {facts['test']:,} held out: {command}")
    return lines + [f"note: {note}" for note in result.notes]
