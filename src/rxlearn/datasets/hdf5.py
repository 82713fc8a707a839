"""Data sets that stay on disk: the project's own, and RadioML 2018.01A."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from rxlearn.captures.limits import check_chunks, check_expansion, is_too_deep, stored_array
from rxlearn.datasets.dataset import Dataset, damaged
from rxlearn.datasets.hdf5_heap import has_endless_heap
from rxlearn.datasets.layout import COLUMNS, FORMAT, FORMAT_VERSION, column_shape
from rxlearn.datasets.memory import Loaded, complex_windows, described
from rxlearn.dsp.arrays import Integers
from rxlearn.errors import RxlearnError, naming
from rxlearn.synthesis.radioml import CLASSES_2018

_LABEL_BLOCK = 1 << 20


@dataclass(frozen=True)
class _Own(Dataset):
    def _fetch(self, name: str, rows: slice | Integers) -> NDArray[Any]:
        with _opened(self.path) as file:
            return np.asarray(file[name][rows])


@dataclass(frozen=True)
class _RadioMl2018(Loaded):
    """Only the labels are in memory."""

    def _fetch(self, name: str, rows: slice | Integers) -> NDArray[Any]:
        if name != "samples":
            return super()._fetch(name, rows)
        with _opened(self.path) as file:
            return complex_windows(file["X"][rows], self.path)


def read_hdf5(path: Path) -> Dataset:
    """Check the layout and read the description, but none of the windows."""
    with _opened(path) as file:
        if "format" in file.attrs and has_endless_heap(path):
            raise damaged(path, "its attributes cannot be read")
        if str(_scalar(file, "format")) == FORMAT:
            return _own(file, path)
        if "X" in file and "Y" in file:
            return _radioml(file, path)
    raise RxlearnError(f"{path}: not an rxlearn dataset, nor RadioML 2018's layout of X, Y and Z")


def _own(file: h5py.File, path: Path) -> Dataset:
    if (version := str(_scalar(file, "format_version"))) != str(FORMAT_VERSION):
        raise RxlearnError(
            f"{path}: dataset format {version}, but this rxlearn reads {FORMAT_VERSION}; upgrade rxlearn"
        )
    shape: tuple[int, ...] = _array(file, "samples", path).shape or ()
    count, length = shape if len(shape) == 2 else (0, 0)
    for name, dtype in COLUMNS.items():
        array = _array(file, name, path)
        if array.shape != column_shape(name, count, length) or array.dtype != dtype:
            raise damaged(path, f"'{name}' has the wrong shape or type")
    _check_stored(path, *(file[name] for name in COLUMNS))
    classes = tuple(map(str, _attribute(file, "classes", list, path)))
    recipe, seed = _attribute(file, "recipe", dict, path), _attribute(file, "seed", int | None, path)
    return _Own(path.absolute(), count, length, classes, recipe, seed)


def _radioml(file: h5py.File, path: Path) -> Dataset:
    iq, one_hot, levels = (_array(file, name, path) for name in "XYZ")
    fits = iq.ndim == 3 and one_hot.ndim == 2 and len(iq) == len(one_hot) == levels.size > 0
    if not fits or any(array.dtype.kind not in "fiub" for array in (one_hot, levels)):
        raise damaged(path, "X, Y and Z must be (n, length, 2), one-hot (n, classes) and (n, 1)")
    _check_stored(path, iq, one_hot, levels)
    count, width = one_hot.shape
    classes = CLASSES_2018 if width == len(CLASSES_2018) else tuple(map(str, range(min(width, 1 << 16))))
    length = complex_windows(iq[:0], path).shape[1]
    dataset = _RadioMl2018(path.absolute(), count, length, classes, separate=False)
    labels, step = np.empty(count, np.int64), _LABEL_BLOCK // max(width, 1)
    for start in range(0, count, step):
        marked = one_hot[start : start + step] != 0
        if (marked.sum(axis=1) != 1).any():
            raise damaged(path, "a row of Y does not mark exactly one class")
        labels[start : start + step] = marked.argmax(axis=1)
    dataset.columns.update(described(labels, levels[()].reshape(count)))
    return dataset


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "r") as file:
            yield file
    except (OSError, KeyError, RuntimeError, ValueError, TypeError, OverflowError) as error:
        # HDF5's own messages run to several lines of its internals.
        number = getattr(error, "errno", None)
        cause = os.strerror(number) if number else "not an HDF5 file, or a damaged or truncated one"
        raise RxlearnError(f"{path}: {cause}; copy it again, or make it again") from error


def _array(file: h5py.File, name: str, path: Path) -> h5py.Dataset:
    if (array := stored_array(file, name)) is None:
        raise damaged(path, f"'{name}' is not in the file")
    return array


def _check_stored(path: Path, *arrays: h5py.Dataset) -> None:
    """HDF5 reads what was never written as zeros, so a tiny file can state any size."""
    with naming(path):
        check_expansion(sum(each.nbytes for each in arrays), path.stat().st_size, "save it uncompressed")
        for array in arrays:
            check_chunks(array)


def _scalar(file: h5py.File, name: str) -> Any:
    """One string or whole number, else None. h5py can crash on a string whose type is damaged."""
    if name not in file.attrs or (attribute := file.attrs.get_id(name)).shape != ():
        return None
    is_plain = isinstance(attribute.get_type(), h5py.h5t.TypeStringID | h5py.h5t.TypeIntegerID)
    return file.attrs[name] if is_plain else None


def _attribute(file: h5py.File, name: str, kind: Any, path: Path) -> Any:
    try:
        if isinstance(value := json.loads(_scalar(file, name)), kind) and not is_too_deep(value):
            return value
    except (TypeError, ValueError, RecursionError):
        pass
    raise damaged(path, f"'{name}' is missing or invalid")
