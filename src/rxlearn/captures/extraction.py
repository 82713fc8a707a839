"""Cutting a stretch or a band out of a capture, as SigMF."""

import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rxlearn.captures.capture import Capture
from rxlearn.captures.recording import Segment
from rxlearn.captures.sigmf_repair import repair
from rxlearn.captures.sigmf_writer import pair_paths, write_sigmf
from rxlearn.errors import RxlearnError

# The resampler's memory grows with the decimation.
MAX_DECIMATION = 1 << 17
# What the input's metadata says of its own bytes, and so not of the output's.
_STORAGE_FIELDS = ("dataset", "metadata_only", "num_channels", "offset", "trailing_bytes", "sample_rate")
_MARK = "Cut by rxlearn:"
_IDENTITY_FIELDS = ("collection", "data_doi", "meta_doi")


def extract(
    capture: Capture,
    output: str | os.PathLike[str],
    *,
    start: int = 0,
    count: int | None = None,
    band: tuple[float, float] | None = None,
) -> Path:
    """Write part of `capture` as a SigMF pair, in constant memory, and return the metadata's path.

    Args:
        start: The first sample, counted from the start of the capture's stretch.
        count: How many samples; by default, the rest.
        band: (low, high) in cycles a sample; by default the capture's own. It is moved to the centre,
            filtered, and decimated to the lowest round rate that passes it flat.
    """
    check_extract_output(capture, output)
    stop = len(capture) if count is None else min(start + count, len(capture))
    if not 0 <= start < stop:
        raise RxlearnError(f"{capture.name}: samples {start} to {stop} are not among its {len(capture)}")
    blocks = capture.blocks(start, stop - start)
    band = band or capture.band
    center, ratio, rate_hz = 0.0, 1.0, capture.rate_hz
    if band:
        from rxlearn.dsp.tuning import PASSBAND, tune_blocks

        center, needed = (band[0] + band[1]) / 2, (band[1] - band[0]) / PASSBAND
        if not needed * min(stop - start, MAX_DECIMATION) >= 1:
            raise RxlearnError(
                f"{capture.name}: the band is too narrow to cut from {stop - start} samples in one step; "
                "widen --band"
            )
        full = capture.rate_hz or 1.0
        reduced = min(_round_up(needed * full), full)
        ratio, rate_hz = reduced / full, capture.rate_hz and reduced
        blocks = tune_blocks(blocks, center, ratio)

    # With a centre but no rate, nobody can say how far the band's middle is from that centre.
    shift_hz = center * capture.rate_hz if capture.rate_hz else None if center else 0.0

    def segment(sample: int) -> Segment:
        tuned_hz = capture.frequency_at(sample)
        frequency_hz = None if tuned_hz is None or shift_hz is None else round(tuned_hz + shift_hz, 6)
        return Segment(round((sample - start) * ratio), frequency_hz, capture.time_at(sample))

    first, *later = map(segment, (start, *(sample for sample in capture.breaks if start < sample < stop)))
    origin = (
        f"{_MARK} samples {capture.offset + start} to {capture.offset + stop} of {Path(capture.name).name}"
    )
    if band:
        origin += f", band {band[0]:.9g} to {band[1]:.9g} cycles a sample"
    if capture.gain != 1:
        origin += f", multiplied by {capture.gain!r}"

    fields, annotations = {}, []
    if capture.recording.metadata:
        metadata = repair(capture.recording.metadata)
        dropped = {f"core:{name}" for name in _STORAGE_FIELDS + _IDENTITY_FIELDS}
        fields = {key: value for key, value in metadata["global"].items() if key not in dropped}
        annotations = list(_carry(capture, metadata["annotations"], start, stop, band, ratio))
    fields["core:description"] = "\n".join(filter(None, (fields.get("core:description"), origin)))
    return write_sigmf(
        output,
        blocks,
        rate_hz=rate_hz,
        frequency_hz=first.frequency_hz,
        time=first.time,
        real=capture.is_real and not band,
        retunes=[each for each in later if each.start],
        fields=fields,
        annotations=annotations,
    )


def check_extract_output(capture: Capture, output: str | os.PathLike[str]) -> None:
    """Raise if `output` is the input or another recording. Only an earlier cut can be made again."""
    meta_path, data_path = pair_paths(output)
    capture.refuse_as_output(meta_path, data_path)
    earlier_cut = meta_path.is_file() and _MARK.encode() in meta_path.read_bytes()
    for path in () if earlier_cut else (meta_path, data_path):
        if path.is_file() and path.stat().st_size:
            raise RxlearnError(
                f"{path}: it exists and is not an earlier cut; remove it or name another output"
            )


def _round_up(value: float) -> float:
    """To three significant figures."""
    exponent = math.floor(math.log10(value)) - 2
    return float(f"{math.ceil(value / 10.0**exponent - 1e-9)}e{exponent}")


def _carry(
    capture: Capture,
    annotations: list[dict[str, Any]],
    start: int,
    stop: int,
    band: tuple[float, float] | None,
    ratio: float,
) -> Iterator[dict[str, Any]]:
    """The annotations that touch the cut, in the output's samples."""
    origin = capture.recording.first_index + capture.offset
    for entry in annotations:
        begin = entry["core:sample_start"] - origin
        first, last = max(begin, start), min(begin + entry.get("core:sample_count", math.inf), stop)
        if first >= stop or (last <= start and begin < start):
            continue
        # rxlearn's own fields are in the input's cycles a sample.
        entry = {key: value for key, value in entry.items() if not (band and key.startswith("rxlearn:"))}
        if band and {"core:freq_lower_edge", "core:freq_upper_edge"} <= entry.keys():
            if not capture.rate_hz:
                continue
            tuned_hz = capture.frequency_at(first)
            low_hz, high_hz = ((tuned_hz or 0) + edge * capture.rate_hz for edge in band)
            if entry["core:freq_upper_edge"] < low_hz or entry["core:freq_lower_edge"] > high_hz:
                continue
            # Without a centre frequency, edges count from the centre, and that has moved.
            moved_hz = (low_hz + high_hz) / 2 if tuned_hz is None else 0
            entry["core:freq_lower_edge"] = max(entry["core:freq_lower_edge"], low_hz) - moved_hz
            entry["core:freq_upper_edge"] = min(entry["core:freq_upper_edge"], high_hz) - moved_hz
        first, last = (math.floor((sample - start) * ratio) for sample in (first, last))
        yield {**entry, "core:sample_start": first, "core:sample_count": last - first}
