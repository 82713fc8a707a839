"""Choosing the samples, rate and frequency among the variables of a .mat file."""

import math
import mmap
import struct
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rxlearn.captures.frames import array_frames
from rxlearn.captures.limits import check_chunks, check_expansion, stored_array
from rxlearn.captures.matlab5 import list_variables
from rxlearn.captures.options import ReadOptions
from rxlearn.captures.recording import Recording, Segment, stated_hertz, stated_rate
from rxlearn.errors import RxlearnError

_RATE_NAMES = ("fs", "sample_rate", "samplerate", "samp_rate", "sampling_rate")
_FREQUENCY_NAMES = ("fc", "center_frequency", "centerfrequency", "center_freq", "inputcenter")
_NUMERIC = ("double", "single", "int", "uint")
_DAMAGE = (ValueError, TypeError, LookupError, OverflowError, OSError, RuntimeError, struct.error, zlib.error)


def read_matlab(path: Path, data: mmap.mmap, options: ReadOptions) -> Recording:
    is_hdf5 = data[512:516] == b"\x89HDF"
    try:
        variables: Mapping[str, Any] = _list_datasets(path) if is_hdf5 else list_variables(data)
        name = _choose(variables, options.variable)
        array = variables[name]
        if is_hdf5:
            check_expansion(array.nbytes, len(data), "save it with -nocompression")
            if (offset := array.id.get_offset()) is not None:
                array = np.memmap(path, array.dtype, "r", offset, array.shape)
        frames = array_frames(array, options.channel)
        # The first fetch inflates and checks the variable, so damage shows here and not in a later read.
        frames.fetch(0, 1)
        rate, frequency = _scalar(variables, _RATE_NAMES), _scalar(variables, _FREQUENCY_NAMES)
    except _DAMAGE as error:
        raise RxlearnError("it is a damaged MATLAB file; save or copy it again") from error
    return Recording(
        "MATLAB 7.3" if is_hdf5 else "MATLAB",
        frames,
        (path,),
        rate_hz=stated_rate(rate),
        segments=(Segment(0, stated_hertz(frequency)),),
        notes=(f"read the variable {name}",),
    )


def _choose(variables: Mapping[str, Any], wanted: str | None) -> str:
    names = [name for name, array in variables.items() if math.prod(array.shape) > 1]
    if wanted in names or (wanted is None and len(names) == 1):
        return wanted or names[0]
    if not names:
        raise RxlearnError("it holds no numeric array; save the samples as a variable outside any struct")
    cause = "it holds several arrays" if wanted is None else f"it holds no array {wanted!r}"
    raise RxlearnError(f"{cause}; give --variable, one of {', '.join(names[:20])}")


def _scalar(variables: Mapping[str, Any], names: tuple[str, ...]) -> object:
    for name, array in variables.items():
        if name.lower() in names and math.prod(array.shape) == 1:
            return array[()].item()
    return None


def _list_datasets(path: Path) -> dict[str, Any]:
    """The numeric arrays in a file of version 7.3, which is HDF5."""
    import h5py

    # The cache must hold a whole chunk, or each short read would inflate it again.
    file = h5py.File(path, "r", rdcc_nbytes=64 << 20)
    arrays = {
        key: item
        for key in file
        if (item := stored_array(file, key)) is not None
        and "MATLAB_empty" not in item.attrs
        and np.bytes_(item.attrs.get("MATLAB_class", "double")).decode().startswith(_NUMERIC)
    }
    for array in arrays.values():
        check_chunks(array)
        # h5py widens a damaged number type in place, and would then write past the end of its buffer.
        if sum(array.dtype[name].itemsize for name in array.dtype.names or ()) > array.dtype.itemsize:
            raise ValueError("overlapping fields")
    return arrays
