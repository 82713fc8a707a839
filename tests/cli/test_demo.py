import json
from pathlib import Path

import pytest
import sigmf

from rxlearn.cli import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_it_finds_what_it_planted_and_can_be_run_again(capsys):
    assert main(["demo", "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert len(record["planted"]) == 7
    for truth in record["planted"]:
        assert truth["found_as"], f"the {truth['modulation']} was missed"
        found = record["signals"][truth["found_as"] - 1]
        assert found["modulation"] == truth["modulation"]
        assert found["frequency_hz"] == pytest.approx(truth["frequency_hz"], abs=truth["bandwidth_hz"] / 5)
    sigmf.fromfile(record["file"]).validate()
    assert Path(record["report"]).read_text(encoding="utf-8").count("<article") == len(record["signals"])

    assert main(["demo", "--seed", "1"]) == 0
    out = capsys.readouterr().out
    assert "planted" in out
    assert "rxlearn-demo/report.html" in out
    assert max(len(line) for line in out.splitlines() if not line.startswith("  rxlearn")) <= 80


@pytest.mark.parametrize("name", ["scene.sigmf-meta", "scene.sigmf-data", "report.html"])
def test_it_leaves_other_files_alone(tmp_path, capsys, name):
    Path(name).write_text("mine")
    assert main(["demo", "-o", "."]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert name in line
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "mine"}


def test_a_negative_seed_is_one_line(capsys):
    assert main(["demo", "--seed=-1"]) == 1
    assert "--seed" in capsys.readouterr().err
