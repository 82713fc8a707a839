"""What the page shows of each classification."""

import math
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from rxlearn.classification.results import Classification, Overview, Signal
from rxlearn.report import columns, drawing, labels, page, plots

MOST_CARDS, MOST_BOXES, MOST_LABELS = 24, 1000, 99
_COLOURS = {
    "ask": "#ffc857",
    "fsk": "#6fe3a1",
    "psk": "#ff8fb1",
    "qam": "#c3a2ff",
    "ofdm": "#ff9d5c",
    "chirp": "#d6ee63",
    "am": "#ff7b72",
    "ssb": "#f0a6f5",
    "fm": "#66d4ff",
    "carrier": "#f1e7d0",
    "unknown": "#aab4c3",
}
# The spectrogram's least size in pixels, in each of the style sheet's two layouts.
_WIDE, _NARROW = (640, 500), (250, 380)


def _map(result: Classification, overview: Overview) -> dict[str, Any]:
    """The spectrogram with its boxes and their labels."""
    tuning_hz = result.frequency_hz
    tunings = (each.frequency_hz - (each.center_hz or 0) for each in result.signals if each.frequency_hz)
    if tuning_hz is not None and not all(math.isclose(each, tuning_hz, abs_tol=0.01) for each in tunings):
        tuning_hz = None  # it retunes, so only offsets hold for the whole picture
    plot, range_db = plots.spectrogram(overview, result.sample_rate_hz, tuning_hz)
    boxes = []
    for signal in result.signals[:MOST_BOXES]:
        left, right = plot.x.span(signal.start, signal.start + signal.count)
        low, high = plot.y.span(signal.center - signal.bandwidth / 2, signal.center + signal.bandwidth / 2)
        boxes.append(labels.Box(left, 1 - high, right, 1 - low))
    labelled = boxes[:MOST_LABELS]
    numbers = [len(str(index + 1)) for index in range(len(labelled))]
    names = [
        length + 1 + len(signal.modulation) for length, signal in zip(numbers, result.signals, strict=False)
    ]
    wide = labels.place(labelled, names, _WIDE)
    named = all(wide) and len(boxes) <= MOST_CARDS
    return {
        "plot": plot,
        "range_db": range_db,
        "retunes": tuning_hz != result.frequency_hz,
        "boxes": boxes,
        "named": named,
        "labels": {
            "wide": wide if named else labels.place(labelled, numbers, _WIDE),
            "narrow": labels.place(labelled, numbers, _NARROW),
        },
    }


def _card(signal: Signal, rate_hz: float | None) -> dict[str, Any]:
    colour, preview = _COLOURS[signal.family], signal.preview
    drawn = preview and (
        plots.spectrum(signal, preview, rate_hz, colour),
        plots.detail(preview, rate_hz, colour),
    )
    return {
        "signal": signal,
        "facts": columns.measurements([signal], rate_hz),
        "likeliest": [each for each in columns.likeliest(signal)[:4] if each[1] >= 0.005],
        "plots": [plot for plot in drawn or () if plot],
    }


def _section(result: Classification) -> dict[str, Any]:
    signals, rate_hz = result.signals, result.sample_rate_hz
    return {
        "result": result,
        "name": PurePath(result.file).name,
        "path": result.file,
        "outcome": columns.counted(len(signals), "signal"),
        "map": result.overview and _map(result, result.overview),
        "columns": columns.measurements(signals, rate_hz) if signals else [],
        "cards": [_card(signal, rate_hz) for signal in signals[:MOST_CARDS]],
    }


def render(results: Sequence[Classification]) -> str:
    """The page's HTML."""
    sections = [_section(result) for result in results]
    return page.fill("classification.html", sections=sections, colours=_COLOURS, shades=drawing.SHADES)
