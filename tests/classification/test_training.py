import csv
import json
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
import torch

import rxlearn
from rxlearn.cli import main
from rxlearn.datasets import from_arrays, split_dataset, synthesise
from rxlearn.errors import RxlearnError
from rxlearn.store import read_arrays
from rxlearn.synthesis.fsk import Fsk
from rxlearn.synthesis.linear import Linear

CLASSES = ["BPSK", "QPSK", "CPFSK"]
KEYS = {"modulations": CLASSES, "snr_db": [8, 20], "length": 64, "per_stream": 8}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return synthesise("radioml2016", tmp_path_factory.mktemp("data") / "a.h5", per_cell=400, **KEYS)


@pytest.fixture(scope="module")
def model(data, tmp_path_factory):
    return rxlearn.train(data.path, tmp_path_factory.mktemp("model") / "mine", epochs=8, batch=64)


@pytest.fixture(scope="module")
def bayes(data, tmp_path_factory):
    return rxlearn.train(data, tmp_path_factory.mktemp("model") / "bayes", method="naive-bayes")


def arrays(data, rows=slice(None), names=CLASSES):
    windows = data.read(rows)
    return {"iq": windows.samples, "mod": np.array(names)[windows.labels], "snr": windows.snr_db}


def test_the_default_learns_the_classes_and_their_symbol_rate(model, data):
    result = rxlearn.evaluate(model.folder, data.path)
    assert model.card.arguments["symbol_rate"] == pytest.approx(1 / 8, rel=0.02)
    assert (result.part, result.truth.rows.tolist()) == ("test", split_dataset(data).test.tolist())
    assert result.accuracy > 0.95
    assert result.scores[0].calibration_error < 0.05


def test_training_never_reads_the_test_rows(data, tmp_path):
    clean, test = data.read(), split_dataset(data).test
    spoiled = clean.samples.copy()
    spoiled[test] = 7
    for name, samples in (("a", clean.samples), ("b", spoiled)):
        rxlearn.train(
            from_arrays(samples, clean.labels, recordings=clean.streams),
            tmp_path / name,
            method=Tiny,
            epochs=1,
        )
    np.testing.assert_equal(read_arrays(tmp_path / "a"), read_arrays(tmp_path / "b"))


class Tiny(torch.nn.Module):
    def __init__(self, classes, length):
        super().__init__()
        self.out = torch.nn.Linear(1, classes)

    def forward(self, x):
        return self.out(10 * x.square().sum(dim=1).var(dim=1, keepdim=True) - 2)


