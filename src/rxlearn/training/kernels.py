"""Training a deep kernel on the power criterion."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from rxlearn.dsp.arrays import Reals
from rxlearn.networks.deep_kernel import DeepKernel
from rxlearn.training.classifier import CHECKPOINT_SECONDS
from rxlearn.training.hardware import seeded
from rxlearn.training.loop import TrainingSettings, fit
from rxlearn.training.power import power_criterion, squared_distances

_BATCH, _EPOCHS, _STEPS, _CHECKED = 128, 40, (60, 1500), 512
Weights = tuple[tuple[Reals, ...], tuple[Reals, ...]]


def _loss(kernel: nn.Module, rows: Tensor) -> Tensor:
    deep, plain, share = kernel(rows)
    near = (1 - share) * torch.exp(-squared_distances(deep, deep)) + share
    return -power_criterion(near * torch.exp(-squared_distances(plain, plain)))  # type: ignore[no-any-return]


def _weights(network: nn.Module) -> Weights:
    arrays = [parameter.numpy(force=True) for parameter in network.parameters()]
    return tuple(arrays[::2]), tuple(arrays[1::2])


def train_kernel(
    background: Reals,
    target: Reals,
    mixed: bool,
    seed: int,
    device: str,
    checkpoint: Path | None,
    progress: Callable[[float], None],
) -> tuple[Weights, Weights | None, list[float], float]:
    """phi's weights and biases, psi's, the bandwidths and t. The last fifth of the rows says when to stop."""
    held = min(max(min(len(background), len(target)) // 5, 2), _CHECKED)
    sides = (background[:-held], target[:-held])
    checked = np.concatenate([background[-held:], target[-held:]])
    size = min(_BATCH, *map(len, sides))

    def batches(rng: np.random.Generator, _: torch.device) -> Tensor:
        return torch.from_numpy(np.concatenate([each[rng.choice(len(each), size, False)] for each in sides]))

    with seeded(seed), torch.no_grad():
        kernel = DeepKernel(background.shape[1:], mixed)
        spaces = kernel(batches(np.random.default_rng(seed), torch.device("cpu")))[:2]
        kernel.log_widths.copy_(
            torch.stack([squared_distances(each, each).median() + 1e-6 for each in spaces]).log() / 2
        )
    steps = int(np.clip(_EPOCHS * sum(map(len, sides)) // (2 * size), *_STEPS))
    settings = TrainingSettings(
        steps=steps,
        learning_rate=3e-3,
        seed=seed,
        device=device,
        precision="32",
        validations=20,
        checkpoint_seconds=CHECKPOINT_SECONDS,
    )
    fit(
        kernel,
        batches,
        _loss,
        settings,
        validate=lambda model, place: float(_loss(model, torch.from_numpy(checked).to(place))),
        checkpoint=checkpoint,
        progress=lambda state: progress(state.fraction),
    )
    psi = None if kernel.psi is None else _weights(kernel.psi)
    return _weights(kernel.phi), psi, kernel.log_widths.exp().tolist(), kernel.share.sigmoid().item() * mixed
