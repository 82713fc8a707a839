"""A result in words and rounded figures, the same in the terminal and on the page."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from rxlearn.classification.results import LEAST_CONFIDENCE, Classification, Signal
from rxlearn.dsp.units import format_hertz, format_seconds, format_si

NOTHING_FOUND = "no signals found"
NO_RATE = "figures are per sample; give --rate for hertz and seconds"
_SURE, _WORTH_NAMING = 0.8, 0.05
_MOST_DECIMALS = 6


@dataclass(frozen=True)
class Column:
    """One measurement of every signal, in one unit and with the decimal points in line."""

    title: str
    unit: str
    cells: list[str]


def scale_for(value: float, unit: str) -> tuple[float, str]:
    """The multiple of `unit` in which `value` reads best, as its size and its name."""
    # People say 1090 MHz and 3600 s, and nobody says millihertz.
    value = min(abs(value), 1) if unit == "s" else min(max(abs(value), 1), 1e6)
    number, name = format_si(value or 1, unit, 12).split()
    return 10.0 ** round(math.log10((value or 1) / float(number))), name


def fixed(value: float, step: float) -> str:
    """`value` with just the decimals that show `step`, and never a negative zero."""
    return f"{value:z.{max(math.ceil(-math.log10(step) - 1e-9), 0)}f}"


def percent(probability: float) -> str:
    """Rounded, but never up to certainty."""
    return ">99%" if probability >= 0.995 else "<1%" if probability < 0.005 else f"{probability:.0%}"


def error_rate(rate: float, decimals: int = 1) -> str:
    """Such as `2.5e-3`, or plain `0`."""
    return f"{rate:.{decimals}e}".replace("e-0", "e-").removesuffix("e+00") if rate else "0"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def likeliest(signal: Signal) -> list[tuple[str, float]]:
    return sorted(signal.probabilities.items(), key=lambda item: -item[1])


def confidence(signal: Signal) -> str:
    """An `unknown` that only means "no family was likely enough" has no confidence worth showing."""
    undecided = signal.family == "unknown" and signal.confidence < LEAST_CONFIDENCE
    return "-" if undecided else percent(signal.confidence)


def doubt(signal: Signal) -> str | None:
    """The runner-up, when the modulation is unsure."""
    own = signal.probabilities[signal.modulation]
    rivals = [each for each in likeliest(signal) if each[0] != signal.modulation and each[1] >= _WORTH_NAMING]
    if own >= _SURE or not rivals:
        return None
    rival = f"{rivals[0][0]} {percent(rivals[0][1])}"
    return (
        f"perhaps {rival}"
        if signal.family == "unknown"
        else f"{signal.modulation} {percent(own)}, or {rival}"
    )


def extent(samples: int, rate_hz: float | None) -> list[str]:
    """A capture's length, and its duration and rate if they are known."""
    facts = [counted(samples, "sample")]
    if rate_hz:
        facts.append(f"{format_seconds(samples / rate_hz)} at {format_si(rate_hz, 'S/s', 7)}")
    return facts


def summary(result: Classification) -> list[str]:
    """The capture's length, rate and tuning, as far as they are known."""
    facts = extent(result.samples, result.sample_rate_hz)
    if result.frequency_hz is not None:
        facts.append(f"tuned to {format_hertz(result.frequency_hz, 10)}")
    return facts


def _column(
    title: str, values: Sequence[float | None], unit: str, step: float = 0, like: float = 0
) -> Column:
    """`step` is the least difference worth showing, and `like` the value that picks the unit's prefix.

    By default both follow from a typical value.
    """
    sizes = [abs(value) for value in values if value] or [1.0]
    typical = statistics.median_high(sizes)
    step = step or min(typical / 100, min(sizes) / 2)
    size, unit = scale_for(like or max(typical, step), unit) if unit in ("Hz", "s", "Bd") else (1.0, unit)
    step = max(step / size, 10.0**-_MOST_DECIMALS)
    return Column(title, unit, ["-" if value is None else fixed(value / size, step) for value in values])


def measurements(signals: Sequence[Signal], rate_hz: float | None) -> list[Column]:
    """Frequency, bandwidth, start, duration, symbol rate and SNR of one or more signals."""
    rate = rate_hz or 1.0
    hertz, seconds, baud = ("Hz", "s", "Bd") if rate_hz else ("/sample", "samples", "/sample")
    absolute = all(signal.frequency_hz is not None for signal in signals)
    centers = [signal.frequency_hz if absolute else signal.center * rate for signal in signals]
    widths = [signal.bandwidth * rate for signal in signals]
    durations = [signal.count / rate for signal in signals]
    symbol_rates = [signal.symbol_rate and signal.symbol_rate * rate for signal in signals]
    tick = max(statistics.median_low(durations) / 100, 1 / rate)
    midway = max(signal.start + signal.count for signal in signals) / rate / 2
    return [
        _column("Frequency" if absolute else "Offset", centers, hertz, statistics.median_low(widths) / 50),
        _column("Bandwidth", widths, hertz),
        _column("Start", [signal.start / rate for signal in signals], seconds, tick, like=midway),
        _column("Duration", durations, seconds, 0 if rate_hz else 1, like=midway),
        _column("Symbols", symbol_rates, baud, min(filter(None, symbol_rates), default=0) / 100),
        _column("SNR", [signal.snr_db for signal in signals], "dB", 1),
    ]
