"""Telling which kind of stream a name means, and refusing options that it cannot have."""

import os
import re
from pathlib import Path
from typing import IO, get_args

from rxlearn.captures.datatypes import parse_datatype
from rxlearn.captures.frames import pick_channel
from rxlearn.captures.live.intake import WhenBehind
from rxlearn.captures.live.pipes import read_path, read_pipe
from rxlearn.captures.live.stream import Stream
from rxlearn.captures.options import ReadOptions, select_band
from rxlearn.errors import RxlearnError, naming

StreamSource = str | os.PathLike[str] | IO[bytes]
_STANDARD_INPUT = 0


def _is_address(name: str) -> bool:
    return bool(re.match(r"[a-zA-Z]{2,}://|tcp:|ipc:", name)) and not os.path.lexists(name)


def is_stream(name: str) -> bool:
    """Whether `name` is `-`, an address or a named pipe, and so no file to map."""
    try:
        return name == "-" or _is_address(name) or Path(name).is_fifo()
    except OSError:
        return False


def open_stream(
    source: StreamSource, options: ReadOptions = ReadOptions(), *, when_behind: WhenBehind | None = None
) -> Stream:
    """Get ready to read raw samples as they arrive. Nothing is read until results are asked for.

    Args:
        source: `"-"` for standard input, a ZeroMQ address, a named pipe, or an open binary file.
        options: `format` is needed, except that ZeroMQ's is `cf32_le` unless given.
        when_behind: Whether to "drop" samples that come too fast, or make the sender "wait". By default
            they are dropped only if the sender is a PUB socket or keeps the pace of `rate_hz`.

    Raises:
        RxlearnError: One line that names the stream, the cause and the option that helps.
    """
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    name = "standard input" if path == "-" else path or "stream"
    try:
        with naming(name):
            return _open(name, source if path is None else path, options, when_behind)
    except OSError as error:
        raise RxlearnError(f"{name}: {error.strerror}") from None


def _open(name: str, source: StreamSource, options: ReadOptions, when_behind: WhenBehind | None) -> Stream:
    is_address = isinstance(source, str) and _is_address(source)
    if not options.format and not is_address:
        raise RxlearnError(
            "a stream does not say how its samples are stored; give --format, such as cu8 (rtl_sdr), "
            "ci8 (hackrf_transfer), ci16_le or cf32_le"
        )
    if options.variable is not None:
        raise RxlearnError("--variable is for .mat files; a stream is raw samples")
    if when_behind not in (None, *get_args(WhenBehind)):
        raise RxlearnError(f"--when-behind is drop or wait, not {when_behind!r}")
    datatype = parse_datatype(options.format or "cf32_le")
    pick_channel(options.channel, 1)
    if options.band is not None:
        centers_hz = {options.frequency_hz} if options.frequency_hz else set()
        select_band(options.band, options.rate_hz, centers_hz, not datatype.is_complex)
    if not isinstance(source, str | os.PathLike):
        stem, arrivals = "stream", read_pipe(source, datatype.size)
    elif is_address:
        # Deferred so that only its users wait for ZeroMQ to load.
        from rxlearn.captures.live import zeromq

        stem, arrivals = "zmq", zeromq.read_socket(zeromq.endpoint(name), datatype)
    elif source == "-":
        if os.isatty(_STANDARD_INPUT):
            raise RxlearnError("it is a terminal; pipe samples in, as in rtl_sdr - | rxlearn classify - ...")
        stem, arrivals = "stdin", read_path(_STANDARD_INPUT, datatype.size)
    else:
        stem, arrivals = Path(name).name, read_path(name, datatype.size)
    # A file that is redirected in can always wait, at whatever pace its disk happens to run.
    if isinstance(source, str) and os.path.isfile(_STANDARD_INPUT if source == "-" else source):  # noqa: PTH113
        when_behind = when_behind or "wait"
    return Stream(name, stem, arrivals, datatype, options, when_behind)
