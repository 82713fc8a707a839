"""The RF Challenge's files: frames of interference, frames of mixtures, and submissions."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.format import open_memmap, write_array_header_1_0

from rxlearn.atomic import replacing
from rxlearn.captures import open_capture
from rxlearn.captures.limits import check_chunks, stored_array
from rxlearn.captures.npy import NPY_DAMAGE
from rxlearn.dsp.arrays import Mask, Samples
from rxlearn.dsp.decisions import bit_llrs
from rxlearn.errors import RxlearnError, naming
from rxlearn.parallel import ordered_map
from rxlearn.separation.separator import Separator
from rxlearn.separation.wanted import OFDM, WantedSignal

_MIXTURES = re.compile(r"(?P<set>.+?)_testmixture_(?P<signal>QPSK|OFDMQPSK)_(?P<interferer>.+)\.npy")
_SIGNALS = {"QPSK": WantedSignal("qpsk", 16, 0.5), "OFDMQPSK": WantedSignal(OFDM)}
_LONGEST_FRAME = 2**21


@dataclass(frozen=True)
class Submission:
    """The two files written for `frames` mixtures."""

    file: str
    frames: int
    signal_path: Path
    bits_path: Path


def read_interference_frames(path: Path, most: int) -> list[Samples]:
    """Evenly spaced rows of an HDF5 file's `dataset`, with at most about `most` samples in all."""
    import h5py

    try:
        with h5py.File(path, "r") as file:
            frames = stored_array(file, "dataset")
            if frames is None or frames.ndim != 2 or frames.dtype.kind != "c" or not frames.size:
                raise RxlearnError(
                    f"{path}: it has no 'dataset' of complex frames in itself, as the RF Challenge's files do"
                )
            with naming(path):
                check_chunks(frames)
            count = min(len(frames), max(most // frames.shape[1], 1))
            rows = [
                frames[row, :most].astype(np.complex64)
                for row in np.linspace(0, len(frames) - 1, count, dtype=int)
            ]
    except OSError as error:
        raise RxlearnError(
            f"{path}: {'it is damaged, or not HDF5' if path.is_file() else 'no such file'}"
        ) from error
    if not all(np.isfinite(row).all() for row in rows):
        raise RxlearnError(f"{path}: it holds NaN or infinite samples")
    return rows


def write_submission(
    mixtures: str | os.PathLike[str],
    separator: Separator,
    team: str,
    folder: str | os.PathLike[str],
    progress: Callable[[float], None] | None = None,
) -> Submission:
    """Demodulate a file of test mixtures, and write signals and bits under the challenge's names."""
    path = Path(mixtures)
    if not (name := _MIXTURES.fullmatch(path.name)):
        raise RxlearnError(
            f"{path}: a submission is named after SET_testmixture_SIGNAL_INTERFERER.npy, "
            "with SIGNAL QPSK or OFDMQPSK"
        )
    if not re.fullmatch(r"\w[\w-]*", team):
        raise RxlearnError(f"the submission's ID is {team!r}; use letters, digits, - and _")
    signal, frames = _SIGNALS[name["signal"]], _open_frames(path)
    signal_path, bits_path = (
        Path(folder) / f"{team}_{name['set']}_estimated_{what}_{name['signal']}_{name['interferer']}.npy"
        for what in ("soi", "bits")
    )
    bit_count = int(frames.shape[1] / signal.period) * signal.bits_per_symbol

    def receive(row: int) -> tuple[Samples, Mask]:
        reception = separator.receive(open_capture(frames[row]).read(), signal, 0)
        assert reception is not None
        # The MSE is scored down to -50 dB, where the pulse's exact taps show.
        estimate = (signal.as_in_challenge() or signal).transmit(reception.sent())
        estimate = np.pad(estimate, (0, len(frames[row])))[: len(frames[row])]
        return estimate, bit_llrs(reception.logs).ravel()[:bit_count] < 0

    # Written, not mapped: on a full disk a map kills the process with SIGBUS.
    with (
        replacing(signal_path) as signal_scratch,
        replacing(bits_path) as bits_scratch,
        signal_scratch.open("wb") as signal_file,
        bits_scratch.open("wb") as bits_file,
    ):
        outputs = (signal_file, "<c8", frames.shape), (bits_file, "|u1", (len(frames), bit_count))
        for file, dtype, shape in outputs:
            write_array_header_1_0(file, {"descr": dtype, "fortran_order": False, "shape": shape})
        for row, both in enumerate(ordered_map(receive, range(len(frames)), fork=True)):
            for (file, dtype, _), values in zip(outputs, both, strict=True):
                file.write(values.astype(dtype).tobytes())
            if progress:
                progress((row + 1) / len(frames))
    return Submission(os.fspath(mixtures), len(frames), signal_path, bits_path)


def _open_frames(path: Path) -> Samples:
    try:
        frames: Samples = open_memmap(path, "r")
    except NPY_DAMAGE as error:
        raise RxlearnError(f"{path}: it is damaged, or not a numeric .npy file") from error
    if (
        frames.ndim != 2
        or frames.dtype.kind != "c"
        or not len(frames)
        or not 1280 <= frames.shape[1] <= _LONGEST_FRAME
    ):
        raise RxlearnError(
            f"{path}: mixtures are complex, such as (1100, 40960), not {frames.dtype} {frames.shape}"
        )
    return frames
