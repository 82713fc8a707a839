"""SigMF's names for sample encodings."""

import re
from contextlib import suppress
from dataclasses import dataclass

from rxlearn.errors import RxlearnError

# `s` for signed is how rtl_433 and SoapySDR spell `i`.
_GRAMMAR = re.compile(r"([rc])(f(?:16|32|64)|[ius](?:8|16|24|32|64))(?:_(le|be))?")


@dataclass(frozen=True)
class Datatype:
    """One sample's encoding: one or two numbers of `kind` (`f`, `i` or `u`), each `width` bytes."""

    is_complex: bool
    kind: str
    width: int
    big_endian: bool = False

    @property
    def components(self) -> int:
        return 2 if self.is_complex else 1

    @property
    def size(self) -> int:
        """Bytes a sample."""
        return self.components * self.width

    @property
    def in_sigmf(self) -> bool:
        """Whether SigMF's schema allows this name. Files in the wild go beyond it."""
        return self.width in ((4, 8) if self.kind == "f" else (1, 2, 4))

    def __str__(self) -> str:
        order = "" if self.width == 1 else "_be" if self.big_endian else "_le"
        return f"{'c' if self.is_complex else 'r'}{self.kind}{8 * self.width}{order}"


def parse_datatype(text: str) -> Datatype:
    """Read a name such as `ci16_le`. With no byte order, it is little-endian."""
    match = _GRAMMAR.fullmatch(text.strip().lower())
    if not match:
        raise RxlearnError(
            f"unknown datatype {text[:40]!r}; --format takes cu8, ci8, ci16_le, cf32_le or any other "
            "c (complex) or r (real), then f32, f64, i8, i16, i32, i64, u8, u16, u32 or u64, then _le or _be"
        )
    width = int(match[2][1:]) // 8
    return Datatype(match[1] == "c", match[2][0].replace("s", "i"), width, match[3] == "be" and width > 1)


def contradiction(chosen: Datatype, stated: object, source: str) -> list[str]:
    """A note if `--format` chose another datatype than the valid one that a file's `source` states."""
    with suppress(RxlearnError):
        if (own := parse_datatype(str(stated))) != chosen:
            return [f"read as {chosen} because of --format, but its {source} says {own}"]
    return []
