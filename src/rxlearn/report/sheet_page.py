"""What the page shows of a sheet."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from rxlearn.report import drawing, page
from rxlearn.report.axes import Plot, axis
from rxlearn.report.sheet import Confusion, Curves, Sheet

MOST_CLASSES = 64  # a larger matrix cannot be read on a page; the JSON has it


def _chart(curves: Curves) -> dict[str, Any]:
    xs = np.concatenate([each.x for each in curves.series])
    ys = np.concatenate([[*each.y, *each.low, *each.high] for each in curves.series])
    x, y = (
        axis(-2, 102, title, 6)
        if curves.diagonal
        else axis(values.min() - edge, values.max() + edge, title, 7)
        for values, title in ((xs, curves.x_title), (ys, ""))
        for edge in [0.04 * (np.ptp(values) or 1)]
    )
    colours = list(zip((each.name for each in curves.series), itertools.cycle(drawing.LINE_COLOURS)))
    lines = [
        drawing.Band(x.share(each.x), y.share(each.y), y.share(each.low), y.share(each.high), colour)
        for each, (_, colour) in zip(curves.series, colours, strict=True)
    ]
    # Backwards, so that the first lies on top.
    image = drawing.bands(lines[::-1], curves.diagonal, curves.joined)
    return {"plot": Plot(curves.title, image, x, y), "colours": colours}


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
            "path": sheet.name,
            "outcome": sheet.lead,
            "charts": [_chart(each) for each in sheet.curves],
            "matrices": [_matrix(each) for each in sheet.confusions if len(each.classes) <= MOST_CLASSES],
        }
        for sheet in sheets
    ]
    return page.fill("sheet.html", sections=sections)
