"""MIDAS BLUE files of type 1000: one stream of samples after a 512-byte header."""

import mmap
import struct
from datetime import UTC, datetime, timedelta
from pathlib import Path

from rxlearn.captures.datatypes import contradiction, parse_datatype
from rxlearn.captures.frames import run_frames, whole_samples
from rxlearn.captures.options import ReadOptions
from rxlearn.captures.recording import Recording, Segment, stated_hertz, stated_rate
from rxlearn.errors import RxlearnError

_BLOCK = 512
_EPOCH = datetime(1950, 1, 1, tzinfo=UTC)
_MODES = {"S": "r", "C": "c"}
_NUMBERS = {"B": "i8", "O": "u8", "I": "i16", "U": "u16", "L": "i32", "X": "i64", "F": "f32", "D": "f64"}
_MAX_KEYWORD_BYTES = 1 << 20


def read_blue(path: Path, data: mmap.mmap, options: ReadOptions) -> Recording:
    if len(data) < _BLOCK:
        raise RxlearnError("its BLUE header is cut short; copy it again")
    order = "<" if data[4:8] == b"EEEI" else ">"
    detached, keywords_block, keywords_size, start, size, kind, code, timecode = struct.unpack_from(
        order + "i8xIIddi2s2xd", data, 12
    )
    first_s, step_s = struct.unpack_from(order + "dd", data, 256)
    mode, number = code.decode("latin-1")
    if detached or kind // 1000 != 1 or not (_BLOCK <= start <= len(data) and size >= 0):
        raise RxlearnError("only BLUE type 1000 with its data attached can be read; convert it to SigMF")
    suffix = "_le" if data[8:12] == b"EEEI" else "_be"
    stated = _MODES.get(mode, mode) + _NUMBERS.get(number, number) + suffix
    datatype = parse_datatype(options.format or stated)

    notes = contradiction(datatype, stated, "header")
    if size > len(data) - start:
        notes.append(f"the header says {size:.0f} bytes of samples, but there are {len(data) - start:.0f}")
    runs = (whole_samples(int(start), int(min(size, len(data) - start)), datatype.size, notes),)
    keywords = data[
        keywords_block * _BLOCK : keywords_block * _BLOCK + min(keywords_size, _MAX_KEYWORD_BYTES)
    ]
    time = (
        _EPOCH + timedelta(seconds=timecode + first_s) if timecode and 0 < timecode + first_s < 1e10 else None
    )
    return Recording(
        "BLUE",
        run_frames(data, runs, datatype, channel=options.channel),
        (path,),
        "option" if options.format else "metadata",
        # The file stores the interval, whose reciprocal is off in the last digit.
        stated_rate(f"{1 / step_s:.14g}") if step_s else None,
        (Segment(0, _frequency(keywords, order), time),),
        tuple(notes),
        path,
        runs,
    )


def _frequency(keywords: bytes, order: str) -> float | None:
    position = 0
    while position + 8 <= len(keywords):
        size, overhead, tag_size, kind = struct.unpack_from(order + "IHBc", keywords, position)
        value_end = position + 8 + size - overhead
        value, tag = keywords[position + 8 : value_end], keywords[value_end : value_end + tag_size]
        if tag == b"RF_FREQ" and kind == b"D" and len(value) == 8:
            return stated_hertz(struct.unpack(order + "d", value)[0])
        position += max(size, 8)
    return None
