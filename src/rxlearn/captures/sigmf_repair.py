"""Making other programs' slightly invalid metadata validate, without losing any of it."""

import copy
import math
from typing import Any

from rxlearn.captures.sigmf_metadata import format_time, parse_time
from rxlearn.captures.sigmf_writer import SIGMF_VERSION

EXTENSION = {"name": "rxlearn", "version": "1.0.0", "optional": True}
_SECTIONS = ("global", "captures", "annotations")


def repair(metadata: dict[str, Any]) -> dict[str, Any]:
    """A valid copy. A field that cannot be mended moves to `rxlearn:invalid_` and its name."""
    # Deferred because they take longer to import than most captures take to read.
    from jsonschema import Draft202012Validator
    from sigmf.schema import get_schema

    result = copy.deepcopy({section: metadata[section] for section in _SECTIONS})
    header = result["global"]
    if strays := {key: value for key, value in metadata.items() if key not in _SECTIONS}:
        header["rxlearn:invalid_sections"] = strays
    entries = result["captures"] + result["annotations"]

    validator = Draft202012Validator(get_schema())
    for mending in (True, False):
        for error in list(validator.iter_errors(result)):
            section, *path = error.absolute_path
            fields = header if section == "global" else result[section][path.pop(0)]
            if not path or (key := str(path[0])) not in fields:
                continue
            if mending:
                fields[key] = _mend(key, fields[key], error.schema)
            else:
                fields[f"rxlearn:invalid_{key.removeprefix('core:')}"] = fields.pop(key)

    header.setdefault("core:version", SIGMF_VERSION)
    for entry in entries:
        entry.setdefault("core:sample_start", 0)
    for section in _SECTIONS[1:]:
        result[section].sort(key=lambda entry: entry["core:sample_start"])

    used = {key.partition(":")[0] for fields in (header, *entries) for key in fields if ":" in key}
    declared = {extension["name"] for extension in header.get("core:extensions", [])}
    for name in sorted(used - declared - {"core"}):
        header.setdefault("core:extensions", []).append({**EXTENSION, "name": name})
    return result


def _mend(key: str, value: Any, schema: Any) -> Any:
    if key == "core:datetime" and (time := parse_time(value)):
        return format_time(time)
    if isinstance(value, str) and schema.get("type") in ("integer", "number"):
        try:
            number = float(value)
        except ValueError:
            return value
        return value if not math.isfinite(number) else int(number) if number.is_integer() else number
    return value
