import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sigmf

import rxlearn
from rxlearn.captures import write_sigmf
from rxlearn.classification.annotations import write_annotations
from rxlearn.cli import main
from rxlearn.synthesis.draws import noise
from rxlearn.synthesis.emitters import emit
from rxlearn.synthesis.linear import Linear

THEIRS = {"core:sample_start": 5, "core:sample_count": 10, "core:label": "<script>theirs</script>"}


def burst():
    rng = np.random.default_rng(0)
    samples = noise(rng, 60_000)
    emit(samples, "qpsk", [(20_000, 50_000)], 0.2, 0.06, 20, rng, Linear("qpsk", 0.05))
    return samples


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_sigmf("a.sigmf-meta", burst(), rate_hz=1e6, frequency_hz=100e6, annotations=[THEIRS])


def test_the_table_has_the_known_answer(capsys):
    assert main(["classify", "a.sigmf-meta"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "a.sigmf-meta: 1 signal"
    number, modulation, family, _, *figures = lines[5].split()
    assert (number, modulation, family) == ("1", "qpsk", "(psk)")
    assert list(map(float, figures)) == pytest.approx([100.2, 58.4, 20, 30, 50, 20], rel=0.06)


def test_noise_holds_no_signals(capsys):
    noise(np.random.default_rng(1), 30_000).tofile("noise.cf32")
    assert main(["classify", "noise.cf32"]) == 0
    assert "no signals found" in capsys.readouterr().out


def test_a_batch_goes_on_past_bad_files(capsys):
    Path("empty.cf32").touch()
    np.full(5000, np.nan, np.complex64).tofile("nan.cf32")
    burst().tofile("ambiguous.bin")
    bad = ["missing.cu8", "empty.cf32", "nan.cf32", "ambiguous.bin"]
    assert main(["classify", *bad, "a.sigmf-meta", "a.sigmf-data", "--json", "--report", "r.html"]) == 1
    out, err = capsys.readouterr()
    records = [json.loads(line) for line in out.splitlines()]
    assert [record["file"] for record in records[:4]] == bad
    assert [len(record["signals"]) for record in records[4:]] == [1, 1]
    assert [line.split(": ")[1] for line in err.splitlines()] == bad
    assert "--format" in err.splitlines()[3]
    assert Path("r.html").read_text(encoding="utf-8").count("<section") == 2


def test_annotations_validate_and_keep_what_was_there():
    for _ in range(2):
        assert main(["classify", "a.sigmf-meta", "--start", "10ms", "--annotate", "b.sigmf-meta"]) == 0
    recording = sigmf.fromfile("b.sigmf-meta")
    recording.validate()
    theirs, ours = recording.get_annotations()
    assert theirs == THEIRS
    assert (ours["core:label"], ours["rxlearn:family"]) == ("qpsk", "psk")
    assert (ours["core:sample_start"], ours["core:sample_count"]) == pytest.approx((20_000, 30_000), abs=300)
    edges = ours["core:freq_lower_edge"], ours["core:freq_upper_edge"]
    assert edges == pytest.approx((100.171e6, 100.229e6), abs=3e3)


def test_annotating_from_python_wants_the_same_capture():
    capture = rxlearn.open_capture("a.sigmf-meta")
    sigmf.fromfile(write_annotations(rxlearn.classify(capture), capture, "b")).validate()
    with pytest.raises(rxlearn.RxlearnError, match="classified"):
        write_annotations(rxlearn.classify(burst()), capture, "c")


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["a.sigmf-data", "--model", "nowhere"], "nowhere"),
        (["a.sigmf-data", "--report", "r.cu8"], ".html"),
        (["a.sigmf-data", "--report", "a.sigmf-data/r.html"], "not a folder"),
        (["odd.html", "--report", "./odd.html"], "is an input"),
        (["odd.html", "--format", "cf32_le", "--report", "odd.html"], "is an input"),
        (["a.sigmf-data", "--annotate", "b.sigmf-meta"], "one capture"),
        (["--annotate", "a.sigmf-meta"], "inputs never change"),
        (["--annotate", "b.wav"], ".sigmf-meta"),
    ],
)
def test_bad_options_fail_once_and_change_nothing(tmp_path, capsys, arguments, hint):
    burst().tofile("odd.html")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main(["classify", "a.sigmf-meta", *arguments]) != 0
    out, err = capsys.readouterr()
    (line,) = err.splitlines()
    assert hint in line
    assert not out
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_markup_in_names_and_metadata_stays_text(capsys):
    name = "[bold]<script>$\\x$\x1b[2J.sigmf-meta"
    write_sigmf(name, burst(), fields={"core:description": "<script>"}, annotations=[THEIRS])
    assert main(["classify", name, "--report", "r.html"]) == 0
    assert capsys.readouterr().out.startswith(name.replace("\x1b", r"\x1b"))
    page = Path("r.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "[bold]&lt;script&gt;$\\x$" in page


def test_it_imports_only_what_it_needs():
    script = """
import sys
from rxlearn.cli import main
assert "numpy" not in sys.modules
assert main(["classify", "a.sigmf-meta"]) == 0
assert not {"torch", "matplotlib", "jinja2", "sigmf", "scipy.signal"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_closed_pipe_does_not_lose_the_report():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "rxlearn", "classify", "a.sigmf-meta", "--report", "piped.html"]
    assert subprocess.run(command, stdout=writer, check=False).returncode == 0
    os.close(writer)
    assert "<html" in Path("piped.html").read_text()
