"""Tables and figures that say nothing of how they are shown: on a page, in a terminal or as JSON."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    """The first column names each row."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Series:
    """A line through points, and a band about it from `low` to `high`.

    `floored` is true for each point that truly lies lower than its `y`.
    """

    name: str
    x: Sequence[float]
    y: Sequence[float]
    low: Sequence[float] = ()
    high: Sequence[float] = ()
    floored: Sequence[bool] = ()


@dataclass(frozen=True)
class Curves:
    """Series on one pair of axes. Values on a logarithmic axis must be above 0.

    Attributes:
        diagonal: Both axes run from 0 to 100 and the line of equality is drawn.
        target: A height at which to rule a line.
        floor_note: What the mark on a floored point means.
        regulars: Names that have the same colours on every page, whichever series come with them.
    """

    title: str
    x_title: str
    series: Sequence[Series]
    diagonal: bool = False
    joined: bool = True
    log_x: bool = False
    log_y: bool = False
    target: float | None = None
    floor_note: str = ""
    regulars: Sequence[str] = ()


@dataclass(frozen=True)
class Confusion:
    """`counts` has a row for each of the first `classes`, and a column for each answer."""

    title: str
    classes: Sequence[str]
    counts: Sequence[Sequence[int]]


@dataclass(frozen=True)
class Sheet:
    """One result, from its headline down. `path` is the files in full, if `name` shortens them."""

    name: str
    lead: str
    facts: Sequence[str] = ()
    notes: Sequence[str] = ()
    tables: Sequence[Table] = ()
    curves: Sequence[Curves] = ()
    confusions: Sequence[Confusion] = ()
    kind: str = "experiment"
    footer: str = ""
    path: str = ""
