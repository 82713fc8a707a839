from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from rxlearn.errors import RxlearnError
from rxlearn.networks.default import DefaultNetwork
from rxlearn.networks.wavenet import LearnedDilation
from rxlearn.runtime import Network
from rxlearn.runtime.session import Session
from rxlearn.store import ModelCard, read_onnx
from rxlearn.training.export import export_onnx, load_weights, save_network


class Pooled(nn.Module):
    def __init__(self, width=4):
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv1d(2, width, 5, stride=2, padding=2),
            nn.BatchNorm1d(width),
            nn.MaxPool1d(3, 2, 1),
            nn.Dropout(0.5),
        )
        self.head = nn.Linear(2 * width + 1, 3)

    def forward(self, iq, snr):
        x = self.body(iq)
        features = torch.cat([x.mean(-1), x.std(-1), snr], dim=1)
        return self.head(features), features


class Forward(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    torch.manual_seed(0)
    folder, network = tmp_path_factory.mktemp("model"), Pooled()
    example = {"snr": torch.randn(3, 1), "iq": torch.randn(3, 2, 32)}  # Not in the order of forward.
    network(**example)  # Moves the batch-norm statistics off their defaults.
    dynamic = {"iq": {0: "batch", 2: "time"}, "snr": {0: "batch"}}
    save_network(folder, network, ModelCard("test", "pooled"), example, dynamic, ["logits", "features"])
    assert network.training
    return folder, network.eval()


@pytest.mark.parametrize(("batch", "length"), [(1, 17), (5, 1000)])
def test_the_saved_network_matches_torch_at_any_size(saved, batch, length):
    folder, network = saved
    iq, snr = torch.randn(batch, 2, length), torch.randn(batch, 1)
    results = Network(folder).run({"iq": iq.numpy(), "snr": snr.numpy()})
    for result, expected in zip(results, network(iq, snr), strict=True):
        np.testing.assert_allclose(result, expected.detach(), atol=1e-5)


def test_the_default_is_traced_and_takes_any_batch(monkeypatch):
    monkeypatch.delattr("rxlearn.training.export._captured")
    network, iq = DefaultNetwork(3, 64, 1 / 8).eval(), torch.randn(7, 2, 64)
    graph = export_onnx(network, {"iq": iq[:2]}, {"iq": {0: "batch"}}, ["y"])
    (logits,) = Session(graph, "test").run({"iq": iq.numpy()})
    np.testing.assert_allclose(logits, network(iq).detach(), atol=1e-4)


def test_an_operation_that_tracing_lacks_is_exported_quietly(capfd):
    network, hidden = LearnedDilation(2, 3, 2), torch.randn(1, 2, 16)
    graph = export_onnx(network, {"hidden": hidden}, {}, ["y"])
    (result,) = Session(graph, "test").run({"hidden": hidden.numpy()})
    np.testing.assert_allclose(result, network(hidden).detach(), atol=1e-5)
    assert capfd.readouterr() == ("", "")


def test_the_graph_holds_no_paths(saved):
    graph = read_onnx(saved[0])
    for trace in (str(Path(__file__).parent), "site-packages", ".py", "stack_trace"):
        assert trace.encode() not in graph


def test_weights_load_back_only_into_the_same_architecture(saved):
    folder, network = saved
    fresh = Pooled()
    load_weights(folder, fresh)
    torch.testing.assert_close(fresh.state_dict(), network.state_dict(), rtol=0, atol=0)
    with pytest.raises(RxlearnError, match=r"'body.0.weight' is \(4, 2, 5\) there and \(6, 2, 5\)"):
        load_weights(folder, Pooled(width=6))


@pytest.mark.parametrize(
    ("function", "batch", "message"),
    [
        (lambda x: x + 1, 1, "at least 2 long on axis 0"),
        (lambda x: x + torch.rand_like(x), 2, "differs from torch"),
        (lambda x: x + x.new_tensor(list(range(len(x))))[:, None], 2, "cannot"),
        (lambda x: x if x.sum().item() > 0 else -x, 2, "depends on a tensor's values"),
        (lambda x: (x + 1, x + 2), 2, "returns 2 outputs"),
    ],
)
def test_an_unfaithful_export_is_refused_quietly(function, batch, message, capfd):
    with pytest.raises(RxlearnError, match=message) as caught:
        export_onnx(Forward(function), {"x": torch.ones(batch, 4)}, {"x": {0: "batch"}}, ["y"])
    assert "\n" not in str(caught.value)
    assert capfd.readouterr() == ("", "")
