import json

import numpy as np
import pytest
import sigmf

from rxlearn.captures import open_capture, write_sigmf
from rxlearn.cli import main
from rxlearn.synthesis.linear import Linear

TONE = np.exp(-2j * np.pi * 0.1 * np.arange(50_000)).astype(np.complex64)
READ = ["extract", "tone.cf32", "--rate", "1M", "--frequency", "100M"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TONE.tofile("tone.cf32")


def test_a_stretch(capsys):
    assert main([*READ, "-o", "cuts/a.sigmf-meta", "--start", "1ms", "--duration", "333"]) == 0
    assert "333 samples at 1 MS/s" in capsys.readouterr().out
    np.testing.assert_array_equal(sigmf.fromfile("cuts/a.sigmf-meta").read_samples(), TONE[1000:1333])


@pytest.mark.parametrize("band", ["-109k:-91k", "99.891M:99.909M"])
def test_a_band(capsys, band):
    assert main([*READ, "-o", "a.sigmf-meta", "--band", band, "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert (record["sample_rate_hz"], record["frequency_hz"], record["samples"]) == (20e3, 99.9e6, 1000)
    np.testing.assert_allclose(sigmf.fromfile("a.sigmf-meta").read_samples()[200:-200], 1, atol=1e-3)


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["-o", "a.wav"], ".sigmf-meta"),
        (["-o", "tone.cf32/a.sigmf-meta"], "tone.cf32"),
        (["-o", "a.sigmf-meta", "--band", "0:1"], "widen --band"),
    ],
)
def test_refusals_write_nothing(tmp_path, capsys, arguments, hint):
    assert main([*READ, *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert hint in line
    assert [path.name for path in tmp_path.iterdir()] == ["tone.cf32"]


@pytest.fixture
def pair(make_air):
    air = make_air(80_000)
    air.add(Linear("qpsk", 0.05), 0.2, 0.06, 25, [(10_000, 40_000)])
    air.add(Linear("bpsk", 0.02), -0.3, 0.024, 18, [(30_000, 70_000)])
    air.samples.tofile("pair.cf32")
    return ["extract", "pair.cf32", "--rate", "1M", "--frequency", "100M", "-o", "a.sigmf-meta"]


@pytest.mark.parametrize("stretch", [[], ["--start", "5ms"]])
def test_one_signal_is_centred_with_a_margin(capsys, pair, stretch):
    assert main([*pair, *stretch, "--signal", "2", "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert record["signal"]["modulation"] == "bpsk"
    assert record["frequency_hz"] == pytest.approx(99.7e6, abs=1e3)
    assert 55e3 < record["sample_rate_hz"] < 75e3
    assert record["samples"] / record["sample_rate_hz"] == pytest.approx(0.044, rel=0.02)
    power = np.abs(sigmf.fromfile("a.sigmf-meta").read_samples()) ** 2
    assert max(power[:50].mean(), power[-50:].mean()) < power.mean() / 10


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [(["--signal", "3"], "finds 2 signals"), (["--signal", "0"], "from 1"), (["--model", "m"], "--signal")],
)
def test_a_signal_that_is_not_there(tmp_path, capsys, pair, arguments, hint):
    assert main([*pair, *arguments]) != 0
    (line,) = capsys.readouterr().err.splitlines()
    assert hint in line
    assert not list(tmp_path.glob("a.*"))


def test_an_earlier_cut_is_replaced_but_a_recording_is_not(capsys):
    samples = np.ones(1000, np.complex64)
    write_sigmf("source", samples)
    write_sigmf("precious", samples)
    assert main(["extract", "source.sigmf-meta", "--duration", "10", "-o", "precious.sigmf-meta"]) == 1
    assert "not an earlier cut" in capsys.readouterr().err
    assert len(open_capture("precious.sigmf-meta")) == 1000
    for count in ("10", "20"):
        assert main(["extract", "source.sigmf-meta", "--duration", count, "-o", "cut.sigmf-meta"]) == 0
    assert len(open_capture("cut.sigmf-meta")) == 20


def test_a_recording_is_refused_before_the_search_for_a_signal(capsys):
    write_sigmf("precious", TONE)
    assert main([*READ, "--signal", "9", "-o", "precious"]) == 1
    assert "not an earlier cut" in capsys.readouterr().err
