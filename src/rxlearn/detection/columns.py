"""Which columns of a table are features, and how their words become numbers."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rxlearn.detection.csv_tables import Column, Table, plain
from rxlearn.detection.rows import Rows, as_floats, row_keys
from rxlearn.dsp.arrays import Reals
from rxlearn.errors import RxlearnError

_MOST_WORDS, _ENOUGH = 32, 10
_TRUTHS = dict.fromkeys(["true", "t", "yes", "y"], "1") | dict.fromkeys(["false", "f", "no", "n"], "0")
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d\d|\d\d?:\d\d")
_LABEL = re.compile(r"(^|[^a-z])(id|index|idx|row|event|number|time|timestamp|t)$")


@dataclass(frozen=True)
class Columns:
    """The columns by name, in one order whatever a file's. Text has a feature for each of its `words`.

    Tables with no header must have this `width`.
    """

    names: tuple[str, ...]
    words: dict[str, tuple[str, ...]]
    group: str | None
    width: int | None

    @classmethod
    def fit(
        cls,
        background: Table,
        target: Table,
        drop: Collection[str],
        trust: Collection[str],
        group: str | None,
    ) -> tuple["Columns", list[str]]:
        """The columns to use, and a note for each kind that was left out unasked."""
        known = background.columns | target.columns
        for option, given in (("drop", drop), ("trust", trust), ("group", [group] if group else [])):
            if unknown := [name for name in given if plain(name) not in known]:
                raise RxlearnError(
                    f"--{option}: no column is called {unknown[0]!r}; there are {_listed(known)}"
                )
        _check_header(target, background.named)
        dropped, trusted = {*map(plain, drop), plain(group or "")}, set(map(plain, trust))
        names, words, labels = [], {}, []
        for name in sorted(known.keys() - dropped):
            if _names_rows(background.columns.get(name) or known[name]) and name not in trusted:
                labels.append(known[name].title)
                continue
            pair = [_column(table, name) for table in (background, target)]
            if name not in trusted and len(known.keys() - dropped) > 1 and _gives_away(*pair):
                raise RxlearnError(
                    f"the column {known[name].title!r} alone tells background from target, as a label "
                    "or a weight would; give it to --drop, or to --trust if it is a measurement"
                )
            if any(set(column.words or ()) - _TRUTHS.keys() for column in pair):
                counts = Counter(word for column in pair for word in _spelled(column))
                words[name] = tuple(
                    sorted(sorted(counts, key=lambda word: (-counts[word], word))[:_MOST_WORDS])
                )
            names.append(name)
        if not names:
            raise RxlearnError(f"{background.name}: it has no column of measurements")
        notes = [f"left out, as they only name, number or date the rows: {', '.join(labels)}"] * bool(labels)
        return cls(
            tuple(names), words, group and plain(group), None if background.named else len(background.columns)
        ), notes

    def __call__(self, table: Table) -> Rows:
        _check_header(table, self.width is None)
        if self.width not in (None, len(table.columns)):
            raise RxlearnError(f"{table.name}: it has {len(table.columns)} columns, not {self.width}")
        width = sum(len(self.words.get(name, " ")) for name in self.names)
        values = np.empty((len(table), width), np.float32)
        for place, part in enumerate(part for name in self.names for part in self._features(table, name)):
            values[:, place] = part
        groups = None
        if self.group:
            marks = _column(table, self.group)
            if np.isnan(marks.values).any():
                raise RxlearnError(
                    f"{table.name}: some rows have nothing in the --group column {marks.title!r}"
                )
            groups = np.unique(marks.values, return_inverse=True)[1]
        note = f"{table.name}: rows of empty cells are skipped ({table.blanks:,}); write NA in any that count"
        return Rows(table.name, values, row_keys(values), groups, notes=(note,) * bool(table.blanks))

    def _features(self, table: Table, name: str) -> Iterator[Reals]:
        column = _column(table, name)
        if name in self.words:
            spelled = _spelled(column)
            yield from ((spelled == word).astype(np.float32) for word in self.words[name])
        elif column.words and set(column.words) <= _TRUTHS.keys():
            yield np.where(np.isnan(column.values), np.nan, _spelled(column) == "1")
        elif column.words:
            raise RxlearnError(
                f"{table.name}: the column {column.title!r} should hold numbers, not {column.words[0]!r}"
            )
        else:
            yield as_floats(column.values)


def _listed(columns: dict[str, Column]) -> str:
    return ", ".join(column.title for column in list(columns.values())[:12]) + ", ..." * (len(columns) > 12)


def _check_header(table: Table, named: bool) -> None:
    if table.named != named:
        has, other = ("a", "none") if table.named else ("no", "one")
        raise RxlearnError(
            f"{table.name}: it has {has} header row and the background has {other}; make them alike"
        )


def _column(table: Table, name: str) -> Column:
    if name not in table.columns:
        raise RxlearnError(
            f"{table.name}: no column {name!r} among {_listed(table.columns)}; add it, or fit with --drop"
        )
    if (column := table.columns[name]).stray:
        raise RxlearnError(
            f"{table.name}: the column {column.title!r} has {column.stray!r} among numbers; "
            "mend or remove that row, or leave the column out with --drop"
        )
    return column


def _spelled(column: Column) -> NDArray[np.object_]:
    """Each cell as a word, or empty if it is missing."""
    codes, which = np.unique(column.values, return_inverse=True)
    words = [
        "" if np.isnan(code) else column.words[int(code)] if column.words else f"{code:g}" for code in codes
    ]
    return np.asarray(np.array([_TRUTHS.get(word, word) for word in words], object)[which])


def _names_rows(column: Column) -> bool:
    """Whether it is an identifier, a counter or a clock, which would tell files apart and nothing else."""
    values = column.values
    if len(values) < _ENOUGH or np.isnan(values).any():
        return False
    if column.words:
        return len(column.words) > max(len(values) / 2, _MOST_WORDS) or all(map(_DATE.match, column.words))
    ordered, steps = np.sort(values), np.diff(values)
    if (np.diff(ordered) == 0).any():
        return False
    called = _LABEL.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.title).casefold())
    counts = np.allclose(np.diff(ordered), ordered[1] - ordered[0], rtol=1e-3, atol=0)
    return bool(counts or (called and ((values == np.rint(values)).all() or (steps > 0).all())))


def _gives_away(background: Column, target: Column) -> bool:
    """Whether no value of one lies among the other's."""
    if min(len(background.values), len(target.values)) < _ENOUGH:
        return False
    if background.words or target.words:
        return not set(_spelled(background)) & set(_spelled(target))
    ours, theirs = (each.values[~np.isnan(each.values)] for each in (background, target))
    if not len(ours) or not len(theirs):
        return len(ours) + len(theirs) > 0
    return bool(ours.max() < theirs.min() or theirs.max() < ours.min())
