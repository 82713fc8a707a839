"""What the user can say about a capture, and the stretch and band that it selects."""

import math
import operator
import re
from dataclasses import dataclass

from rxlearn.captures.datatypes import parse_datatype
from rxlearn.dsp.units import format_hertz, parse_hertz, parse_seconds
from rxlearn.errors import RxlearnError

# SigMF's own bound on rates and frequencies.
MAX_HZ = 1e12
# Slower than this, times overflow long before a file ends.
MIN_RATE_HZ = 1e-6


@dataclass(frozen=True)
class ReadOptions:
    """How to read a capture. Each option beats the file's metadata, which beats its name.

    Attributes:
        format: A SigMF datatype, such as `cu8` or `ci16_le`.
        rate_hz: Samples a second.
        frequency_hz: The centre frequency.
        channel: Which channel of several, from 0. In a stereo WAV, that side alone as real samples.
        swap_iq: Exchange I and Q, which mirrors the spectrum.
        start: Where the stretch starts: a number of samples, or a time such as `"1.5s"`.
        duration: Its length, in the same forms.
        band: `"LOW:HIGH"` or a pair. Hertz, absolute or from the centre; cycles a sample if no rate is known.
        variable: Which variable of a `.mat` file.
    """

    format: str | None = None
    rate_hz: float | None = None
    frequency_hz: float | None = None
    channel: int | None = None
    swap_iq: bool = False
    start: int | str | None = None
    duration: int | str | None = None
    band: tuple[float, float] | str | None = None
    variable: str | None = None

    def __post_init__(self) -> None:
        if self.format is not None:
            parse_datatype(self.format)
        if self.rate_hz is not None and not MIN_RATE_HZ <= self.rate_hz <= MAX_HZ:
            raise RxlearnError(f"--rate must be from {MIN_RATE_HZ:g} to {MAX_HZ:g} Hz, not {self.rate_hz:g}")
        if self.frequency_hz is not None and not abs(self.frequency_hz) <= MAX_HZ:
            raise RxlearnError(f"--frequency must be within {MAX_HZ:g} Hz of 0, not {self.frequency_hz:g}")
        if self.channel is not None and self.channel < 0:
            raise RxlearnError(f"--channel counts from 0, so it cannot be {self.channel}")
        # Any rate will do to check the spelling before a batch begins.
        _samples("--start", self.start, 1.0)
        _samples("--duration", self.duration, 1.0)
        if self.band is not None:
            _edges(self.band)


def _samples(option: str, value: int | str | None, rate_hz: float | None) -> int | None:
    if value is None:
        return None
    try:
        if not isinstance(value, str):
            amount: float = operator.index(value)
        elif re.fullmatch(r"-?\d{1,19}", value.strip(), re.ASCII):
            amount = int(value)
        else:
            amount = parse_seconds(value) * (rate_hz or math.nan)
    except (RxlearnError, TypeError):
        raise RxlearnError(
            f"{option} takes a whole number of samples or a time such as 1.5s or 20ms, not {value!r}"
        ) from None
    if math.isnan(amount):
        raise RxlearnError(f"{option} {value} is a time but the rate is unknown; give --rate, or use samples")
    if amount < 0:
        raise RxlearnError(f"{option} cannot be negative, as {value} is")
    return round(min(amount, 2**62))


def _edges(band: tuple[float, float] | str) -> tuple[float, float]:
    try:
        low, high = map(parse_hertz, band.split(":")) if isinstance(band, str) else band
    except (RxlearnError, ValueError):
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise RxlearnError(f"--band takes LOW:HIGH with LOW below HIGH, such as -50k:50k, not {band!r}")
    return low, high


def select_stretch(options: ReadOptions, total: int, rate_hz: float | None) -> tuple[int, int]:
    """The first sample and the length that `options` select, cut off at the end of the file."""
    start = _samples("--start", options.start, rate_hz) or 0
    count = _samples("--duration", options.duration, rate_hz)
    if start >= total:
        raise RxlearnError(f"--start {options.start} is past the end of its {total} samples")
    if count == 0:
        raise RxlearnError(f"--duration {options.duration} is less than one sample")
    return start, min(count or total, total - start)


def select_band(
    band: tuple[float, float] | str, rate_hz: float | None, centers_hz: set[float], is_real: bool
) -> tuple[float, float]:
    """`band` in cycles a sample, cut to what was recorded. `centers_hz` are the stretch's tunings."""
    low, high = _edges(band)
    floor = 0.0 if is_real else -0.5
    if rate_hz is None:
        if low < -0.5 or high > 0.5 or high <= floor:
            raise RxlearnError(
                f"the rate is unknown, so --band is in cycles a sample, from {floor:g} to 0.5; "
                "give --rate to use hertz"
            )
        return max(low, floor), high

    # Prefer a reading that fits whole, and among those the absolute one.
    origins = [*sorted(centers_hz), 0.0]
    readings = [(origin, (low - origin) / rate_hz, (high - origin) / rate_hz) for origin in origins]
    fitting = [reading for reading in readings if floor <= reading[1] and reading[2] <= 0.5]
    touching = [reading for reading in readings if floor < reading[2] and reading[1] < 0.5]
    if not touching:
        spans = (
            f"{format_hertz(origin + floor * rate_hz, 10)} to {format_hertz(origin + rate_hz / 2, 10)}"
            for origin in origins[-2:]
        )
        hint = "" if centers_hz else "; give --frequency to use absolute frequencies"
        raise RxlearnError(f"--band lies outside the capture, which spans {', or '.join(spans)}{hint}")
    origin, low, high = (fitting or touching)[0]
    if origin and len(centers_hz) > 1:
        raise RxlearnError(
            "it retunes, so an absolute --band is ambiguous; pick one tuning with --start and --duration"
        )
    return max(low, floor), min(high, 0.5)
