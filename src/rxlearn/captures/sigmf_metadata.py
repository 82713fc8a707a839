"""SigMF metadata as JSON, read as leniently as is unambiguous."""

import json
import math
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

from rxlearn.captures.limits import MAX_NESTING, is_too_deep
from rxlearn.errors import RxlearnError

MAX_METADATA_BYTES = 64 << 20
# Parsed, each takes up to 100 bytes. That many bytes of ordinary annotations hold fewer.
MAX_METADATA_VALUES = 5_000_000
META, DATA = ".sigmf-meta", ".sigmf-data"
_STRING_OR_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"?)|,(?=\s*+[\]}])')


def parse_metadata(file: IO[bytes]) -> dict[str, Any]:
    """The metadata, with `global` an object and `captures` and `annotations` lists of objects."""
    content = file.read(MAX_METADATA_BYTES + 1)
    if len(content) > MAX_METADATA_BYTES:
        raise RxlearnError(f"its metadata is over the limit of {MAX_METADATA_BYTES >> 20} MiB")
    if sum(map(content.count, (b",", b"[", b"{"))) > MAX_METADATA_VALUES:
        raise RxlearnError(f"its metadata is over the limit of {MAX_METADATA_VALUES:,} values")
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        text = content.decode("latin-1")
    try:
        metadata = _loads(text)
        too_deep = is_too_deep(metadata)
    except RecursionError:
        too_deep = True
    except ValueError as error:
        raise RxlearnError(f"its metadata is not valid JSON ({error}); mend or download it again") from error
    if too_deep:
        raise RxlearnError(f"its metadata nests deeper than the limit of {MAX_NESTING}")
    if not isinstance(metadata, dict) or not isinstance(metadata.get("global"), dict):
        raise RxlearnError('its metadata has no "global" object, so it is not SigMF')
    for section in ("captures", "annotations"):
        items = metadata.get(section)
        items = items if isinstance(items, list) else [items]
        metadata[section] = [item for item in items if item and isinstance(item, dict)]
    return metadata


def _loads(text: str) -> Any:
    def finite(number: str) -> float | None:
        return float(number) if math.isfinite(float(number)) else None

    decoder = json.JSONDecoder(parse_float=finite, parse_constant=finite, strict=False)
    try:
        return decoder.decode(text)
    except json.JSONDecodeError:
        # GNU Radio's sink and hand edits leave a comma before a closing bracket.
        return decoder.decode(_STRING_OR_TRAILING_COMMA.sub(r"\1", text))


def whole_number(fields: dict[str, Any], key: str, default: int = 0) -> int:
    """A count or an index, also when it is written as `10.0` or `"10"`."""
    value = fields.get(key)
    if value is None:
        return default
    try:
        number = value if isinstance(value, int) else float(value)
        if 0 <= number < 2**63 and number == int(number):
            return int(number)
    except (TypeError, ValueError):
        pass
    raise RxlearnError(f"{key} is {str(value)[:40]!r} in its metadata, but must be a whole number from 0")


def parse_time(value: object) -> datetime | None:
    """An ISO 8601 time in UTC, which is what SigMF means when it names no zone."""
    try:
        time = datetime.fromisoformat(re.sub(r"(?<=[+-]\d\d:\d\d)Z$", "", str(value).strip().upper()))
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def format_time(time: datetime) -> str:
    """The one form of ISO 8601 that SigMF allows."""
    return time.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="microseconds") + "Z"


def sibling(path: Path, suffix: str) -> Path:
    """The other file of a pair, in whichever case its extension exists; if in both, in that of `path`."""
    lower, upper = path.with_suffix(suffix), path.with_suffix(suffix.upper())
    return upper if upper.exists() and (path.suffix.isupper() or not lower.exists()) else lower


def dataset_path(meta_path: Path, metadata: dict[str, Any]) -> Path:
    """Where the samples should be. Metadata may only name a file in its own folder."""
    name = re.split(r"[/\\]", str(metadata["global"].get("core:dataset") or ""))[-1]
    own = sibling(meta_path, DATA)
    if not name or "\0" in name:
        return own
    # A renamed pair often keeps a stale core:dataset.
    named = meta_path.parent / name
    return own if own.is_file() and not named.is_file() else named