def test_a_users_own_module_is_trained_in_place_and_scored(data, tmp_path):
    windows, module = data.read(np.flatnonzero(data.column("snr_db") == 20)), Tiny(2, 64)
    dataset = from_arrays(windows.samples, windows.labels // 2, windows.snr_db)
    trained = rxlearn.train(dataset, tmp_path, method=module, epochs=10, learning_rate=0.1)
    assert (trained.card.architecture, trained.card.scores["parameters"]) == ("custom", 4)
    np.testing.assert_array_equal(read_arrays(tmp_path)["layers.out.weight"], module.out.weight.detach())
    assert rxlearn.evaluate(tmp_path, dataset).scores[0].by_snr["20"].accuracy > 0.9
    with pytest.raises(
        RxlearnError, match=r"into logits \(batch, 3\), but for a batch of 2 it gave \(2, 2\)"
    ):
        rxlearn.train(data, tmp_path, method=module)


@pytest.mark.parametrize("method", ["awn", "cldnn", "moments:raw,central:per-channel"])
def test_published_networks_run_as_they_were_trained(data, tmp_path, method):
    dataset = from_arrays(data.column("samples", slice(200))[:, :12], data.column("labels", slice(200)))
    trained = rxlearn.train(dataset, tmp_path, method=method, epochs=1)
    answers = rxlearn.evaluate(tmp_path, dataset, everything=True)
    right = answers.scores[0].predicted == answers.truth.labels
    assert right[answers.split.validation].mean() == pytest.approx(
        trained.card.scores["validation_accuracy"], abs=1e-3
    )


def test_classes_are_matched_by_name(model, tmp_path):
    keys = KEYS | {"modulations": ["8PSK", "CPFSK", "BPSK"]}
    other = synthesise("radioml2016", tmp_path / "b.h5", seed=1, per_cell=40, **keys)
    np.savez(tmp_path / "b.npz", **arrays(other, names=["8psk", "cp-fsk", "bpsk"]))
    result = rxlearn.evaluate(model.folder, tmp_path / "b.npz")
    assert (result.part, result.left_out, len(result.truth.rows)) == ("all", ("8psk",), 160)
    assert result.accuracy > 0.95
    with pytest.raises(RxlearnError, match=r"none of its classes \(x, y, z\)"):
        rxlearn.evaluate(model.folder, from_arrays(*arrays(other, names=list("xyz")).values()))


def test_training_windows_are_recognised_in_another_file(bayes, data, tmp_path):
    shutil.copy(data.path, tmp_path / "renamed.h5")
    assert rxlearn.evaluate(bayes.folder, tmp_path / "renamed.h5").part == "test"
    some = arrays(data, slice(100, 400))
    np.savez(tmp_path / "some.npz", **some | {"iq": some["iq"] / some["iq"][:, :1]})
    with pytest.raises(RxlearnError, match="the very samples"):
        rxlearn.evaluate(bayes.folder, tmp_path / "some.npz")
    assert len(rxlearn.evaluate(bayes.folder, tmp_path / "some.npz", everything=True).truth.rows) == 300


def test_evaluate_side_by_side_with_every_output(model, bayes, data, tmp_path, capsys):
    outputs = {"--report": "a.html", "--predictions": "p.csv", "--split": "s.csv"}
    options = [str(each) for option, name in outputs.items() for each in (option, tmp_path / name)]
    assert main(["evaluate", str(model.folder), str(bayes.folder), str(data.path), "--json", *options]) == 0
    first, second = map(json.loads, capsys.readouterr().out.splitlines())
    assert first["interval"][0] > second["interval"][1]
    assert list(first["by_snr"]) == ["8", "20"]
    assert np.trace(first["confusion"]) / first["count"] == first["accuracy"]
    answers, parts = (
        list(csv.DictReader((tmp_path / name).read_text().splitlines())) for name in ("p.csv", "s.csv")
    )
    own = [row for row in answers if row["model"] == first["model"]]
    assert np.mean([row["label"] == row["predicted"] for row in own]) == first["accuracy"]
    assert [row["row"] for row in own] == [row["row"] for row in parts if row["part"] == "test"]
    assert "bayes at 20 dB" in (tmp_path / "a.html").read_text()


def test_a_split_of_other_data_is_refused_before_scoring(bayes, data, tmp_path, capsys, monkeypatch):
    monkeypatch.delattr("rxlearn.classification.evaluation._answer")
    np.savez(other := tmp_path / "a.npz", **arrays(data, slice(100, 400)))
    assert main(["evaluate", str(bayes.folder), str(other), "--split", str(tmp_path / "s.csv")]) != 0
    assert "no split to save" in capsys.readouterr().err


def test_class_names_stay_text(data, tmp_path, capsys):
    np.savez(tmp_path / "a.npz", **arrays(data, names=["=1+1", "<script>", "\x1b[2J"]))
    paths = [str(tmp_path / name) for name in ("m", "a.npz", "a.html", "a.csv")]
    assert main(["train", paths[1], "-o", paths[0], "--method", "naive-bayes"]) == 0
    assert main(["evaluate", *paths[:2], "--report", paths[2], "--predictions", paths[3]]) == 0
    assert "\x1b" not in capsys.readouterr().out
    assert "<script>" not in (tmp_path / "a.html").read_text()
    assert ",'=1+1," in (tmp_path / "a.csv").read_text()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"mod": np.full(2400, "a")}, [], "only the class 'a'"),
        (
            {"iq": np.where(np.arange(2400)[:, None] == 1234, np.nan, np.ones(8, complex))},
            [],
            "1,234 holds NaN",
        ),
        ({"iq": np.ones((2, 8), complex), "mod": ["a", "b"], "snr": [0, 0]}, [], "too few"),
        ({"iq": np.ones((2400, 8), complex)}, ["--method", "pet-cgdnn"], "12 samples or more"),
        ({}, ["--method", "vgg"], "unknown method 'vgg'"),
        ({}, ["--epochs", "0"], "--epochs must be above 0"),
        ({}, ["--test-share", "1"], "--test-share must be"),
        ({}, ["--from", "shipped"], "give labelled recordings"),
    ],
)
def test_bad_training_input_gets_one_line_and_no_model(data, tmp_path, capsys, change, options, message):
    np.savez(tmp_path / "a.npz", **arrays(data) | change)
    assert main(["train", str(tmp_path / "a.npz"), "-o", str(tmp_path / "m"), *options]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "m").exists()


def test_a_killed_run_resumes_to_the_same_weights(model, data, tmp_path):
    script = (
        "import sys, rxlearn.training.classifier as c; c.CHECKPOINT_SECONDS = 0.2; "
        "from rxlearn.cli import main; main(sys.argv[1:])"
    )
    options = ["train", str(data.path), "-o", str(tmp_path), "--epochs", "8", "--batch", "64"]
    with subprocess.Popen([sys.executable, "-c", script, *options]) as process:
        while process.poll() is None and not any(tmp_path.glob(".checkpoint-*")):
            time.sleep(0.01)
        process.kill()
    assert rxlearn.train(data.path, tmp_path, epochs=8, batch=64).resumed_from > 0
    np.testing.assert_equal(read_arrays(tmp_path), read_arrays(model.folder))
    assert not any(tmp_path.glob(".checkpoint-*"))


def test_continuing_from_a_model_keeps_what_it_knew(model, tmp_path):
    keys = KEYS | {"modulations": ["AM-DSB", "QPSK", "BPSK"]}
    other = synthesise("radioml2016", tmp_path / "b.h5", seed=1, per_cell=80, **keys)
    rxlearn.train(other, tmp_path / "m", start=model.folder, epochs=0.01, learning_rate=1e-6)
    by_class = rxlearn.evaluate(tmp_path / "m", other, everything=True).scores[0].by_class
    assert min(by_class[name].accuracy for name in ("QPSK", "BPSK")) > 0.85


def test_classify_names_signals_of_any_rate_with_a_model_of_windows(model, air):
    air.add(Linear("bpsk", 1 / 30), center=-0.3)
    air.add(Linear("qpsk", 1 / 21), center=0.05, width=0.065)
    air.add(Fsk(2, 1 / 25, 0.5), center=0.3)
    signals = sorted(rxlearn.classify(air.samples, model=model.folder).signals, key=lambda each: each.center)
    assert [(each.modulation, each.family) for each in signals] == [
        ("BPSK", "psk"),
        ("QPSK", "psk"),
        ("CPFSK", "fsk"),
    ]
