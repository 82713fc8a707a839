import json
import subprocess
import sys
from pathlib import Path

import pytest

from rxlearn.cli import main
from rxlearn.datasets import open_dataset

RECIPE = 'extends = "all"\nmodulations = ["ook", "8psk"]\nsnr_db = [0, 20]\nper_cell = 3\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.toml").write_text(RECIPE)


def test_a_built_in_recipe_with_overrides(capsys):
    assert main(["synth", "all", "-o", "sets/a.h5", "--per-cell", "1", "--length", "128", "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert (record["windows"], record["length"], record["seed"]) == (24 * 21, 128, 0)
    assert open_dataset(record["output"]).read().samples.shape == (24 * 21, 128)


def test_a_seed_decides_every_byte(capsys):
    for name, seed in (("a.h5", "1"), ("b.h5", "1"), ("c.h5", "2")):
        assert main(["synth", "mine.toml", "-o", name, "--seed", seed]) == 0
    assert "a.h5: 12 windows of 1,024 samples, 2 classes, SNR 0 to 20 dB" in capsys.readouterr().out
    assert Path("a.h5").read_bytes() == Path("b.h5").read_bytes() != Path("c.h5").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["nothing", "-o", "a.h5"], "one of all, clean"),
        (["mine.toml", "-o", "mine.toml"], "the recipe itself"),
        (["mine.toml", "-o", "a.npy"], "ends in .h5"),
        (["mine.toml", "-o", "mine.toml/a.h5"], "mine.toml"),
        (["mine.toml", "-o", "a.h5", "--seed", "-1"], "0 or more"),
        (["mine.toml", "-o", "a.h5", "--length", "3"], "from 32 to 65536"),
        (["all", "-o", "a.h5", "--per-cell", "1000000", "--length", "65536"], "lower --per-cell"),
    ],
)
def test_a_fault_gets_one_line_and_writes_nothing(capsys, arguments, hint):
    assert main(["synth", *arguments]) == 1
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert hint in err
    assert [path.name for path in Path().iterdir()] == ["mine.toml"]
    assert Path("mine.toml").read_text() == RECIPE


def test_it_needs_no_torch():
    code = "import sys; from rxlearn.cli import main; sys.exit(main(sys.argv[1:]) or 'torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, "synth", "mine.toml", "-o", "a.h5"], check=True)
