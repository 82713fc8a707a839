import pickle
import tracemalloc
from dataclasses import astuple

import h5py
import numpy as np
import pytest

from rxlearn.datasets import open_dataset, synthesise, write_dataset
from rxlearn.errors import RxlearnError
from rxlearn.synthesis import Recipe, load_recipe, simulate_grid

RECIPE = load_recipe("all", modulations=["qpsk", "fm"], snr_db=[0, 10], per_cell=10, length=64)


@pytest.fixture
def dataset(tmp_path):
    return synthesise(RECIPE, tmp_path / "a.h5", seed=5)


def test_a_dataset_holds_what_its_recipe_and_seed_make(dataset):
    assert (len(dataset), dataset.length, dataset.classes) == (40, 64, ("qpsk", "fm"))
    (batch,) = simulate_grid(Recipe(**dataset.recipe), np.random.default_rng(dataset.seed))
    np.testing.assert_equal(astuple(dataset.read()), astuple(batch))
    np.testing.assert_array_equal(dataset.column("streams"), batch.streams)


@pytest.mark.parametrize(
    "rows", [[7, 2, 39, 2], [4, 3, 5], [], slice(3, 9), slice(None, None, -3), slice(50, 60)]
)
def test_rows_come_in_the_order_asked_for(dataset, rows):
    copy = pickle.loads(pickle.dumps(dataset))
    np.testing.assert_equal(astuple(copy.read(rows)), [whole[rows] for whole in astuple(dataset.read())])


@pytest.mark.parametrize("rows", [[40], [-1], [0.5], [True, False]])
def test_bad_rows(dataset, rows):
    with pytest.raises(RxlearnError, match="from 0 to 39"):
        dataset.read(rows)


def test_memory_does_not_grow_with_the_dataset(tmp_path):
    tracemalloc.start()
    try:
        made = synthesise("clean", tmp_path / "a.h5", modulations=["carrier"], per_cell=600)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < made.path.stat().st_size / 4


def test_an_interrupted_write_keeps_the_old_file(dataset):
    def interrupt(doing, done):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        synthesise(RECIPE, dataset.path, seed=6, progress=interrupt)
    assert list(dataset.path.parent.iterdir()) == [dataset.path]
    assert open_dataset(dataset.path) == dataset


@pytest.mark.parametrize(("count", "length"), [(39, 64), (41, 64), (40, 32)])
def test_batches_must_fill_the_file(dataset, tmp_path, count, length):
    with pytest.raises(RxlearnError, match="the batches"):
        write_dataset(
            tmp_path / "b.h5", [dataset.read()], count=count, length=length, classes=dataset.classes
        )
    assert not (tmp_path / "b.h5").exists()


@pytest.mark.parametrize(
    ("attribute", "value", "message"),
    [
        ("format", "other", "not an rxlearn dataset"),
        ("format_version", 2, "upgrade rxlearn"),
        ("classes", "{", "'classes' is missing or invalid"),
        ("classes", '["qpsk"]', "a label names no class"),
        ("seed", 1.5, "'seed' is missing or invalid"),
    ],
)
def test_bad_attributes(dataset, attribute, value, message):
    with h5py.File(dataset.path, "r+") as file:
        file.attrs[attribute] = value
    with pytest.raises(RxlearnError, match=message):
        open_dataset(dataset.path).read()


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("streams", np.arange(3), "'streams' has the wrong shape"),
        ("samples", np.zeros((40, 64)), "'samples' has the wrong shape or type"),
        ("samples", np.full((40, 64), np.nan, np.complex64), "NaN"),
        ("labels", h5py.ExternalLink("other.h5", "labels"), "'labels' is not in the file"),
    ],
)
def test_bad_arrays(dataset, name, value, message):
    with h5py.File(dataset.path, "r+") as file:
        del file[name]
        file[name] = value
    with pytest.raises(RxlearnError, match=message):
        open_dataset(dataset.path).read()


@pytest.mark.parametrize("kept", [0, 4, 9000])
def test_truncated_files(dataset, kept):
    dataset.path.write_bytes(dataset.path.read_bytes()[:kept])
    with pytest.raises(RxlearnError, match=r"a\.h5: not an HDF5 file, or a damaged"):
        open_dataset(dataset.path)


def test_a_missing_file(tmp_path):
    with pytest.raises(RxlearnError, match=r"none\.h5: No such file"):
        open_dataset(tmp_path / "none.h5")
