"""Recordings of an interferer alone: reading them, and splitting them by time."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rxlearn.captures import Capture, ReadOptions, open_capture
from rxlearn.dsp.arrays import Samples
from rxlearn.dsp.spectra import power
from rxlearn.errors import RxlearnError
from rxlearn.separation.challenge import read_interference_frames

Source = str | os.PathLike[str] | NDArray[Any] | Capture
MOST_SAMPLES = 2**22  # More adds time and nothing else, so longer recordings are sampled evenly.
RATE_TOLERANCE = 1e-4
_PIECE = 2**18
_HELD_OUT = 0.2


@dataclass(frozen=True, eq=False)
class Recordings:
    """For each recording, unbroken `pieces` in order of time. Together they have unit power."""

    pieces: tuple[tuple[Samples, ...], ...]
    names: tuple[str, ...]
    rate_hz: float | None
    frequency_hz: float | None

    def __len__(self) -> int:
        return sum(len(piece) for pieces in self.pieces for piece in pieces)

    def split(self) -> tuple[list[Samples], list[Samples]]:
        """The first four fifths of each recording, and the rest."""
        early, late = [], []
        for pieces in self.pieces:
            left = round((1 - _HELD_OUT) * sum(map(len, pieces)))
            for piece in pieces:
                early.append(piece[: max(left, 0)])
                late.append(piece[max(left, 0) :])
                left -= len(piece)
        return [each for each in early if len(each)], [each for each in late if len(each)]


def read_recordings(sources: Source | Sequence[Source] | Recordings, options: ReadOptions) -> Recordings:
    """Captures, arrays or the RF Challenge's HDF5 files, which must agree on their rate and tuning."""
    if isinstance(sources, Recordings):
        return sources
    listed = [sources] if isinstance(sources, str | os.PathLike | np.ndarray | Capture) else list(sources)
    if not listed:
        raise RxlearnError("name at least one recording of the interferer")
    share, pieces, names = MOST_SAMPLES // len(listed), [], []
    rates, tunings = {options.rate_hz}, {options.frequency_hz}
    for source in listed:
        if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in (".h5", ".hdf5"):
            if options.swap_iq or (options.start, options.duration, options.band) != (None, None, None):
                raise RxlearnError(
                    f"{source}: its frames are read as they are; "
                    "leave out --start, --duration, --band and --swap-iq"
                )
            pieces.append(read_interference_frames(Path(source), share))
            names.append(os.fspath(source))
            continue
        capture = opened(source, options)
        pieces.append(_pieces(capture, share))
        names.append(capture.name)
        rates.add(capture.rate_hz)
        tunings.add(capture.frequency_at(0))
    if (scale := _unit_scale([piece for each in pieces for piece in each])) is None:
        raise RxlearnError(
            f"{names[0]}: it is all zeros; record the interferer alone, as the receiver hears it"
        )
    scaled = tuple(tuple(piece * scale for piece in each) for each in pieces)
    return Recordings(
        scaled,
        tuple(names),
        _only(rates, "sample rates", RATE_TOLERANCE),
        _only(tunings, "centre frequencies", 0),
    )


def at_unit_power(pieces: list[Samples]) -> list[Samples]:
    """`pieces`, all scaled alike. Silence stays as it is."""
    scale = _unit_scale(pieces)
    return pieces if scale is None else [piece * scale for piece in pieces]


def _unit_scale(pieces: list[Samples]) -> np.float32 | None:
    """What brings `pieces` to unit power together, or None for silence."""
    total = sum(float(power(piece).sum(dtype=float)) for piece in pieces)
    return np.float32((sum(map(len, pieces)) / total) ** 0.5) if total else None


def opened(source: Source, options: ReadOptions) -> Capture:
    """A capture that keeps one tuning and is to be used whole."""
    capture = source if isinstance(source, Capture) else open_capture(source, options)
    if capture.retunes:
        raise RxlearnError(
            f"{capture.name}: it retunes at sample {capture.retunes[0]:,}; "
            "take one tuning with --start and --duration"
        )
    if capture.band is not None:
        raise RxlearnError(f"{capture.name}: --band does not apply here; give the wanted carrier as --offset")
    return capture


def _pieces(capture: Capture, most: int) -> list[Samples]:
    if len(capture) <= most:
        return [capture.read()]
    size = min(_PIECE, most)
    return [capture.read(int(start), size) for start in np.linspace(0, len(capture) - size, most // size)]


def _only(values: set[float | None], what: str, tolerance: float) -> float | None:
    known = sorted(value for value in values if value)
    if known and known[-1] - known[0] > tolerance * abs(known[0]):
        raise RxlearnError(
            f"the recordings have different {what}, {known[0]:.10g} and {known[-1]:.10g} Hz; use one kind"
        )
    return known[0] if known else None
