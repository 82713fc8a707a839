"""What a container reader finds in a file, before options and the file's name are weighed."""

import math
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from rxlearn.captures.frames import Frames, Run
from rxlearn.captures.options import MAX_HZ, MIN_RATE_HZ


@dataclass(frozen=True)
class Segment:
    """The tuning and clock from file sample `start` on."""

    start: int
    frequency_hz: float | None = None
    time: datetime | None = None


@dataclass(frozen=True)
class Recording:
    """A file's samples and what the file itself says of them.

    Attributes:
        files: Every file read.
        data_path: The file in which `runs` lie, when the samples are plainly interleaved on disk.
        metadata: The SigMF metadata, if there is any.
        first_index: The index by which that metadata calls the first sample.
    """

    container: str
    frames: Frames
    files: tuple[Path, ...] = ()
    format_from: str = "metadata"
    rate_hz: float | None = None
    segments: tuple[Segment, ...] = ()
    notes: tuple[str, ...] = ()
    data_path: Path | None = None
    runs: tuple[Run, ...] = ()
    metadata: dict[str, Any] = field(default_factory=dict)
    first_index: int = 0


def stated_hertz(value: object) -> float | None:
    """A frequency from metadata. Recorders write 0 for one that they do not know."""
    try:
        hertz = float(value) if isinstance(value, int | float | str) and value is not True else math.nan
    except (ValueError, OverflowError):
        return None
    return hertz if 0 < abs(hertz) <= MAX_HZ else None


def stated_rate(value: object) -> float | None:
    """A sample rate from metadata, if it can be one."""
    hertz = stated_hertz(value)
    return hertz if hertz and hertz >= MIN_RATE_HZ else None
