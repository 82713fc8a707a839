"""The plots of a demodulation: what was heard, beside what was recovered."""

import math

import numpy as np

from rxlearn.dsp.arrays import Samples
from rxlearn.report import drawing, plots
from rxlearn.report.axes import Plot, axis, frequency_axis
from rxlearn.separation.results import Demodulation, Preview

BEFORE, AFTER = "#ff9d5c", "#66d4ff"
_MOST_RANGE_DB, _BELOW_SIGNAL_DB = 90.0, 25.0


def spectra(result: Demodulation, preview: Preview) -> Plot | None:
    """The whole band before and after, with the wanted signal's band shaded."""
    frequencies, heard, cleaned = preview.frequencies, preview.heard_db, preview.cleaned_db
    if len(frequencies) < 2:
        return None
    lines = [(heard, BEFORE)] if cleaned is None else [(heard, BEFORE), (cleaned, AFTER)]
    peaks = [float(levels.max()) for levels, _ in lines]
    # The recovered signal has no noise, so its skirts would set the floor far below anything heard.
    floor = min(
        max(float(np.percentile(heard, 5)), max(peaks) - _MOST_RANGE_DB), min(peaks) - _BELOW_SIGNAL_DB
    )
    x = frequency_axis(frequencies[0], frequencies[-1], result.sample_rate_hz, most=6)
    y = axis(floor - 4, max(peaks) + 0.08 * (max(peaks) - floor), "dB over the mean", 6)
    # Without constellations beside it, the picture is shown twice as wide.
    size = (10 if preview.after is None else 5, 2)
    shares = [(y.share(levels), colour) for levels, colour in lines]
    image = drawing.curves(x.share(frequencies), shares, size, filled=True)
    carrier = result.signal.offset if result.carrier is None else result.carrier
    half = result.signal.bandwidth / 2
    return Plot("Spectrum", image, x, y, band=x.span(carrier - half, carrier + half))


def _zoom(symbols: Samples) -> int:
    """The least round factor by which a constellation's axes must widen to hold nearly all `symbols`."""
    reach = float(np.percentile(np.maximum(abs(symbols.real), abs(symbols.imag)), 98))
    needed = max(reach / plots.CONSTELLATION_REACH, 1)
    decade: int = 10 ** math.floor(math.log10(needed))
    return next(step * decade for step in (1, 2, 3, 5, 10) if step * decade >= needed)


def constellations(preview: Preview) -> list[tuple[Plot, int]]:
    """Before and after, each with the factor by which it is zoomed out."""
    drawn = []
    for title, symbols, colour in (("Before", preview.before, BEFORE), ("After", preview.after, AFTER)):
        if symbols is not None and len(finite := symbols[np.isfinite(symbols)]):
            zoom = _zoom(finite)
            drawn.append((plots.constellation(title, finite, colour, zoom), zoom))
    return drawn
