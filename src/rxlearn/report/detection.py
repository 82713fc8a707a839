"""Detections, and the trade-off of a plan, as sheets."""

import math
from pathlib import PurePath

import numpy as np

from rxlearn.detection.evidence import Scores
from rxlearn.detection.planner import TradeOff
from rxlearn.detection.results import Detection
from rxlearn.detection.tails import sigma_of
from rxlearn.report.sheet import Curves, Series, Sheet, Table

_BINS = 24
FOOTER = "A p-value is the chance that background alone would score as high. Sigmas are one-sided."


def verdict(result: Detection) -> str:
    """In the words that physicists use for 5 and 3 sigma."""
    if result.sigma < 3:
        return "no evidence of the target" if result.p_value > 0.05 else "a hint of the target"
    if result.resembles_neither:
        return "not the background"
    return "target present" if result.sigma >= 5 else "evidence of the target"


def p_text(log_p: float) -> str:
    """Even below the smallest float."""
    exponent = math.floor(digits := log_p / math.log(10))
    return f"{math.exp(log_p):.2g}" if exponent > -100 else f"{10 ** (digits - exponent):.1f}e{exponent}"


def fraction_text(result: Detection) -> str:
    if result.fraction_interval == (0, 1):
        return "unknown"
    share, low, high = (
        np.format_float_positional(round(100 * each, 3), 3, fractional=False, trim="-")
        for each in (result.fraction, *result.fraction_interval)
    )
    return f"{share}% ({low} to {high})"


def _distributions(scores: Scores, fraction: float) -> list[Curves]:
    edges = np.histogram_bin_edges(np.concatenate(list(vars(scores).values())), _BINS)
    middles = ((edges[1:] + edges[:-1]) / 2).tolist()
    shares = {
        name.capitalize(): np.histogram(each, edges)[0] / max(len(each), 1)
        for name, each in vars(scores).items()
    }
    above = {name: each[::-1].cumsum()[::-1] for name, each in shares.items()}
    above["Fitted mixture"] = (1 - fraction) * above["Background"] + fraction * above["Target"]
    tails = [
        Series(name, edges[:-1][each > 0].tolist(), each[each > 0].tolist()) for name, each in above.items()
    ]
    return [
        Curves(
            "Scores, % in each bin",
            "score",
            [Series(name, middles, (100 * each).tolist()) for name, each in shares.items()],
        ),
        Curves("Share with at least this score", "score", tails, log_y=True),
    ]


def detection_sheet(result: Detection) -> Sheet:
    rows = [
        ["Significance", f"{result.sigma:.2f} sigma"],
        ["p-value", p_text(result.log_p)],
        ["Target's share", fraction_text(result)],
        ["p-value against pure target", p_text(result.log_p_target)],
        ["Most that the data could show", f"{sigma_of(result.log_p_floor):.1f} sigma"],
        ["Independent units, observed and calibrating", f"{result.units:,} and {result.calibration_units:,}"],
    ]
    return Sheet(
        PurePath(result.file).name,
        verdict(result),
        [f"method {result.method}", result.tail],
        result.notes,
        [Table("Evidence", ["Measure", "Value"], rows)],
        _distributions(result.scores, result.fraction),
        kind="detection",
        footer=FOOTER,
    )


def trade_off_sheet(plan: TradeOff, observations: int | None = None) -> Sheet:
    needed, unit = plan.given.observations, plan.unit
    rows = [
        [
            f"{each.background:,}{'*' * (not each.measured)}",
            f"{each.target:,}",
            f"{each.observations:,}" if each.observations else "out of reach",
        ]
        for each in plan.points
    ]
    notes = ["* more than you gave; counted only to calibrate, so the true need is no higher"]
    if observations:
        enough = plan.examples_for(observations)
        answer = (
            f"{enough.background:,} of background and {enough.target:,} of target"
            if enough
            else "more than any here"
        )
        notes.insert(0, f"for {observations:,} observed {unit}, the examples needed are {answer}")
    growth = Series(plan.method, list(plan.by_observations), list(plan.by_observations.values()))
    curves = [Curves("Median sigma", f"observed {unit}", [growth], log_x=True)]
    if reached := {each.background: each.observations for each in plan.points if each.observations}:
        needs = Series(plan.method, list(reached), list(reached.values()))
        curves.insert(0, Curves("Observations needed", f"background {unit}", [needs], log_x=True, log_y=True))
    return Sheet(
        f"{plan.sigma:g} sigma at a share of {100 * plan.fraction:g}%",
        f"{needed:,} observed {unit} with these examples" if needed else "out of reach with these examples",
        ["for half of all tests"],
        notes,
        [Table("Trade-off", [f"Background {unit}", f"Target {unit}", "Observations"], rows)],
        curves,
        kind="detection",
        footer=FOOTER,
    )
