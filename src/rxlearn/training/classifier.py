"""Fitting a network to labelled windows, and saving it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rxlearn.dsp.arrays import Integers, Reals
from rxlearn.errors import RxlearnError
from rxlearn.networks.catalogue import Builder, Method, find_method, sparse_method
from rxlearn.parallel import keep_freed_memory, once
from rxlearn.runtime.calibration import fit_temperature
from rxlearn.runtime.windows import INPUT
from rxlearn.store import ModelCard, read_arrays
from rxlearn.training.examples import Examples
from rxlearn.training.export import export_onnx, save_network
from rxlearn.training.hardware import seeded
from rxlearn.training.loop import Progress, TrainingResult, TrainingSettings, fit
from rxlearn.training.plan import Plan, Report

_FEWEST_STEPS = 600
CHECKPOINT_SECONDS = 10
_ANY_BATCH = {INPUT: {0: "batch"}}
Architecture = str | nn.Module | Builder


class WindowNetwork(nn.Module):
    """Gives any network's input the one name that the runtime feeds."""

    def __init__(self, layers: nn.Module) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, iq: Tensor) -> Any:
        return self.layers(iq)


@dataclass(frozen=True)
class Fitted:
    network: WindowNetwork
    result: TrainingResult
    recipe: dict[str, Any]


def build(
    architecture: Architecture, examples: Examples, seed: int, rate: float | None
) -> tuple[WindowNetwork, Method]:
    """A network for `examples`, checked on two of them, and the settings that suit it."""
    if (kept := examples.feed.plan) and examples.feed.timed:
        method = sparse_method(kept.length, kept.indices, rate)
    elif isinstance(architecture, str):
        method = find_method(architecture, rate)
    else:
        method = Method((lambda *_: architecture) if isinstance(architecture, nn.Module) else architecture)
    classes, length = len(examples.classes), examples.length
    if length < method.shortest:
        raise RxlearnError(f"{architecture} needs windows of {method.shortest} samples or more, not {length}")
    with seeded(seed), torch.no_grad():
        try:
            network = WindowNetwork(method.build(classes, length)).cpu().eval()
        except TypeError as error:
            raise RxlearnError(f"the method must be a module, or take (classes, length): {error}") from error
        promise = f"the network must turn (batch, 2, {length}) into logits (batch, {classes})"
        try:
            shape = tuple(network(torch.ones(2, 2 + examples.feed.timed, length)).shape)
        except (RuntimeError, TypeError, AttributeError) as error:
            raise RxlearnError(f"{promise}, but it failed: {' '.join(str(error).split())[:200]}") from error
    if shape != (2, classes):
        raise RxlearnError(f"{promise}, but for a batch of 2 it gave {shape}")
    if not isinstance(architecture, str):  # Better to learn now than after training that it cannot be saved.
        export_onnx(network, _example(examples, 0), _ANY_BATCH, ["logits"])
    return network, method


def inherit(network: nn.Module, folder: str | Path, old: tuple[str, ...], new: tuple[str, ...]) -> None:
    """Start `network`, for the classes `new`, from the model in `folder`. Outputs are matched by name."""
    saved = {name: torch.tensor(each) for name, each in read_arrays(folder).items()}
    weights = network.state_dict()
    last = [name for name, layer in network.named_modules() if isinstance(layer, nn.Linear)][-1]
    shared = [name for name in new if name in old]
    for name, tensor in weights.items():
        by_class = name.rpartition(".")[0] == last
        wanted = (len(old), *tensor.shape[1:]) if by_class else tensor.shape
        if name not in saved or saved[name].shape != wanted:
            raise RxlearnError(f"{folder}: its weights are for another architecture or window length")
        if by_class:
            tensor[[new.index(each) for each in shared]] = saved[name][[old.index(each) for each in shared]]
        else:
            tensor.copy_(saved[name])


@torch.no_grad()
def logits_of(network: nn.Module, examples: Examples, rows: Integers) -> Reals:
    device = next(network.parameters()).device
    inputs = (torch.from_numpy(examples.inputs(each)).to(device) for each in examples.dataset.pieces(rows))
    return np.concatenate([network(iq).float().numpy(force=True) for iq in inputs])


