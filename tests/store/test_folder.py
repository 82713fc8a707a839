import errno
import hashlib
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rxlearn.errors import RxlearnError
from rxlearn.store import ModelCard, check_destination, read_arrays, read_card, read_onnx, write_model

CARD = ModelCard(
    task="classification",
    architecture="tiny",
    arguments={"width": 8},
    classes=("bpsk", "qpsk"),
    sample_plan={"keep": [0, 2]},
    seed=1,
    calibration={"temperature": 1.5},
)


def write(folder, version):
    write_model(folder, replace(CARD, seed=version), {"w": np.full(3, version)}, b"graph %d" % version)


def whole_version(folder):
    version = read_card(folder).seed
    assert read_arrays(folder)["w"].tolist() == [version] * 3
    assert read_onnx(folder) == b"graph %d" % version
    return version


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def edit_card(folder, **changes):
    path = folder / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_round_trip_keeps_shapes_types_and_strided_arrays(tmp_path):
    arrays = {
        "transposed": np.arange(6, dtype=np.float32).reshape(2, 3).T,
        "scalar": np.array(7),
        "mask": np.array([True, False]),
    }
    write_model(tmp_path / "new" / "model", CARD, arrays)
    assert read_card(tmp_path / "new" / "model") == CARD
    loaded = read_arrays(tmp_path / "new" / "model")
    for name, array in arrays.items():
        np.testing.assert_array_equal(loaded[name], array, strict=True)


def test_numpy_and_undefined_scores_become_plain_json(tmp_path):
    write_model(tmp_path, replace(CARD, scores={"a": np.float32(0.5), "b": np.array([1, np.nan])}), {})
    assert read_card(tmp_path).scores == {"a": 0.5, "b": [1, None]}


def test_replacing_a_model_keeps_other_files_and_drops_its_old_graph(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    write(tmp_path, 1)
    write_model(tmp_path, CARD, {})
    assert names(tmp_path) == ["model.json", "notes.txt", "weights.safetensors"]
    with pytest.raises(RxlearnError, match=r"has no model\.onnx"):
        read_onnx(tmp_path)


@pytest.mark.parametrize("name", ["model.json", "model.onnx", "weights.safetensors"])
def test_another_programs_files_are_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(RxlearnError, match="not part of an rxlearn model"):
        write(tmp_path, 1)
    assert names(tmp_path) == [name]
    assert (tmp_path / name).read_text() == "{}"
    with pytest.raises(RxlearnError, match="not a folder"):
        check_destination(tmp_path / name / "below")


@pytest.mark.parametrize(
    ("card", "arrays"),
    [
        (replace(CARD, scores={"x": object()}), {}),
        (replace(CARD, classes=(1, 2)), {}),
        (CARD, {"w": np.array(["text"])}),
    ],
)
def test_what_could_not_be_read_back_is_not_written(tmp_path, card, arrays):
    write(tmp_path, 1)
    with pytest.raises(RxlearnError):
        write_model(tmp_path, card, arrays)
    assert whole_version(tmp_path) == 1


@pytest.mark.parametrize(
    ("operation", "successes", "survivor"),
    [("write_bytes", n, 1) for n in range(3)] + [("replace", n, 2 if n else 1) for n in range(4)],
)
def test_a_failure_at_any_point_leaves_one_whole_model(tmp_path, monkeypatch, operation, successes, survivor):
    write(tmp_path, 1)
    real, allowed = getattr(Path, operation), iter(range(successes))

    def failing(*arguments):
        if next(allowed, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Path, operation, failing)
        with pytest.raises(RxlearnError, match="No space left"):
            write(tmp_path, 2)
    assert whole_version(tmp_path) == survivor
    write(tmp_path, 3)
    assert whole_version(tmp_path) == 3
    assert names(tmp_path) == ["model.json", "model.onnx", "weights.safetensors"]


def plant_junk_weights(folder):
    (folder / "weights.safetensors").write_bytes(b"junk")
    edit_card(folder, sha256={"weights.safetensors": hashlib.sha256(b"junk").hexdigest()})


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda f: f.rename(f.with_name("moved")), "no such folder"),
        (lambda f: (f / "model.json").unlink(), "model.json: missing"),
        (lambda f: (f / "model.json").write_text('{"format": "rx'), "not valid JSON"),
        (lambda f: (f / "model.json").write_text("[" * 100_000), "not valid JSON"),
        (lambda f: (f / "model.json").write_text("[]"), "not an rxlearn model"),
        (lambda f: (f / "model.json").write_bytes(bytes(17 * 2**20)), "limit of 16 MiB"),
        (lambda f: edit_card(f, format_version=2), "upgrade rxlearn"),
        (lambda f: edit_card(f, format_version="1"), "'format_version' is missing or invalid"),
        (lambda f: edit_card(f, classes="bpsk"), "'classes' is missing or invalid"),
        (lambda f: (f / "weights.safetensors").unlink(), "weights.safetensors: missing"),
        (lambda f: (f / "weights.safetensors").write_bytes(b"other"), "not the file"),
        (plant_junk_weights, "safetensors format"),
    ],
)
def test_a_bad_folder_gets_one_line_that_names_it(tmp_path, harm, message):
    folder = tmp_path / "model"
    write(folder, 1)
    harm(folder)
    with pytest.raises(RxlearnError, match=message) as caught:
        read_arrays(folder)
    assert str(caught.value).startswith(str(folder))
    assert "\n" not in str(caught.value)


def test_reading_and_running_import_nothing_heavy():
    code = (
        "import os, sys, rxlearn.store, rxlearn.runtime.calibration;"
        "print({'torch', 'scipy', 'pydantic', 'onnx'} & set(sys.modules),"
        " os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("set() 1\n", "")
