"""What the page shows of a sheet."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from rxlearn.dsp.arrays import Reals
from rxlearn.report import drawing, page
from rxlearn.report.axes import Axis, Plot, axis, log_axis
from rxlearn.report.sheet import Confusion, Curves, Sheet

MOST_CLASSES = 64  # a larger matrix cannot be read on a page; the JSON has it


def _axis(values: Reals, title: str, log: bool) -> Axis:
    scaled = np.log10(values) if log else values
    edge = 0.04 * np.ptp(scaled) or 0.5
    low, high = scaled.min() - edge, scaled.max() + edge
    return log_axis(10**low, 10**high, title) if log else axis(low, high, title, 7)


def _chart(curves: Curves) -> dict[str, Any]:
    targets = [] if curves.target is None else [curves.target]
    xs = np.concatenate([each.x for each in curves.series])
    ys = np.concatenate([[*each.y, *each.low, *each.high, *targets] for each in curves.series])
    x, y = (
        axis(-2, 102, title, 6) if curves.diagonal else _axis(values, title, log)
        for values, title, log in ((xs, curves.x_title, curves.log_x), (ys, "", curves.log_y))
    )
    reserved = dict(zip(curves.regulars, drawing.LINE_COLOURS, strict=False))
    others = itertools.cycle(drawing.LINE_COLOURS[len(reserved) :])
    colours = [(each.name, reserved.get(each.name) or next(others)) for each in curves.series]
    lines = [
        drawing.Band(x.share(each.x), y.share(each.y), y.share(each.low), y.share(each.high), colour)
        for each, (_, colour) in zip(curves.series, colours, strict=True)
    ]
    rings = [
        (each.name, line.x[point], line.y[point], line.colour, rank)
        for rank, (each, line) in enumerate(zip(curves.series, lines, strict=True))
        for point in np.flatnonzero(each.floored)
    ]
    # Backwards, so that the first lies on top.
    image = drawing.bands(lines[::-1], curves.diagonal, curves.joined)
    plot = Plot(curves.title, image, x, y)
    return {"curves": curves, "plot": plot, "colours": colours, "rings": rings[::-1]}


def _matrix(confusion: Confusion) -> dict[str, Any]:
    rows = [
        (name, [(count, count / max(sum(row), 1)) for count in row])
        for name, row in zip(confusion.classes, confusion.counts, strict=False)
    ]
    return {"title": confusion.title, "classes": confusion.classes, "rows": rows}


def render(sheets: Sequence[Sheet]) -> str:
    """The page's HTML."""
    sections = [
        {
            "sheet": sheet,
            "name": sheet.name,
            "path": sheet.path or sheet.name,
            "outcome": sheet.lead,
            "charts": [_chart(each) for each in sheet.curves],
            "matrices": [_matrix(each) for each in sheet.confusions if len(each.classes) <= MOST_CLASSES],
        }
        for sheet in sheets
    ]
    return page.fill("sheet.html", sections=sections)
