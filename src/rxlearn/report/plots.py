"""The plots of captures and their signals."""

from dataclasses import replace

import numpy as np

from rxlearn.classification.results import Overview, Preview, Signal
from rxlearn.dsp.arrays import Reals, Samples
from rxlearn.report import drawing
from rxlearn.report.axes import Plot, axis, frequency_axis, time_axis

CONSTELLATION_REACH = 1.7
_COLUMNS, _ROWS = 1024, 512
_SILENCE_DB = -290.0
_LEAST_RANGE_DB, _MOST_RANGE_DB = 20.0, 80.0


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
    x = time_axis(times[0], times[-1], rate_hz, 8)
    y = frequency_axis(frequencies[0], frequencies[-1], rate_hz, tuning_hz, 11)
    return Plot("Spectrogram", drawing.heat((cells - floor) / (peak - floor)), x, y), peak - floor


def spectrum(signal: Signal, preview: Preview, rate_hz: float | None, colour: str) -> Plot | None:
    """Density about the signal's centre, with the band that holds 99% of the power shaded."""
    offsets, levels = preview.frequencies - signal.center, preview.density_db
    if len(offsets) < 2:
        return None
    x = frequency_axis(offsets[0], offsets[-1], rate_hz)
    x = replace(x, title=f"{x.title} from its centre")
    peak = float(levels.max())
    floor = max(float(levels.min()), min(-10, peak - 20), peak - 90)
    y = axis(floor - 2, peak + 2 + 0.08 * (peak - floor), "dB over noise")
    image = drawing.curve(x.share(offsets), y.share(levels), colour, filled=True)
    return Plot("Spectrum", image, x, y, band=x.span(-signal.bandwidth / 2, signal.bandwidth / 2))


def constellation(title: str, symbols: Reals | Samples, colour: str, zoom: float = 1) -> Plot:
    """`symbols` on axes `zoom` times as wide as those that suit unit power."""
    reach = CONSTELLATION_REACH * zoom
    x, y = (axis(-reach, reach, name, 4) for name in ("I", "Q against I"))
    return Plot(title, drawing.dots(x.share(symbols.real), y.share(symbols.imag), colour), x, y, square=True)


def detail(preview: Preview, rate_hz: float | None, colour: str) -> Plot | None:
    """The constellation, or the trace of frequency or amplitude."""
    values = preview.detail[np.isfinite(preview.detail)]
    if len(values) < 2:
        return None
    if preview.kind == "constellation":
        return constellation("Constellation", values, colour)
    # Percentiles, because a click of noise would flatten the rest.
    low, high = map(float, np.percentile(values.real, [1, 99]))
    if preview.kind == "frequency":
        margin = 0.25 * (high - low) + 1e-9
        y = frequency_axis(low - margin, high + margin, rate_hz, most=6)
    else:
        y = axis(0, 1.25 * high, "relative to rms")
    times = np.arange(len(values)) * preview.step
    x = time_axis(0, float(times[-1]), rate_hz)
    return Plot(preview.kind.capitalize(), drawing.curve(x.share(times), y.share(values.real), colour), x, y)
