"""Training the model of whole signals: its augmentation, its loss, its export, and fine-tuning."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rxlearn.dsp.arrays import Reals
from rxlearn.networks.multiview import Multiview
from rxlearn.parallel import once
from rxlearn.store import ModelCard, read_card
from rxlearn.store.checkpoints import Checkpoints
from rxlearn.training import classifier
from rxlearn.training.examples import Balanced
from rxlearn.training.export import load_weights, save_network
from rxlearn.training.hardware import seeded
from rxlearn.training.loop import TrainingSettings, fit
from rxlearn.training.plan import Plan, Report

Examples = dict[str, Tensor]
_CROP = 2048
_BATCH, _STEPS, _LEARNING_RATE = 48, 300, 4e-4
_Labelled = Sequence[tuple[dict[str, Reals], int]]


def inputs(examples: Examples, rows: Tensor | slice) -> Examples:
    return {name: values[rows].float() for name, values in examples.items() if name != "label"}


def augmented(views: Examples, rng: np.random.Generator, mirror: bool = True) -> Examples:
    """A random piece at a random carrier phase, and for half of the batch its `mirror` image in frequency."""
    start = int(rng.integers(views["waveform"].shape[-1] - _CROP + 1))
    i, q = views["waveform"][..., start : start + _CROP].unbind(1)
    phase = 2 * math.pi * torch.rand(len(i), 1, device=i.device)
    waveform = torch.stack([i * phase.cos() - q * phase.sin(), i * phase.sin() + q * phase.cos()], dim=1)
    track, spectra, half = views["track"].roll(start, dims=-1), views["spectra"], len(i) // 2 * mirror
    waveform[:half, 1] *= -1
    track[:half, 3] *= -1
    spectra[:half] = spectra[:half].flip(-1)
    # Noise and missing curves keep the network from learning examples by their random detail.
    noisy = {name: views[name] + 0.08 * torch.randn_like(views[name]) for name in ("spectra", "rhythms")}
    noisy = {name: values * (torch.rand_like(values[..., :1]) > 0.05) for name, values in noisy.items()}
    summary = views["summary"] + 0.12 * torch.randn_like(views["summary"])
    return {"waveform": waveform, "track": track, "summary": summary, **noisy}


def save_multiview(folder: Path, network: nn.Module, card: ModelCard, examples: Examples) -> None:
    example = {name: values.cpu() for name, values in inputs(examples, slice(2)).items()}
    dynamic = {
        name: {0: "batch"} | ({2: name + "_length"} if name in ("waveform", "track") else {})
        for name in example
    }
    once(lambda: save_network(folder, network.cpu(), card, example, dynamic, ["logits"]))


def _stacked(labelled: _Labelled) -> Examples:
    views = {
        name: torch.from_numpy(np.stack([each[name] for each, _ in labelled])) for name in labelled[0][0]
    }
    return views | {"label": torch.tensor([label for _, label in labelled])}


class _Settled(Multiview):
    """Never in training mode: a few recordings would spoil the batch norms' statistics."""

    def train(self, mode: bool = True) -> "_Settled":
        return super().train(False)


def fine_tune(
    base: Path,
    output: Path,
    card: ModelCard,
    own: _Labelled,
    rehearsal: _Labelled,
    plan: Plan,
    report: Report,
) -> tuple[ModelCard, int]:
    """Write the model for `card`, and return its final card and the step that it resumed from.

    A third of each batch is the user's `own`. On the rest, the answers of the model in `base` are the target.
    """
    earlier = read_card(base)
    teacher = _Settled(**earlier.arguments).eval()
    load_weights(base, teacher)
    with seeded(plan.seed):
        network = _Settled(**card.arguments).eval()
    classifier.inherit(network, base, earlier.classes, card.classes)
    mine, simulated = _stacked(own), _stacked(rehearsal)
    balanced, batch = Balanced(mine["label"].numpy()), plan.batch or _BATCH
    share = max(batch // 3, 1)

    def batches(rng: np.random.Generator, _: torch.device) -> tuple[Examples, Tensor]:
        rows = torch.from_numpy(balanced.draw(share, rng))
        # A user's classes may be each other's mirror images.
        first = augmented(inputs(mine, rows), rng, mirror=False)
        rest = augmented(inputs(simulated, torch.randint(len(rehearsal), (batch - share,))), rng)
        with torch.no_grad():
            taught = functional.pad(
                teacher(**rest).softmax(dim=1), (0, len(card.classes) - len(earlier.classes))
            )
        targets = torch.cat([functional.one_hot(mine["label"][rows], len(card.classes)), taught])
        return {name: torch.cat([first[name], rest[name]]) for name in first}, targets

    steps = plan.steps(len(own), share, _STEPS)
    rate, checkpoints = plan.learning_rate or _LEARNING_RATE, Checkpoints(output, card, plan.identity)
    result = fit(
        network,
        batches,
        lambda model, both: functional.cross_entropy(model(**both[0]), both[1]),
        TrainingSettings(
            steps=steps,
            minutes=plan.minutes,
            learning_rate=rate,
            seed=plan.seed,
            device=plan.device,
            checkpoint_seconds=classifier.CHECKPOINT_SECONDS,
        ),
        checkpoint=checkpoints.file(),
        progress=classifier.reporter(report),
    )
    report("Saving", 1)
    recipe = {
        "batch": batch,
        "learning_rate": rate,
        "steps": result.steps,
        "seconds": round(result.seconds, 1),
    }
    card = replace(
        card, recipe=recipe | card.recipe, scores={"parameters": classifier.parameter_count(network)}
    )
    save_multiview(output, network, card, mine if len(own) > 1 else simulated)
    checkpoints.clear()
    return card, result.resumed_from
