import json

import numpy as np
import pytest
import sigmf

from rxlearn.cli import main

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
