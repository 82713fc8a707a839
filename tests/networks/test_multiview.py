import numpy as np
import pytest
import torch

from rxlearn.classification.model import SHIPPED
from rxlearn.networks.multiview import Multiview
from rxlearn.networks.pooling import StatisticsPooling
from rxlearn.runtime import Network
from rxlearn.training.export import load_weights


def test_pooling_gives_mean_and_deviation():
    values = torch.randn(3, 4, 50, generator=torch.Generator().manual_seed(0))
    expected = np.concatenate([values.numpy().mean(axis=-1), values.numpy().std(axis=-1)], axis=1)
    np.testing.assert_allclose(StatisticsPooling()(values), expected, atol=1e-3)


def test_pooling_has_a_gradient_on_constant_input():
    values = torch.ones(1, 2, 8, requires_grad=True)
    StatisticsPooling()(values).sum().backward()
    np.testing.assert_allclose(values.grad, 1 / 8)


@pytest.mark.parametrize("length", [100, 4096, 30_001])
def test_the_shipped_graph_and_weights_agree_at_any_length(length):
    exported = Network(SHIPPED)
    sizes = exported.card.arguments
    network = Multiview(**sizes).eval()
    load_weights(SHIPPED, network)
    shapes = {
        "waveform": (2, length),
        "track": (4, length // 3),
        "spectra": (sizes["spectra"], 256),
        "rhythms": (sizes["rhythms"], 256),
        "summary": (sizes["summary"],),
    }
    rng = np.random.default_rng(length)
    inputs = {name: rng.standard_normal((1, *shape), np.float32) for name, shape in shapes.items()}
    expected = network(**{name: torch.from_numpy(values) for name, values in inputs.items()})
    np.testing.assert_allclose(exported.run(inputs)[0], expected.detach(), atol=1e-2)
