"""Telling which kind of data set a path is: by its first bytes, not its name."""

import os
import re
from pathlib import Path

from rxlearn.captures import ReadOptions
from rxlearn.datasets.dataset import Dataset
from rxlearn.datasets.hdf5 import read_hdf5
from rxlearn.datasets.labelled import is_recordings
from rxlearn.datasets.npz import read_npz
from rxlearn.datasets.pickles import read_pickle
from rxlearn.datasets.recordings import recording_windows
from rxlearn.errors import RxlearnError


def open_dataset(
    path: str | os.PathLike[str], options: ReadOptions = ReadOptions(), length: int | None = None
) -> Dataset:
    """Open HDF5 (the project's own, or RadioML 2018), a RadioML pickle, an .npz, or labelled recordings.

    Args:
        path: The file, or a folder of recordings. HDF5 stays on disk; the rest are read into memory.
        options: How to read recordings.
        length: Samples in a window cut from recordings. By default 1,024, or fewer if they are short.
    """
    path = Path(path)
    if is_recordings(path):
        return recording_windows(path, options, length)
    if options != ReadOptions():
        raise RxlearnError(f"{path}: --format, --rate, --start and the like are for recordings, not windows")
    dataset = _read_file(path)
    if length not in (None, dataset.length):
        raise RxlearnError(f"{path}: its windows have {dataset.length} samples; --length is for recordings")
    return dataset


def _read_file(path: Path) -> Dataset:
    try:
        with path.open("rb") as file:
            head = file.read(512)
    except OSError as error:
        raise RxlearnError(f"{path}: {error.strerror}") from None
    suffix = path.suffix.lower()
    if head.startswith(b"PK") and (b".npy" in head or suffix == ".npz"):
        return read_npz(path)
    if re.match(rb"PK\x03\x04|BZh|\x1f\x8b|\xfd7zXZ|7z\xbc", head) or head[257:262] == b"ustar":
        raise RxlearnError(f"{path}: it is an archive; unpack it first")
    if re.match(rb"\x80[\x02-\x05]|\(d|}q|c[\w.]+\n", head):
        return read_pickle(path)
    if head.startswith(b"\x89HDF") or suffix in (".h5", ".hdf5"):
        return read_hdf5(path)
    raise RxlearnError(
        f"{path}: not a data set; give HDF5, a RadioML pickle, an .npz, or a folder of labelled recordings"
    )
