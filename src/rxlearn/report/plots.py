"""Each plot of the page: a picture, with the axes that the page draws around it."""

from dataclasses import dataclass, replace

import numpy as np
from matplotlib.ticker import MaxNLocator

from rxlearn.classification.results import Overview, Preview, Signal
from rxlearn.dsp.arrays import Reals
from rxlearn.report import drawing
from rxlearn.report.columns import fixed, scale_for

_COLUMNS, _ROWS = 1024, 512
_SILENCE_DB = -290.0
_LEAST_RANGE_DB, _MOST_RANGE_DB = 20.0, 80.0


@dataclass(frozen=True)
class Axis:
    """`low` and `high` are in the data's units. Each tick is its share of the way between, and its label."""

    low: float
    high: float
    title: str
    ticks: list[tuple[float, str]]

    def share(self, values: Reals | float) -> Reals:
        return np.asarray((np.asarray(values, float) - self.low) / (self.high - self.low))

    def span(self, low: float, high: float) -> tuple[float, float]:
        """The shares of an interval's ends, cut to the axis."""
        first, last = np.clip(self.share(np.array([low, high])), 0, 1)
        return float(first), float(last)


@dataclass(frozen=True)
class Plot:
    """`band` is a stretch of the x axis to shade, in shares."""

    title: str
    image: str
    x: Axis
    y: Axis
    square: bool = False
    band: tuple[float, float] | None = None


def _axis(
    low: float, high: float, title: str, most: int = 5, *, gain: float = 1.0, origin: float = 0.0
) -> Axis:
    """An axis labelled at round values of `origin + gain * data`."""
    high = high if high > low else low + 1
    first, last = origin + gain * low, origin + gain * high
    values = np.asarray(MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(first, last))
    shares = (values - first) / (last - first)
    labels = [fixed(value, (values[1] - values[0]) * 1.01) for value in values]
    ticks = [(float(at), label) for at, label in zip(shares, labels, strict=True) if -1e-6 <= at <= 1 + 1e-6]
    return Axis(low, high, title, ticks)


def _time_axis(start: float, stop: float, rate_hz: float | None, most: int = 5) -> Axis:
    if not rate_hz:
        size, name = (
            (1e6, "millions of ") if stop >= 2e6 else (1e3, "thousands of ") if stop >= 2e4 else (1, "")
        )
        return _axis(start, stop, f"{name}samples", most, gain=1 / size)
    size, unit = scale_for(stop / rate_hz, "s")
    return _axis(start, stop, f"time in {unit}", most, gain=1 / rate_hz / size)


def _frequency_axis(
    low: float, high: float, rate_hz: float | None, tuning_hz: float | None = None, most: int = 5
) -> Axis:
    if not rate_hz:
        return _axis(low, high, "cycles a sample", most)
    size, unit = scale_for(abs(tuning_hz or 0) + max(-low, high) * rate_hz, "Hz")
    return _axis(low, high, unit, most, gain=rate_hz / size, origin=(tuning_hz or 0) / size)


def colour_range(density_db: Reals) -> tuple[float, float]:
    """From the noise floor to the peaks. Digital silence lies far below any floor, so it has no say."""
    heard = density_db[density_db > max(float(density_db.max()) - 120, _SILENCE_DB)]
    if not heard.size:
        return 0.0, _LEAST_RANGE_DB
    floor, peak = map(float, np.percentile(heard, [20, 99.98]))
    floor = max(floor - 2, peak - _MOST_RANGE_DB)
    return floor, max(peak, floor + _LEAST_RANGE_DB)


def _even(cells: Reals, edges: Reals, count: int) -> Reals:
    """Rows between uneven `edges` as `count` even ones. Where rows merge, the strongest shows."""
    middles = edges[0] + (np.arange(count) + 0.5) * (edges[-1] - edges[0]) / count
    firsts = np.searchsorted(edges[1:-1], middles)
    firsts[0] = 0
    return np.maximum.reduceat(cells, firsts, axis=0)


def spectrogram(overview: Overview, rate_hz: float | None, tuning_hz: float | None) -> tuple[Plot, float]:
    """The whole capture with time across, and the decibels that its shades span."""
    times, frequencies = overview.time_edges, overview.frequency_edges
    floor, peak = colour_range(overview.density_db)
    cells = _even(_even(overview.density_db, times, _COLUMNS).T, frequencies, _ROWS)
    x = _time_axis(times[0], times[-1], rate_hz, 8)
    y = _frequency_axis(frequencies[0], frequencies[-1], rate_hz, tuning_hz, 11)
    return Plot("Spectrogram", drawing.heat((cells - floor) / (peak - floor)), x, y), peak - floor


def spectrum(signal: Signal, preview: Preview, rate_hz: float | None, colour: str) -> Plot | None:
    """Density about the signal's centre, with the band that holds 99% of the power shaded."""
    offsets, levels = preview.frequencies - signal.center, preview.density_db
    if len(offsets) < 2:
        return None
    x = _frequency_axis(offsets[0], offsets[-1], rate_hz)
    x = replace(x, title=f"{x.title} from its centre")
    peak = float(levels.max())
    floor = max(float(levels.min()), min(-10, peak - 20), peak - 90)
    y = _axis(floor - 2, peak + 2 + 0.08 * (peak - floor), "dB over noise")
    image = drawing.curve(x.share(offsets), y.share(levels), colour, filled=True)
    return Plot("Spectrum", image, x, y, band=x.span(-signal.bandwidth / 2, signal.bandwidth / 2))


def detail(preview: Preview, rate_hz: float | None, colour: str) -> Plot | None:
    """The constellation, or the trace of frequency or amplitude."""
    values = preview.detail[np.isfinite(preview.detail)]
    if len(values) < 2:
        return None
    if preview.kind == "constellation":
        x, y = (_axis(-1.7, 1.7, title, 4) for title in ("I", "Q against I"))
        image = drawing.dots(x.share(values.real), y.share(values.imag), colour)
        return Plot("Constellation", image, x, y, square=True)
    # Percentiles, because a click of noise would flatten the rest.
    low, high = map(float, np.percentile(values.real, [1, 99]))
    if preview.kind == "frequency":
        margin = 0.25 * (high - low) + 1e-9
        y = _frequency_axis(low - margin, high + margin, rate_hz, most=6)
    else:
        y = _axis(0, 1.25 * high, "relative to rms")
    times = np.arange(len(values)) * preview.step
    x = _time_axis(0, float(times[-1]), rate_hz)
    return Plot(preview.kind.capitalize(), drawing.curve(x.share(times), y.share(values.real), colour), x, y)
