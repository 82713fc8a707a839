"""Reading CSV and TSV as spreadsheets and scripts save them."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

import numpy as np

from rxlearn.detection.rows import MOST_VALUES
from rxlearn.dsp.arrays import Reals
from rxlearn.errors import RxlearnError

SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
MOST_COLUMNS = 20_000
_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "nil", "?", "-", "--", "."})
_NUMBER = re.compile(
    r"(?!\d\d?\.\d\d?\.\d+$)"  # a date
    r"[-+\u2212]?((\d[\d.,' \xa0\u202f]*|[.,]\d+)(e[-+]?\d+)?|inf(inity)?) ?%?",
    re.IGNORECASE,
)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+")
_BLANK_ROW = re.compile(r'\n[",;\t]+(?=[\r\n])')
_HEAD_LINES, _CHUNK_CELLS, _LONGEST_LINE = 300, 1 << 18, 1 << 22


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers, with NaN where one is missing. If it has `words`, they are what the numbers stand for.

    `stray` is the first cell among numbers that is none. It matters only if the column is used.
    """

    title: str
    values: Reals
    words: tuple[str, ...] | None = None
    stray: str = ""


@dataclass(frozen=True, eq=False)
class Table:
    """`columns` by `plain` name. Without a header they are numbered from 1, and not `named`.

    `blanks` counts the rows of empty cells, which were skipped.
    """

    name: str
    columns: dict[str, Column]
    named: bool = True
    blanks: int = 0

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())).values)


def plain(text: str) -> str:
    """A name or a word, however it was spaced or capitalised."""
    return " ".join(text.split()).casefold()


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def read_table(path: Path) -> Table:
    """Raises `RxlearnError` with the cause if the file can be read in two ways, or in none."""
    blanks = 0

    def blocks(file: TextIO) -> Iterator[TextIO]:
        """Whole lines, many at a time."""
        nonlocal blanks
        while text := file.read(1 << 16):
            if len(rest := file.readline(_LONGEST_LINE)) == _LONGEST_LINE:
                raise RxlearnError(f"a line is over the limit of {_LONGEST_LINE >> 20} MiB")
            blanks += len(_BLANK_ROW.findall(f"\n{text}{rest}"))
            yield io.StringIO(text + rest, newline="")

    try:
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            lines = itertools.chain.from_iterable(blocks(file))
            head = list(itertools.islice((line for line in lines if line.strip(" \t\r\n,;")), _HEAD_LINES))
            if any("\0" in line for line in head):
                raise RxlearnError("it is not UTF-8 text; save it as CSV (UTF-8)")
            return replace(_parse(str(path), head, lines), blanks=blanks)
    except OSError as error:
        raise RxlearnError(f"{path}: {error.strerror}") from None
    except (RxlearnError, csv.Error) as error:
        raise RxlearnError(f"{path}: {error}") from None


def _cells(lines: Iterator[str] | list[str], delimiter: str) -> Iterator[list[str]]:
    if delimiter == " ":
        lines = (line.strip() for line in lines)
    for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
        # Many rows are held before the width is known. The margin is for a wrong guess at the delimiter.
        if len(row) > 10 * MOST_COLUMNS:
            raise RxlearnError(f"{len(row):,} columns is over the limit of {MOST_COLUMNS:,}")
        yield row


