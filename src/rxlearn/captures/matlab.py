"""MATLAB's .mat files: version 5 to 7, and 7.3, which is HDF5."""

import math
import mmap
import struct
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rxlearn.captures.frames import Frames, array_frames
from rxlearn.captures.options import ReadOptions
from rxlearn.captures.recording import Recording, Segment, stated_hertz, stated_rate
from rxlearn.errors import RxlearnError

# A compressed version 5 variable has to be loaded whole.
MAX_LOADED_SAMPLES = 1 << 27
_RATE_NAMES = ("fs", "sample_rate", "samplerate", "samp_rate", "sampling_rate")
_FREQUENCY_NAMES = ("fc", "center_frequency", "centerfrequency", "center_freq", "inputcenter")
_CLASSES = {"double": "f8", "single": "f4"} | {
    f"{sign}int{8 * width}": f"{sign or 'i'}{width}" for sign in ("", "u") for width in (1, 2, 4, 8)
}
_STORAGE = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_MATRIX = 14
_Shape = tuple[int, ...]


def read_matlab(path: Path, data: mmap.mmap, options: ReadOptions) -> Recording:
    is_hdf5 = data[512:516] == b"\x89HDF"
    try:
        frames, name, scalars = _read_hdf5(path, options) if is_hdf5 else _read_v5(path, data, options)
    except (ValueError, TypeError, LookupError, OSError, RuntimeError, struct.error, zlib.error) as error:
        raise RxlearnError(f"it is a damaged MATLAB file ({error}); save or copy it again") from error
    rate = next((scalars[key] for key in _RATE_NAMES if key in scalars), None)
    frequency = next((scalars[key] for key in _FREQUENCY_NAMES if key in scalars), None)
    return Recording(
        "MATLAB 7.3" if is_hdf5 else "MATLAB",
        frames,
        (path,),
        rate_hz=stated_rate(rate),
        segments=(Segment(0, stated_hertz(frequency)),),
        notes=(f"read the variable {name}",),
    )


def _choose(shapes: Mapping[str, _Shape], wanted: str | None) -> str:
    names = [name for name, shape in shapes.items() if math.prod(shape) > 1]
    if wanted in names or (wanted is None and len(names) == 1):
        return wanted or names[0]
    if not names:
        raise RxlearnError("it holds no numeric array; save the samples as a variable outside any struct")
    cause = "it holds several arrays" if wanted is None else f"it holds no array {wanted!r}"
    raise RxlearnError(f"{cause}; give --variable, one of {', '.join(names[:20])}")


def _facts(shapes: Mapping[str, _Shape]) -> list[str]:
    known = _RATE_NAMES + _FREQUENCY_NAMES
    return [name for name, shape in shapes.items() if name.lower() in known and math.prod(shape) == 1]


def _read_v5(path: Path, data: mmap.mmap, options: ReadOptions) -> tuple[Frames, str, dict[str, Any]]:
    from scipy.io import loadmat, whosmat
    from scipy.io.matlab import MatReadError

    try:
        listing = [entry for entry in whosmat(str(path), appendmat=False) if entry[2] in _CLASSES]
    except MatReadError as error:
        raise ValueError(error) from error
    shapes = {name: tuple(shape) for name, shape, _ in listing}
    name = _choose(shapes, options.variable)
    dtype = next(_CLASSES[kind] for each, _, kind in listing if each == name)
    array = _map_v5(data, name, shapes[name], dtype)
    if array is None and math.prod(shapes[name]) > MAX_LOADED_SAMPLES:
        raise RxlearnError(f"{name} is compressed and over {MAX_LOADED_SAMPLES} samples; save it with -v7.3")
    wanted = _facts(shapes) + [name] * (array is None)
    loaded: Mapping[str, Any] = loadmat(str(path), appendmat=False, variable_names=wanted) if wanted else {}
    if array is None:
        array = loaded[name]
        if array.dtype.kind != "c":
            # MATLAB stores whole-numbered doubles as integers, which must not be scaled as integers.
            array = array.astype(dtype, copy=False)
    scalars = {key.lower(): loaded[key].item() for key in _facts(shapes)}
    return array_frames(array, options.channel), name, scalars


def _map_v5(data: mmap.mmap, name: str, shape: _Shape, dtype: str) -> NDArray[Any] | None:
    """A view of an uncompressed vector: one row if real, and two, I and Q, if complex."""
    order = "<" if data[126:128] == b"IM" else ">"
    count = math.prod(shape)

    def elements(position: int, end: int) -> list[tuple[int, int, int]]:
        found = []
        while position + 8 <= end:
            kind, size = struct.unpack_from(order + "II", data, position)
            if kind >> 16:  # Four bytes or fewer share the tag's eight.
                found.append((kind & 0xFFFF, position + 4, kind >> 16))
                position += 8
            else:
                found.append((kind, position + 8, size))
                position += 8 + size + (0 if kind > _MATRIX else -size % 8)
        return found

    for kind, offset, size in elements(128, len(data)):
        if kind != _MATRIX:
            continue
        _, _, (_, at, length), *parts = elements(offset, min(offset + size, len(data)))
        if data[at : at + length].decode("latin-1") != name:
            continue
        if count != max(shape) or count < 3 or any(_STORAGE.get(part[0]) != dtype for part in parts):
            return None
        first, last = parts[0][1], parts[-1][1]
        strides = (last - first, np.dtype(dtype).itemsize)
        return np.ndarray((len(parts), count), order + dtype, data, first, strides)
    return None


def _read_hdf5(path: Path, options: ReadOptions) -> tuple[Frames, str, dict[str, Any]]:
    import h5py

    # The cache must hold a whole chunk, or each short read would inflate it again.
    file = h5py.File(path, "r", rdcc_nbytes=64 << 20)
    # Links and external storage could name any other file, and MATLAB writes neither.
    items = {key: file[key] for key in file if isinstance(file.get(key, getlink=True), h5py.HardLink)}
    datasets = {
        key: item
        for key, item in items.items()
        if isinstance(item, h5py.Dataset)
        and not (item.external or item.is_virtual or "MATLAB_empty" in item.attrs)
        and np.bytes_(item.attrs.get("MATLAB_class", "double")).decode() in _CLASSES
    }
    shapes = {key: dataset.shape for key, dataset in datasets.items()}
    name = _choose(shapes, options.variable)
    array = datasets[name]
    if (offset := array.id.get_offset()) is not None:
        array = np.memmap(path, array.dtype, "r", offset, array.shape)
    scalars = {key.lower(): datasets[key][()].item() for key in _facts(shapes)}
    return array_frames(array, options.channel), name, scalars
