"""Reading a dataset, only as much as is asked for."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from rxlearn.datasets.layout import COLUMNS, FORMAT, FORMAT_VERSION, column_shape
from rxlearn.dsp.arrays import Integers
from rxlearn.errors import RxlearnError
from rxlearn.synthesis import Windows


@dataclass(frozen=True)
class Dataset:
    """A dataset on disk. It holds no open file, so it can be pickled and used from worker processes."""

    path: Path
    count: int
    length: int
    classes: tuple[str, ...]
    recipe: dict[str, Any]
    seed: int | None

    def __len__(self) -> int:
        return self.count

    def column(self, name: str) -> NDArray[Any]:
        """All of one field of `Windows`, such as `labels`, `snr_db` or `streams`."""
        if name not in COLUMNS:
            raise RxlearnError(f"{self.path}: no column {name!r}; choose from {', '.join(COLUMNS)}")
        with _opened(self.path) as file:
            return self._checked(name, file[name][:])

    def read(self, rows: slice | Sequence[int] | Integers = slice(None)) -> Windows:
        """The windows of a slice, or of row numbers in any order."""
        wanted = np.arange(*rows.indices(self.count)) if isinstance(rows, slice) else np.asarray(rows)
        # HDF5 takes rows only in rising order, and a run of them much faster as a slice.
        rising, order = np.unique(wanted, return_inverse=True)
        choice: slice | Integers = slice(0)
        if len(rising):
            if wanted.ndim != 1 or rising.dtype.kind not in "iu" or rising[0] < 0 or rising[-1] >= self.count:
                raise RxlearnError(f"{self.path}: rows must be whole numbers from 0 to {self.count - 1}")
            choice = slice(rising[0], rising[-1] + 1) if np.ptp(rising) < len(rising) else rising
        with _opened(self.path) as file:
            return Windows(**{name: self._checked(name, file[name][choice])[order] for name in COLUMNS})

    def _checked(self, name: str, values: NDArray[Any]) -> NDArray[Any]:
        if name == "labels" and ((values < 0) | (values >= len(self.classes))).any():
            raise _damaged(self.path, "a label names no class")
        if name == "samples" and not np.isfinite(values).all():
            raise _damaged(self.path, "some samples are NaN or infinite")
        return values


def open_dataset(path: str | os.PathLike[str]) -> Dataset:
    """Check a dataset's layout and read its description, but none of its windows."""
    path = Path(path)
    with _opened(path) as file:
        if str(file.attrs.get("format")) != FORMAT:
            raise RxlearnError(f"{path}: not an rxlearn dataset; make one with `rxlearn synth`")
        if (version := str(file.attrs.get("format_version"))) != str(FORMAT_VERSION):
            raise RxlearnError(
                f"{path}: dataset format {version}, but this rxlearn reads {FORMAT_VERSION}; upgrade rxlearn"
            )
        shape: tuple[int, ...] = _array(file, "samples", path).shape or ()
        count, length = shape if len(shape) == 2 else (0, 0)
        for name, dtype in COLUMNS.items():
            array = _array(file, name, path)
            if array.shape != column_shape(name, count, length) or array.dtype != dtype:
                raise _damaged(path, f"'{name}' has the wrong shape or type")
        classes = tuple(map(str, _attribute(file, "classes", list, path)))
        recipe, seed = _attribute(file, "recipe", dict, path), _attribute(file, "seed", int | None, path)
    return Dataset(path.absolute(), count, length, classes, recipe, seed)


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "r") as file:
            yield file
    except (OSError, KeyError, RuntimeError) as error:
        # HDF5's own messages run to several lines of its internals.
        number = getattr(error, "errno", None)
        cause = os.strerror(number) if number else "not an HDF5 file, or a damaged or truncated one"
        raise RxlearnError(f"{path}: {cause}; give a dataset that `rxlearn synth` wrote") from error


def _array(file: h5py.File, name: str, path: Path) -> h5py.Dataset:
    # HDF5 can point into other files, which a dataset from someone else has no business reading.
    array = file[name] if isinstance(file.get(name, getlink=True), h5py.HardLink) else None
    if not isinstance(array, h5py.Dataset) or array.external or array.is_virtual:
        raise _damaged(path, f"'{name}' is not in the file")
    return array


def _attribute(file: h5py.File, name: str, kind: Any, path: Path) -> Any:
    try:
        if isinstance(value := json.loads(file.attrs.get(name)), kind):
            return value
    except (TypeError, ValueError, RecursionError):
        pass
    raise _damaged(path, f"'{name}' is missing or invalid")


def _damaged(path: Path, cause: str) -> RxlearnError:
    return RxlearnError(f"{path}: damaged dataset ({cause}); copy it again, or make it again")