def _layout(head: list[str]) -> tuple[str, int]:
    """The delimiter, and the cells in a row. Commas come late, as they may be decimal."""
    body = [line for line in head if not line.startswith("#")][-50:]
    body = body[min(len(body) // 3, 5) :]
    if not body:
        raise RxlearnError("it has no rows")
    one_name = "," not in head[0] and not any(map(_is_number, re.split(r"[;\s]", head[0].strip())))
    if one_name and all(re.fullmatch(r"\s*[-+]?\d+(,\d+)?\s*", line) for line in head[1:]):
        return ";", 1
    for delimiter in "\t;|, ":
        rows = list(_cells(body, delimiter))
        ((width, count),) = Counter(map(len, rows)).most_common(1)
        if width > 1 and count > len(rows) / 2 and (delimiter != " " or any(map(_is_number, rows[-1]))):
            return delimiter, width
    return ",", 1


def _parse(name: str, head: list[str], rest: Iterator[str]) -> Table:
    delimiter, width = _layout(head)
    if width > MOST_COLUMNS:
        raise RxlearnError(f"{width:,} columns is over the limit of {MOST_COLUMNS:,}")
    top = list(_cells(head, delimiter))
    if delimiter == " ":  # NumPy's header starts with a mark of its own.
        top = [["#" + row[1], *row[2:]] if row[:1] == ["#"] and len(row) > 1 else row for row in top]
    if (
        len(top) > 1
        and len(top[0]) == width - 1 > 1
        and not any(map(_is_number, top[0]))
        and _filled(top[1]) == width
        and any(map(_is_number, top[1][1:]))
    ):
        top[0] = ["", *top[0]]  # R's has no cell above the rows' names.
    titles, start = _header(top, width)
    sample = [cell.strip() for row in itertools.islice(_cells(head, delimiter), start, None) for cell in row]
    comma = _has_decimal_commas(numbers := list(filter(_is_number, sample)), delimiter)
    builders = [_Builder(title, comma) for title in titles or [str(place + 1) for place in range(width)]]
    count, size = 0, max(_CHUNK_CELLS // width, 1)

    def counted(more: int) -> None:
        nonlocal count
        if (count := count + more) * width > MOST_VALUES:
            raise RxlearnError(f"it is over the limit of {MOST_VALUES:,} cells")

    def read_cells(lines: Iterator[str], skipped: int) -> None:
        rows = (
            row
            for row in itertools.islice(_cells(lines, delimiter), skipped, None)
            if any(map(str.strip, row)) and row != titles and not re.match(r"#(?![A-Z])", row[0])
        )
        while chunk := list(itertools.islice(rows, size)):
            for number, row in enumerate(chunk, count + 1):
                if len(row) != width and (len(row) < width or _filled(row[width:])):
                    raise RxlearnError(f"data row {number:,} has {len(row)} cells, where others have {width}")
            for builder, cells in zip(builders, zip(*chunk, strict=False), strict=False):
                builder.add(cells)
            counted(len(chunk))

    lines = head
    # A table that begins as plain numbers goes to NumPy, which is quicker, for as long as it stays so.
    if sample and not comma and numbers == sample and not all(map(_is_number, titles or [""])):
        read_cells(iter(head), start)
        start = 0
        while (block := _numbers(lines := list(itertools.islice(rest, size)), delimiter, width)) is not None:
            for builder, values in zip(builders, block.T, strict=True):
                builder.parts.append(values.copy())
            counted(len(block))
    read_cells(itertools.chain(lines, rest), start)
    if not count:
        raise RxlearnError("it has a header and no rows")
    columns: dict[str, Column] = {}
    for builder in builders:
        # A column with no name is an index that a script added, or the trace of a last delimiter.
        if (key := plain(builder.title)) and not re.fullmatch(r"unnamed: \d+", key):
            if key in columns:
                raise RxlearnError(f"two columns are called {builder.title!r}; rename one")
            columns[key] = builder.finish()
    if not columns:
        raise RxlearnError("none of its columns has a name")
    return Table(name, columns, titles is not None)


def _numbers(lines: list[str], delimiter: str, width: int) -> Reals | None:
    """(rows, width), if `lines` hold that and nothing else."""
    if not any(map(str.strip, lines)):
        return None
    try:
        block = np.loadtxt(lines, delimiter=delimiter.strip(" ") or None, comments=None, ndmin=2)
    except ValueError:
        return None
    return block if block.shape[1] == width else None


def _header(rows: list[list[str]], width: int) -> tuple[list[str] | None, int]:
    """The columns' names if it has any, and the row at which data start. Titles and comments come before."""
    numeric = [
        place for place in range(width) if any(_is_number("".join(row[place:][:1])) for row in rows[-3:])
    ]
    titles: list[str] | None = None
    for number, row in enumerate(rows):
        whole, filled = len(row) == width or _filled(row) == width, _filled(row)
        counting = width > 1 and row in (list(map(str, range(width))), ["", *map(str, range(width - 1))])
        if counting and not number:
            titles = row
            continue
        has_numbers = any(_is_number(row[place]) for place in numeric if place < len(row))
        if titles:
            # Words where numbers belong are a row of units.
            is_data = has_numbers or all(
                plain(row[place]) in _MISSING for place in numeric if place < len(row)
            )
        else:
            is_data = has_numbers and whole and (2 * filled > width or not number)
        if is_data and not "".join(row[:1]).startswith("#"):
            return titles, number
        # Of two rows of words, the first holds the names unless it has gaps, as a title has.
        replaces = titles is None or width == 1 or _filled(titles) < filled or titles[0].startswith("#")
        if whole and 2 * filled >= width and not has_numbers and replaces:
            titles = [cell.strip() for cell in row[:width]]
    return titles, len(rows)


def _has_decimal_commas(numbers: list[str], delimiter: str) -> bool:
    marked = [each for each in numbers if "," in each or "." in each]
    # The last mark is the decimal one, unless it may be grouping thousands.
    clear = {
        max(",.", key=each.rfind) for each in marked if not _GROUPED.fullmatch(each) or {",", "."} <= {*each}
    }
    if len(clear) == 2:
        raise RxlearnError("some numbers have a decimal point and others a decimal comma; use one")
    if not clear and delimiter != ";" and (doubtful := [each for each in marked if "," in each]):
        raise RxlearnError(
            f"{doubtful[0]!r} may have a decimal comma or a thousands separator; save it with points"
        )
    return "," in (clear or {mark for each in marked for mark in each})


class _Builder:
    """One column, which is numbers or words by what most of its first cells are."""

    def __init__(self, title: str, comma: bool) -> None:
        self.title, self._comma, self.parts = title.lstrip("# "), comma, list[Reals]()
        self._words: dict[str, int] | None = None
        self._decided, self._stray = False, ""

    def add(self, cells: Sequence[str]) -> None:
        if not self._decided and (present := [each for each in cells[:500] if plain(each) not in _MISSING]):
            self._decided = True
            self._words = None if 2 * sum(map(_is_number, present)) > len(present) else {}
        if (words := self._words) is not None:
            codes = [
                np.nan if word in _MISSING else words.setdefault(word, len(words))
                for word in map(plain, cells)
            ]
            self.parts.append(np.array(codes, float))
            return
        try:
            written = (
                "\n".join(cells).replace(".", "x").replace(",", ".").split("\n") if self._comma else cells
            )
            values = np.fromiter(map(float, written), float, len(cells))
        except ValueError:
            values = np.array([self._number(cell) for cell in cells])
        self.parts.append(values)

    def _number(self, cell: str) -> float:
        if plain(cell) in _MISSING:
            return np.nan
        decimal, grouping = ",." if self._comma else ".,"
        text = re.sub(rf"[{grouping}' \xa0\u202f](?=\d{{3}}(?!\d))", "", cell.strip().replace("\u2212", "-"))
        try:
            return float(text.replace(decimal, ".").rstrip("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            self._stray = self._stray or cell[:40]
            return np.nan

    def finish(self) -> Column:
        values, self.parts = np.concatenate(self.parts), []
        return Column(self.title, values, None if self._words is None else tuple(self._words), self._stray)
