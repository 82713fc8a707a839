"""Bounds on what a small file may cost to read, for every reader of compressed or nested data."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from rxlearn.errors import RxlearnError

if TYPE_CHECKING:
    from zipfile import ZipInfo

# One-bit samples saved as float64 shrink 64 times, and recordings far less. Zeros shrink 1,000 times or more.
MAX_RATIO = 200
FREELY_EXPANDED_BYTES = 256 << 20
MAX_NESTING = 64
_ZIP_STORED, _ZIP_DEFLATED = 0, 8


def check_expansion(expanded_bytes: int, stored_bytes: int, remedy: str) -> None:
    """Raise if `stored_bytes` on disk claim to hold more than samples could."""
    if expanded_bytes > max(FREELY_EXPANDED_BYTES, MAX_RATIO * stored_bytes):
        raise RxlearnError(
            f"it expands to {expanded_bytes >> 20:,} MiB, over the limit of {MAX_RATIO} times its size; "
            + remedy
        )


def zip_expansion(members: Iterable["ZipInfo"]) -> int:
    """The most bytes that reading all of `members` can give."""
    total = 0
    for member in members:
        # zipfile holds only these two methods to the size that a member states.
        if member.compress_type not in (_ZIP_STORED, _ZIP_DEFLATED):
            raise RxlearnError("it is zipped by another method than deflate; unpack it first")
        total += member.file_size
    return total


def stored_array(file: Any, name: str) -> Any:
    """The dataset `name` of an HDF5 `file`, or None unless its values lie in that file itself."""
    import h5py

    # Links, external storage and virtual datasets could name any other file on the reader's machine.
    array = file[name] if isinstance(file.get(name, getlink=True), h5py.HardLink) else None
    return array if isinstance(array, h5py.Dataset) and not (array.external or array.is_virtual) else None


def check_chunks(array: Any) -> None:
    """Raise if one short read of the HDF5 dataset `array` would expand a vast chunk."""
    chunk_bytes = math.prod(array.chunks or (0,)) * array.dtype.itemsize
    check_expansion(chunk_bytes, array.id.get_storage_size(), "save it in smaller chunks")


def is_too_deep(value: object) -> bool:
    """Whether parsed JSON nests so deep that copying or writing it could overflow the stack."""
    level = [value]
    for _ in range(MAX_NESTING):
        level = [
            child
            for item in level
            if isinstance(item, dict | list)
            for child in (item.values() if isinstance(item, dict) else item)
        ]
    return bool(level)
