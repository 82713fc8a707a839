"""The HDF5 layout that the writer and the reader share."""

import numpy as np

FORMAT = "rxlearn-dataset"
FORMAT_VERSION = 1
# One array for each field of `Windows`, one row a window.
COLUMNS: dict[str, np.dtype[np.generic]] = {
    "samples": np.dtype(np.complex64),
    "labels": np.dtype(np.int64),
    "snr_db": np.dtype(np.float32),
    "streams": np.dtype(np.int64),
    "symbol_rate": np.dtype(np.float32),
}


def column_shape(name: str, count: int, length: int) -> tuple[int, ...]:
    """The shape of the array `name` for `count` windows of `length` samples."""
    return (count, length) if name == "samples" else (count,)
