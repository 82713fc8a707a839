import json
import sys
import typing
from dataclasses import replace

import numpy as np
import pytest

from rxlearn import RxlearnError
from rxlearn.cli import main, reproduce
from rxlearn.datasets import synthesise
from rxlearn.experiments import detection_talk, moments_paper, papers, separation_talk, subsampling_paper
from rxlearn.experiments.setting import Setting
from rxlearn.report.sheet import Sheet
from rxlearn.separation import request


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    keys = {
        "modulations": ["AM-DSB", "BPSK", "QAM16", "QAM64"],
        "snr_db": [0, 18],
        "length": 32,
        "per_stream": 2,
    }
    return synthesise("radioml2016", tmp_path_factory.mktemp("data") / "a.h5", per_cell=150, **keys).path


def test_table_2_cannot_tell_the_qams_apart_and_says_that_it_is_scaled_down(tmp_path, capsys):
    assert main(["reproduce", "subsampling-table2", "--quick", "-o", str(tmp_path)]) == 0
    assert "scaled down" in capsys.readouterr().out
    record = json.loads((tmp_path / "subsampling-table2-quick.json").read_text())
    assert len(record["results"]) == 4
    assert record["results"]["QAM16 vs QAM64"]["accuracy"] == pytest.approx(0.5, abs=0.03)


def test_table_1_and_figure_3_share_their_runs(data, tmp_path, monkeypatch):
    rows = ("mean", "raw,central")
    monkeypatch.setattr(moments_paper, "PUBLISHED", {name: moments_paper.PUBLISHED[name] for name in rows})
    monkeypatch.setattr(moments_paper, "TABLE_1", {"some": rows})
    table = papers.reproduce("moments-table1", tmp_path, data=data, quick=True, epochs=2).record["results"]
    assert table["mean"]["orders"] == [1]
    assert not np.isin(table["raw,central"]["orders"], [1, 2]).any()
    monkeypatch.delattr(moments_paper.classifier, "fit_classifier")
    figure = papers.reproduce("moments-figure3", tmp_path, data=data, quick=True, epochs=2)
    history = figure.record["results"]["mean"]
    assert len(history["seconds"]) == 10
    assert np.all(np.diff(history["seconds"]) > 0)
    assert "kurtosis before pooling" in figure.files[0].read_text()


def test_a_figure_compares_methods_on_the_users_data(data, tmp_path):
    setting = Setting(tmp_path, data, True, 4, 0, lambda *_: None)
    sheet, results = subsampling_paper._compared(setting, "Figure", ["awn", "naive-bayes"])
    assert [series.name for series in sheet.curves[0].series] == ["awn", "naive-bayes"]
    assert results["awn"]["part"] == "test"
    assert results["awn"]["by_snr"]["18"] > 0.4


def test_the_leak_beats_any_honest_cut_and_fails_without_the_label(tmp_path):
    keys = {"modulations": ["QPSK", "8PSK", "QAM16", "QAM64"], "snr_db": [18], "length": 32, "per_stream": 2}
    alike = synthesise("radioml2016", tmp_path / "a.h5", per_cell=600, **keys).path
    results = papers.reproduce("subsampling-leak", tmp_path, data=alike, quick=True, epochs=8).record[
        "results"
    ]
    accuracy = {name: each["accuracy"] for name, each in results.items()}
    assert accuracy["A random set for each class"] > 0.8
    assert (
        max(accuracy[name] for name in ("All samples", "Uniform", "That model, cut without the label")) < 0.55
    )


def test_figure_7_finds_the_band_of_eight_samples_a_symbol(tmp_path):
    edge = papers.reproduce("subsampling-figure7", tmp_path, quick=True).record["results"]["edge"]
    assert edge == pytest.approx(1 / 14, abs=0.015)


def test_the_default_has_under_half_the_published_errors_of_alpha_rgs(tmp_path, monkeypatch):
    monkeypatch.setattr(separation_talk, "_QUICK_STEPS", 2)
    monkeypatch.setattr(request, "QUICK", replace(request.QUICK, iterations=1))
    results = papers.reproduce("separation-alpha-rgs", tmp_path, quick=True).record["results"]
    inner, whole = (
        np.mean(each["curves"]["default"]["ber"][:5]) for each in (results, results["whole_frames"])
    )
    assert inner < 2e-3
    assert whole < 0.03
    assert (results["bits"], results["whole_frames"]["bits"]) == (4 * 2 * (160 - 16), 4 * 2 * 160)
    assert np.mean(results["curves"]["lmmse"]["ber"][:5]) > 0.2


def test_trials_take_their_sinr_from_the_stretch_that_is_tested_on(tmp_path):
    fading = np.linspace(2, 0.1, 10_000) * np.complex64(1j)
    _, late = separation_talk._recorded(Setting(tmp_path, None, True, None, 0, print), fading)
    assert np.mean(np.abs(late.pieces[0][0]) ** 2) == pytest.approx(1, rel=1e-3)


def test_an_experiment_on_known_symbols_refuses_a_target(tmp_path, monkeypatch):
    monkeypatch.delattr(detection_talk, "l2_error")
    with pytest.raises(RxlearnError, match="100 known symbols"):
        papers.reproduce("detection-trade-off", tmp_path, target="a.csv")


@pytest.mark.skipif(sys.platform != "linux", reason="the limit is Linux's")
@pytest.mark.parametrize(("most", "culprit"), [(100, "json"), (2000, "html")])
def test_a_full_disk_leaves_the_earlier_results_whole(tmp_path, monkeypatch, capsys, most, culprit):
    import resource

    def experiment(setting):
        return Sheet("Name", f"seed {setting.seed}"), {"values": [setting.seed] * 20}

    monkeypatch.setitem(papers.EXPERIMENTS, "detection-images", experiment)
    command = ["reproduce", "detection-images", "-o", str(tmp_path)]
    assert main(command) == 0
    earlier = {path: path.read_bytes() for path in tmp_path.iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (most, limits[1]))
    try:
        status = main([*command, "--seed", "1"])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    (line,) = capsys.readouterr().err.splitlines()
    assert (status, f"images.{culprit}: File too large; make room" in line) == (1, True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == earlier


def test_every_experiment_can_be_named():
    assert {*papers.EXPERIMENTS, "shipped-model"} == set(typing.get_args(reproduce._Experiment))
