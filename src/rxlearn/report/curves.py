"""The plots of an evaluation: each method's errors against SINR."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from rxlearn.dsp.arrays import Mask, Reals
from rxlearn.report import drawing
from rxlearn.report.axes import Axis, Plot, axis, decade_axis
from rxlearn.separation.evaluation import MSE_FLOOR_DB, InterferenceEvaluation
from rxlearn.separation.plan import TARGET_BER

_COLOURS = dict(zip(("default", "lmmse", "matched"), drawing.LINE_COLOURS, strict=False))


@dataclass(frozen=True)
class Mark:
    """A measured point, in shares of the axes. A `floored` one truly lies lower than it is drawn."""

    method: str
    x: float
    y: float
    floored: bool


@dataclass(frozen=True)
class Chart:
    """`target` is the share of the y axis at which to rule a line."""

    plot: Plot
    marks: list[Mark]
    target: float | None = None


def colours(result: InterferenceEvaluation) -> dict[str, str]:
    """By method, and the same from one report to the next."""
    others = itertools.cycle(drawing.LINE_COLOURS[len(_COLOURS) :])
    return {method: _COLOURS.get(method) or next(others) for method in result.curves}


def _chart(
    result: InterferenceEvaluation, title: str, y: Axis, values: Reals, floored: Mask, target: float | None
) -> Chart:
    """`values` and `floored` are (methods, levels)."""
    levels = np.array(result.sinr_db)
    margin = max(0.04 * float(np.ptp(levels)), 0.5)
    x = axis(levels.min() - margin, levels.max() + margin, "SINR in dB", 8)
    across, heights = x.share(levels), y.share(values)
    # Backwards, so that the model's own method lies on top.
    rows = list(zip(colours(result).items(), heights, floored, strict=True))[::-1]
    image = drawing.curves(across, [(row, colour) for (_, colour), row, _ in rows], (3.6, 2.4))
    marks = [
        Mark(method, float(at), float(height), bool(low))
        for (method, _), row, lows in rows
        for at, height, low in zip(across, row, lows, strict=True)
    ]
    return Chart(Plot(title, image, x, y), marks, None if target is None else float(y.share(target)))


def bit_errors(result: InterferenceEvaluation) -> Chart:
    """A log axis has no zero, so a level without errors is drawn as one error, and marked."""
    rates = np.array([curve.ber for curve in result.curves.values()])
    logs, target = np.log10(np.where(rates > 0, rates, 1 / result.bits)), math.log10(TARGET_BER)
    y = decade_axis(min(float(logs.min()), target - 1) - 0.3, 0, "")
    return _chart(result, "Bit error rate", y, logs, rates == 0, target)


def squared_errors(result: InterferenceEvaluation) -> Chart:
    errors = np.array([curve.mse_db for curve in result.curves.values()])
    shown = np.maximum(errors, MSE_FLOOR_DB)
    margin = max(0.06 * float(np.ptp(shown)), 1)
    y = axis(shown.min() - margin, shown.max() + margin, "dB", 6)
    return _chart(result, "Mean squared error", y, shown, errors < MSE_FLOOR_DB, None)
