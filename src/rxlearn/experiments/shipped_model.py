"""The recipe of the shipped classifier: simulate, train, calibrate, score, save."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy import special
from torch import Tensor, nn

from rxlearn.classification import features
from rxlearn.classification.model import ARCHITECTURE, CLASSES, TASK
from rxlearn.dsp.arrays import Reals
from rxlearn.dsp.modulations import FAMILY_OF
from rxlearn.experiments.example_pool import SHARD_SCENES, make_shards, read_shard
from rxlearn.networks.multiview import Multiview
from rxlearn.runtime.calibration import expected_calibration_error, fit_temperature
from rxlearn.store import ModelCard
from rxlearn.store.folder import check_replaceable
from rxlearn.training.hardware import choose_device, launch
from rxlearn.training.loop import Progress, TrainingSettings, fit
from rxlearn.training.multiview import Examples, augmented, inputs, save_multiview

_FAMILIES = [FAMILY_OF.get(name, name) for name in CLASSES]
_SAME_FAMILY = np.equal.outer(_FAMILIES, _FAMILIES)


@dataclass(frozen=True)
class Recipe:
    """Scenes for training; `held_out_scenes` each for choosing weights and temperature, and for scoring."""

    scenes: int = 24_000
    held_out_scenes: int = 1_500
    steps: int = 7_000
    batch: int = 96
    learning_rate: float = 3e-3
    weight_decay: float = 0.2
    seed: int = 0


QUICK = Recipe(scenes=4_000, held_out_scenes=500, steps=1_200, batch=64)


def _load(paths: list[Path], device: torch.device) -> Examples:
    shards = [{k: torch.from_numpy(v).to(device) for k, v in read_shard(path).items()} for path in paths]
    return {name: torch.cat([shard.pop(name) for shard in shards]) for name in list(shards[0])}


def _loss(logits: Tensor, labels: Tensor, same_family: Tensor) -> Tensor:
    """Cross-entropy of the modulation plus that of the family, which matters more to users."""
    family = logits.log_softmax(dim=1).masked_fill(~same_family[labels], -1e4).logsumexp(dim=1)
    return nn.functional.cross_entropy(logits, labels, label_smoothing=0.005) - family.mean()


@torch.no_grad()
def _logits(network: nn.Module, examples: Examples) -> Tensor:
    starts = range(0, len(examples["label"]), 256)
    return torch.cat([network(**inputs(examples, slice(start, start + 256))) for start in starts])


def _temperature(logits: Tensor, examples: Examples) -> float:
    return fit_temperature(logits.numpy(force=True), examples["label"].numpy(force=True))


def _calibrated_loss(network: nn.Module, examples: Examples, same_family: Tensor) -> float:
    """Overconfidence is mended after training, so it should not count against a set of weights."""
    logits = _logits(network, examples)
    return float(_loss(logits / _temperature(logits, examples), examples["label"], same_family))


def _scores(logits: Reals, labels: Any) -> dict[str, Any]:
    probabilities = special.softmax(logits, axis=1)
    by_family = probabilities @ _SAME_FAMILY
    right, exact = _SAME_FAMILY[by_family.argmax(axis=1), labels], probabilities.argmax(axis=1) == labels
    return {
        "examples": len(labels),
        "family_accuracy": round(float(right.mean()), 4),
        "modulation_accuracy": round(float(exact.mean()), 4),
        "family_calibration_error": round(expected_calibration_error(by_family.max(axis=1), right), 4),
        "by_class": {CLASSES[k]: round(float(exact[labels == k].mean()), 3) for k in np.unique(labels)},
    }


def build(
    folder: Path, work: Path, recipe: Recipe, report: Callable[[str, float], None], device_name: str = "auto"
) -> ModelCard:
    """Write the model to `folder`. `work` keeps examples and a checkpoint, so a second call resumes.

    `report` hears what is being done and the share of it that is done.
    """
    check_replaceable(folder, [TASK])
    choose_device(device_name)
    settings = TrainingSettings(
        steps=recipe.steps,
        learning_rate=recipe.learning_rate,
        weight_decay=recipe.weight_decay,
        seed=recipe.seed,
        device=device_name,
        tag=repr(recipe),
    )
    held, shards = (math.ceil(count / SHARD_SCENES) for count in (recipe.held_out_scenes, recipe.scenes))
    paths = make_shards(work, recipe.seed, 2 * held + shards, lambda done: report("simulating", done))
    device = launch(settings).device  # Each process keeps the examples on its own GPU.
    test, validation, training = (
        _load(part, device) for part in (paths[:held], paths[held : 2 * held], paths[2 * held :])
    )
    same_family = torch.from_numpy(_SAME_FAMILY).to(device)

    def batches(rng: np.random.Generator, _: torch.device) -> tuple[Examples, Tensor]:
        rows = torch.randint(len(training["label"]), (recipe.batch,), device=device)
        return augmented(inputs(training, rows), rng), training["label"][rows]

    def tell(state: Progress) -> None:
        report(
            f"training, loss {state.loss:.3f}, validation {state.validation or math.nan:.3f}", state.fraction
        )

    torch.manual_seed(recipe.seed)
    arguments = {"classes": len(CLASSES)} | {
        name: test[name].shape[1] for name in ("spectra", "rhythms", "summary")
    }
    network = Multiview(**arguments)
    result = fit(
        network,
        batches,
        lambda model, batch: _loss(model(**batch[0]), batch[1], same_family),
        settings,
        validate=lambda model, _: _calibrated_loss(model, validation, same_family),
        checkpoint=work / "checkpoint.pt",
        progress=tell,
    )
    network.to(device)
    temperature = _temperature(_logits(network, validation), validation)
    card = ModelCard(
        TASK,
        ARCHITECTURE,
        arguments,
        CLASSES,
        preprocessing={"features": features.VERSION},
        recipe=asdict(recipe)
        | {"examples": len(training["label"]), "device": device.type, "seconds": round(result.seconds)},
        seed=recipe.seed,
        scores=_scores(
            _logits(network, test).numpy(force=True) / temperature, test["label"].numpy(force=True)
        ),
        calibration={"temperature": temperature},
    )
    save_multiview(folder, network, card, test)
    return card
