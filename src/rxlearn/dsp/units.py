"""Frequencies, durations and sizes as people type and read them."""

import math
import re
from decimal import Decimal

from rxlearn.errors import RxlearnError

_NUMBER = r"\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?)\s*"
_HERTZ = re.compile(_NUMBER + r"([kmg]?)(?:hz|sps|s/s)?\s*", re.IGNORECASE | re.ASCII)
_SECONDS = re.compile(_NUMBER + r"(ns|us|µs|ms|s|min|h)\s*", re.ASCII)
_POWERS = {"": 0, "k": 3, "m": 6, "g": 9}
_SECONDS_IN = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0}


def parse_hertz(text: str) -> float:
    """Read `2400000`, `2.4e6`, `2.4M` or `2.4 MHz`. In radio, `m` is always mega."""
    match = _HERTZ.fullmatch(text)
    # Decimal keeps 433.92M a whole number of hertz.
    value = float(Decimal(match[1]).scaleb(_POWERS[match[2].lower()])) if match else math.nan
    if not math.isfinite(value):
        raise RxlearnError(f"{text!r} is not a frequency; write it like 2400000, 2.4e6 or 2.4M")
    return value


def parse_seconds(text: str) -> float:
    """Read a time with its unit: ns, us, ms, s, min or h."""
    match = _SECONDS.fullmatch(text)
    value = float(match[1]) * _SECONDS_IN[match[2]] if match else math.nan
    if not math.isfinite(value):
        raise RxlearnError(f"{text!r} is not a time; write it like 1.5s or 20ms")
    return value


def format_si(value: float, unit: str, digits: int = 4) -> str:
    """`value` to `digits` significant figures with an SI prefix, such as `9.6 kBd`."""
    value = float(f"{value:.{digits}g}")
    steps = math.floor(math.log10(abs(value)) / 3) if value and math.isfinite(value) else 0
    steps = min(max(steps, -3), 4)
    prefix = ("n", "µ", "m", "", "k", "M", "G", "T")[steps + 3]
    return f"{value / 1000.0**steps:.{max(digits, 3)}g} {prefix}{unit}"


def format_hertz(hertz: float, digits: int = 4) -> str:
    """Such as `433.9 MHz`. A centre frequency wants about ten digits."""
    return format_si(hertz, "Hz", digits) if abs(hertz) >= 1 else f"{hertz:.{digits}g} Hz"


def format_seconds(seconds: float, digits: int = 4) -> str:
    """Such as `20 ms`. Long times stay in seconds, because nobody thinks in kiloseconds."""
    return format_si(seconds, "s", digits) if abs(seconds) < 999 else f"{seconds:.0f} s"
