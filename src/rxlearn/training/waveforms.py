"""Training a separator or a diffusion prior on examples that are made as they are needed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from rxlearn.dsp.arrays import Reals
from rxlearn.errors import RxlearnError
from rxlearn.networks.separators import Design
from rxlearn.runtime.waveforms import Build, WaveformNetwork
from rxlearn.training.export import export_onnx
from rxlearn.training.hardware import choose_device, seeded
from rxlearn.training.loop import TrainingSettings, fit

Batch = tuple[dict[str, NDArray[Any]], Reals]
Draw = Callable[[np.random.Generator, int, int], Batch]
"""Makes a count of examples of some length: the network's inputs by name, and what it should give."""

_CPU_SAMPLES = 8192  # in a step at full size; a whole batch would take 8 GB and a minute
_VALIDATIONS, _PATIENCE = 40, 4
_VALIDATION_SAMPLES = 2**17


@dataclass(frozen=True)
class Lessons:
    """Examples from the `early` part of the recordings, none longer than `longest`, and from the `late`."""

    early: Draw
    late: Draw
    longest: int


def train_waveform_network(
    design: Design,
    size: str,
    fold: int,
    lessons: Lessons,
    settings: TrainingSettings,
    *,
    weights: Mapping[str, NDArray[Any]] | None = None,
    checkpoint: Path | None = None,
    progress: Callable[[float], None] = lambda done: None,
) -> tuple[WaveformNetwork, int]:
    """Fit `design` by mean squared error, from `weights` if given. With it comes the step it resumed from."""
    length, batch = min(design.length, lessons.longest), design.batch
    checks = max(_VALIDATION_SAMPLES // (length * batch), 4)
    if size == "full" and choose_device(settings.device).type == "cpu":
        length = min(length, _CPU_SAMPLES)
        batch, checks = _CPU_SAMPLES // length, 2
    length -= length % design.stride
    with seeded(settings.seed):
        network = design.build()
    if weights is not None:
        try:
            network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        except RuntimeError as error:
            raise RxlearnError("the model to start from has the weights of another network") from error
    rng = np.random.default_rng([settings.seed, 1])
    held_out = [_tensors(lessons.late(rng, batch, length)) for _ in range(checks)]

    def loss(model: nn.Module, example: tuple[dict[str, Tensor], Tensor]) -> Tensor:
        return nn.functional.mse_loss(model(**example[0]), example[1])

    def validate(model: nn.Module, device: torch.device) -> float:
        moved = (({name: each.to(device) for name, each in x.items()}, y.to(device)) for x, y in held_out)
        return float(np.mean([float(loss(model, example)) for example in moved]))

    settings = replace(
        settings,
        learning_rate=design.learning_rate / (1 if weights is None else 3),
        weight_decay=0,
        warmup=0.05 if size == "small" else 0.002,
        cosine=size == "small",
        patience=_PATIENCE,
        checkpoint_seconds=10 if size == "small" else 300,
        validations=_VALIDATIONS,
        tag=f"{batch} of {length}",
    )
    result = fit(
        network,
        lambda rng, _: _tensors(lessons.early(rng, batch, length)),
        loss,
        settings,
        validate=validate,
        checkpoint=checkpoint,
        progress=lambda state: progress(state.fraction),
    )
    inputs = held_out[0][0]
    build = Build(
        size,
        fold,
        inputs["steps"].shape[1] if "steps" in inputs else 0,
        design.stride,
        (4 if size == "full" else 16) * design.margin,
        design.margin,
        sum(each.numel() for each in network.parameters()),
        result.steps,
        round(result.seconds, 1),
    )
    return exported(network, build, inputs), result.resumed_from


def exported(network: nn.Module, build: Build, inputs: dict[str, Tensor]) -> WaveformNetwork:
    """`network` for chunks, given a batch of any `inputs` to it."""
    # Only diffusion batches its draws, and a batch of one exports in half the time.
    rows, chunk = [0, -1] if build.sources else [0], build.span + 2 * build.margin
    example = {name: each[rows] for name, each in inputs.items()}
    example["samples"] = example["samples"][..., torch.arange(chunk) % example["samples"].shape[-1]]
    dynamic = {name: {0: "batch"} for name in example} if build.sources else {}
    weights = {name: tensor.numpy(force=True) for name, tensor in network.state_dict().items()}
    return WaveformNetwork(export_onnx(network, example, dynamic, ["output"]), weights, build)


def _tensors(batch: Batch) -> tuple[dict[str, Tensor], Tensor]:
    return {name: torch.from_numpy(each) for name, each in batch[0].items()}, torch.from_numpy(batch[1])