def calibrated_loss(logits: Reals, labels: Integers) -> float:
    """Overconfidence is mended after training, so it should not count against a set of weights."""
    if not np.isfinite(logits).all():
        return float("nan")
    scaled = torch.from_numpy(logits / max(fit_temperature(logits, labels), 1))
    return float(functional.cross_entropy(scaled, torch.from_numpy(labels)))


def cross_entropy(model: nn.Module, batch: tuple[Tensor, Tensor]) -> Tensor:
    output = model(batch[0])
    logits, penalty = output if isinstance(output, tuple) else (output, 0)
    return torch.add(functional.cross_entropy(logits, batch[1]), penalty)


def reporter(report: Report | None) -> Callable[[Progress], None] | None:
    def tell(state: Progress) -> None:
        minutes = state.seconds * (1 - state.fraction) / state.fraction / 60
        assert report is not None
        report(f"Training, loss {state.loss:.3f}, about {max(minutes, 1):,.0f} min left", state.fraction)

    return tell if report else None


def _validations(plan: Plan, steps: int | None, batch: int, count: int) -> int:
    """As many as cost little. Against the clock, time spent validating is taken from training."""
    if steps is None or plan.minutes:
        return 2 if count > 500 else 10
    return min(max(steps * batch // (10 * count), 1), 10)


def fit_classifier(
    network: WindowNetwork,
    method: Method,
    examples: Examples,
    validation: Integers,
    plan: Plan,
    *,
    checkpoint: Path | None = None,
    report: Report | None = None,
    watch: Callable[[nn.Module], None] | None = None,
) -> Fitted:
    """Train `network`, and keep the weights that do best on the `validation` rows.

    It resumes from `checkpoint`, and saves there. `watch` sees each validation.
    """
    batch = plan.batch or method.batch
    usual = max(method.epochs * len(examples.rows) // batch, _FEWEST_STEPS)
    steps = plan.steps(len(examples.rows), batch, usual)
    settings = TrainingSettings(
        steps=steps,
        minutes=plan.minutes,
        learning_rate=plan.learning_rate or method.learning_rate,
        weight_decay=method.weight_decay,
        seed=plan.seed,
        device=plan.device,
        validations=10 if watch else _validations(plan, steps, batch, len(validation)),
        checkpoint_seconds=CHECKPOINT_SECONDS,
    )

    def batches(rng: np.random.Generator, _: torch.device) -> tuple[Tensor, Tensor]:
        iq, labels = examples.batch(batch, rng, plan.augment)
        return torch.from_numpy(iq), torch.from_numpy(labels)

    def validate(model: nn.Module, _: torch.device) -> float:
        if watch:
            watch(model)
        return calibrated_loss(logits_of(model, examples, validation), examples.labels[validation])

    recipe = {"batch": batch, "learning_rate": settings.learning_rate, "augment": plan.augment}
    keep_freed_memory()
    result = fit(
        network,
        batches,
        cross_entropy,
        settings,
        validate=validate,
        checkpoint=checkpoint,
        progress=reporter(report),
    )
    epochs = round(result.steps * batch / len(examples.rows), 2)
    facts = {
        "steps": result.steps,
        "epochs": epochs,
        "seconds": round(result.seconds, 1),
        "device": result.device,
    }
    return Fitted(network, result, recipe | facts)


def parameter_count(network: nn.Module) -> int:
    return sum(parameter.numel() for parameter in network.parameters())


def _example(examples: Examples, seed: int) -> dict[str, Tensor]:
    return {INPUT: torch.from_numpy(examples.batch(2, np.random.default_rng(seed), augment=True)[0])}


def save_classifier(folder: Path, network: WindowNetwork, card: ModelCard, examples: Examples) -> None:
    def save(seed: int) -> None:
        once(lambda: save_network(folder, network, card, _example(examples, seed), _ANY_BATCH, ["logits"]))

    try:
        save(0)
    except RxlearnError:
        # A sample on the edge of a histogram's cell can round either way, and fail the export's own check.
        save(1)
