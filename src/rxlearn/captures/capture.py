"""An open capture: a stretch of samples and what is known about them."""

import bisect
import itertools
import os
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rxlearn.captures.containers import read_container
from rxlearn.captures.decoder import Decoder
from rxlearn.captures.frames import array_frames
from rxlearn.captures.names import NameFacts, read_name
from rxlearn.captures.options import ReadOptions, select_band, select_stretch
from rxlearn.captures.recording import Recording, Segment
from rxlearn.dsp.arrays import Samples
from rxlearn.errors import RxlearnError, naming


class Capture:
    """The stretch of a recording that the options select. Make one with `open_capture`.

    Sample indices count from the start of the stretch.

    Attributes:
        name: The path as given, or "array".
        path: The same as a `Path`; None for an array.
        files: Every file that it reads.
        container: Such as "SigMF", "WAV" or "raw".
        format: The SigMF name of the samples' encoding.
        offset: The index in the file of the stretch's first sample.
        total: Samples in the whole file.
        is_real: Whether the spectrum is its own mirror image. Reads then have no imaginary part.
        gain: The power of two by which a file of extreme scale is multiplied; otherwise 1.
        rate_hz: Samples a second, if known.
        band: The selected (low, high) in cycles a sample, if any. Reads are not filtered to it.
        retunes: The samples at which the centre frequency changes.
        breaks: Those, and the samples at which the metadata restates the time.
        annotations: The file's SigMF annotations, as found.
        sources: "option", "metadata" or "file name", for each known "format", "rate", "frequency" and "time".
        notes: What was odd about the file.
    """

    def __init__(self, name: str, path: Path | None, recording: Recording, options: ReadOptions) -> None:
        frames = recording.frames
        if frames.total == 0:
            raise RxlearnError("it holds no whole sample; check --format, or record it again")
        self.name, self.path, self.recording, self.options = name, path, recording, options
        self.files, self.container = recording.files, recording.container
        self.format, self.total = str(frames.datatype), frames.total
        self.annotations: tuple[dict[str, Any], ...] = tuple(recording.metadata.get("annotations", ()))

        named = read_name(path.name) if path else NameFacts()
        self.sources = {"format": recording.format_from}
        self._credit("rate", options.rate_hz, recording.rate_hz, named.rate_hz)
        self.rate_hz = float(options.rate_hz) if options.rate_hz else recording.rate_hz or named.rate_hz
        tunings = [each for each in recording.segments if each.frequency_hz is not None]
        clocks = [each for each in recording.segments if each.time]
        self._credit("frequency", options.frequency_hz, tunings or None, named.frequency_hz)
        self._credit("time", None, clocks or None, named.time)
        if options.frequency_hz is not None:
            tunings = [Segment(0, float(options.frequency_hz))]
        self._tunings = tunings or [Segment(0, named.frequency_hz)]
        self._clocks = clocks or [Segment(0, time=named.time)]

        self.offset, self._count = select_stretch(options, self.total, self.rate_hz)
        self.retunes = tuple(
            after.start - self.offset
            for before, after in itertools.pairwise(self._tunings)
            if after.frequency_hz != before.frequency_hz and 0 < after.start - self.offset < self._count
        )
        restarts = {each.start - self.offset for each in clocks if 0 < each.start - self.offset < self._count}
        self.breaks = tuple(sorted({*self.retunes, *restarts}))
        self._decoder = Decoder(frames, swap_iq=options.swap_iq, stereo=self.container == "WAV")
        self.is_real, self.gain = self._decoder.is_real, self._decoder.gain
        self.band: tuple[float, float] | None = None
        if options.band is not None:
            self.band = self.resolve_band(options.band)

        self.notes = recording.notes
        if self._decoder.real_because:
            self.notes += (f"read as real-valued: {self._decoder.real_because}",)
        if self.gain != 1:
            self.notes += (f"samples are multiplied by {self.gain:.3g} to bring them near full scale",)
        if options.format and recording.format_from != "option":
            self.notes += ("--format does not apply: an array states its own type",)

    def _credit(self, fact: str, *values: object) -> None:
        for source, value in zip(("option", "metadata", "file name"), values, strict=True):
            if value is not None:
                self.sources.setdefault(fact, source)

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        return f"<Capture {self.name!r}: {len(self)} samples of {self.format}>"

    def read(self, start: int = 0, count: int | None = None) -> Samples:
        """Those of samples `start` to `start + count` that are in the stretch, as a new complex64 array.

        Integer full scale is 1. Threads may read at once. Raises `RxlearnError` at a NaN or an infinity.
        """
        stop = len(self) if count is None else min(int(start) + int(count), len(self))
        start = max(int(start), 0)
        try:
            return self._decoder.read(self.offset + start, max(stop - start, 0))
        except (RxlearnError, OSError) as error:
            raise RxlearnError(f"{self.name}: {error}") from None

    def blocks(self, start: int = 0, count: int | None = None, size: int = 1 << 18) -> Iterator[Samples]:
        """The same samples as `read`, `size` at a time."""
        stop = len(self) if count is None else min(start + count, len(self))
        for at in range(max(start, 0), stop, size):
            yield self.read(at, min(size, stop - at))

    def frequency_at(self, sample: int = 0) -> float | None:
        """The centre frequency in hertz at `sample`, if known."""
        return self._segment(self._tunings, sample).frequency_hz

    def time_at(self, sample: int = 0) -> datetime | None:
        """The UTC time of `sample`, if known."""
        clock = self._segment(self._clocks, sample)
        elapsed = self.offset + int(sample) - clock.start
        if clock.time is None or (elapsed and not self.rate_hz):
            return None
        try:
            return clock.time + timedelta(seconds=elapsed / (self.rate_hz or 1))
        except OverflowError:
            return None

    def resolve_band(self, band: tuple[float, float] | str) -> tuple[float, float]:
        """A band written as for `ReadOptions`, in cycles a sample."""
        centers = {self.frequency_at(sample) for sample in (0, *self.retunes)}
        return select_band(band, self.rate_hz, {hertz for hertz in centers if hertz}, self.is_real)

    def refuse_as_output(self, *outputs: Path) -> None:
        """Raise if writing any of `outputs` would replace a file of this capture, under whatever name."""
        for output in outputs:
            if output.exists() and any(output.samefile(file) for file in self.files):
                raise RxlearnError(f"{output}: it is an input, and inputs never change; name another output")

    def _segment(self, segments: list[Segment], sample: int) -> Segment:
        index = bisect.bisect_right(segments, self.offset + sample, key=lambda segment: segment.start)
        return segments[max(index - 1, 0)]


def open_capture(
    source: str | os.PathLike[str] | NDArray[Any], options: ReadOptions = ReadOptions()
) -> Capture:
    """Open a file, or an array: complex (n,), real (n,), or (n, 2) of I and Q. No samples are copied.

    Raises:
        RxlearnError: One line that names the file, the cause and the option that helps.
    """
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "array"
    try:
        with naming(name):
            if isinstance(source, str | os.PathLike):
                return Capture(name, Path(name), read_container(Path(name), options), options)
            recording = Recording("array", array_frames(np.asarray(source), options.channel))
            return Capture(name, None, recording, options)
    except OSError as error:
        raise RxlearnError(f"{name}: {error.strerror or error}") from error
    except MemoryError as error:
        raise RxlearnError(f"{name}: too little memory to open it; save it uncompressed") from error
