"""The networks that sample selection trains in passing, as functions of NumPy arrays."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from rxlearn.datasets.identity import spread
from rxlearn.dsp.arrays import Integers, Reals
from rxlearn.networks.catalogue import Method, sparse_method
from rxlearn.runtime.ranker import Ranker, Stage
from rxlearn.runtime.windows import Feed
from rxlearn.training import classifier
from rxlearn.training.examples import Examples
from rxlearn.training.hardware import choose_device, seeded
from rxlearn.training.loop import TrainingSettings, fit
from rxlearn.training.plan import Plan, Report

_USUAL_EPOCHS, _FEWEST_STEPS, _AT_ONCE, _MEASURED = 30, 300, 1 << 13, 4096


class _Standardised(nn.Module):
    """Gives each input value a mean of 0 and a variance of 1, so that a zero is an average sample."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, iq: Reals) -> None:
        super().__init__()
        self.register_buffer("mean", torch.from_numpy(iq.mean(axis=0)))
        self.register_buffer("deviation", torch.from_numpy(iq.std(axis=0) + 1e-6))

    def forward(self, iq: Tensor) -> Tensor:
        return (iq - self.mean) / self.deviation


def as_function(network: nn.Module, device: str = "cpu") -> Stage:
    """`network` in evaluation mode, taking any number of examples."""
    place = choose_device(device)
    network.to(place).eval()

    @torch.inference_mode()
    def run(values: Reals) -> Reals:
        size = max(_AT_ONCE // values.shape[-1], 1) if place.type == "cpu" else 4096
        parts = [network(part.to(place)) for part in torch.split(torch.from_numpy(values), size)]
        return (parts[0] if len(parts) == 1 else torch.cat(parts)).float().numpy(force=True)

    return run


def _lasting(plan: Plan, steps: int, examples: Examples, method: Method) -> Plan:
    fewest, most = (each * method.batch / len(examples.rows) for each in (min(steps, _FEWEST_STEPS), steps))
    return replace(plan, epochs=plan.epochs or min(max(_USUAL_EPOCHS, fewest), most))


def train_briefly(
    name: str,
    examples: Examples,
    tuning: Integers,
    plan: Plan,
    steps: int,
    report: Report | None,
    checkpoint: Path | None = None,
) -> Stage:
    """The method `name`, trained for `steps` unless the `plan` has epochs."""
    network, method = classifier.build(name, examples, plan.seed, examples.symbol_rate)
    plan = _lasting(plan, steps, examples, method)
    classifier.fit_classifier(network, method, examples, tuning, plan, checkpoint=checkpoint, report=report)
    return as_function(network, plan.device)


def train_ranker(
    name: str,
    examples: Examples,
    tuning: Integers,
    plan: Plan,
    steps: int,
    report: Report | None,
    checkpoint: Path | None = None,
) -> Ranker:
    """The same for whole windows, standardised, and cut into a body and a head where that saves work."""
    network, method = classifier.build(name, examples, plan.seed, examples.symbol_rate)
    layers, scaling = network.layers, _Standardised(examples.inputs(spread(examples.rows, _MEASURED)))
    network.layers = nn.Sequential(scaling, layers)
    plan = _lasting(plan, steps, examples, method)
    classifier.fit_classifier(network, method, examples, tuning, plan, checkpoint=checkpoint, report=report)
    body, reach, head = method.cut(layers) if method.cut else (nn.Identity(), 0, layers)
    return Ranker(as_function(head, plan.device), as_function(body, plan.device), reach, as_function(scaling))


def train_scout(
    examples: Examples,
    patterns: Integers,
    plan: Plan,
    steps: int,
    report: Report | None,
    checkpoint: Path | None = None,
) -> Stage:
    """The default network without its matcher, for any of `patterns` (n, keep) and those like them."""
    method, feed = sparse_method(examples.dataset.length, None, None), Feed(timed=True)
    with seeded(plan.seed):
        network = method.build(len(examples.classes), patterns.shape[1])

    def batches(rng: np.random.Generator, _: torch.device) -> tuple[Tensor, Tensor]:
        windows, rows = examples.draw(method.batch, rng, plan.augment)
        inputs = feed.at(windows, rng.choice(patterns, method.batch))
        return torch.from_numpy(inputs), torch.from_numpy(examples.labels[rows])

    settings = TrainingSettings(
        steps=_lasting(plan, steps, examples, method).steps(len(examples.rows), method.batch, steps),
        learning_rate=method.learning_rate,
        weight_decay=method.weight_decay,
        seed=plan.seed,
        device=plan.device,
        checkpoint_seconds=classifier.CHECKPOINT_SECONDS,
    )
    fit(
        network,
        batches,
        classifier.cross_entropy,
        settings,
        checkpoint=checkpoint,
        progress=classifier.reporter(report),
    )
    return as_function(network, plan.device)
