"""Training the symbol-rate network on blocks that a receiver has already worked on."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from rxlearn.dsp.arrays import Integers, Reals
from rxlearn.networks.symbol_rate import SymbolRateNetwork
from rxlearn.training.export import export_onnx
from rxlearn.training.hardware import seeded
from rxlearn.training.loop import TrainingSettings, fit

_BATCH, _SYMBOLS = 16, 256


def train_symbol_network(
    blocks: Sequence[tuple[Reals, Integers]],
    points: int,
    settings: TrainingSettings,
    progress: Callable[[float], None],
) -> bytes:
    """An ONNX graph fitted to `blocks` of features (channels, symbols) and the points sent (symbols,)."""
    features, sent = (torch.from_numpy(np.concatenate(part, axis=-1)) for part in zip(*blocks, strict=True))
    # The last tenth decides when to stop.
    cut, span = len(sent) * 9 // 10, min(_SYMBOLS, len(sent) // 10)
    with seeded(settings.seed):
        network = SymbolRateNetwork(len(features), points)

    def batches(rng: np.random.Generator, _: torch.device) -> tuple[Tensor, Tensor]:
        places = torch.from_numpy(rng.integers(cut - span, size=(_BATCH, 1)) + np.arange(span))
        return features[:, places].transpose(0, 1), sent[places]

    def loss(model: nn.Module, batch: tuple[Tensor, Tensor]) -> Tensor:
        return nn.functional.cross_entropy(model(batch[0]), batch[1])

    def validate(model: nn.Module, device: torch.device) -> float:
        return float(loss(model, (features[None, :, cut:].to(device), sent[None, cut:].to(device))))

    fit(network, batches, loss, settings, validate=validate, progress=lambda state: progress(state.fraction))
    return export_onnx(
        network, {"features": features[None, :, :span]}, {"features": {2: "symbols"}}, ["logs"]
    )
