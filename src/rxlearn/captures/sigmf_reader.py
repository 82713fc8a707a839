"""SigMF recordings: where the metadata says the samples lie, and what it says of them."""

import mmap
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from rxlearn.captures.datatypes import contradiction, parse_datatype
from rxlearn.captures.frames import Run, map_file, run_frames, whole_samples
from rxlearn.captures.options import ReadOptions
from rxlearn.captures.raw import refuse_impostor
from rxlearn.captures.recording import Recording, Segment, stated_hertz, stated_rate
from rxlearn.captures.sigmf_metadata import dataset_path, parse_metadata, parse_time, whole_number
from rxlearn.errors import RxlearnError

T = TypeVar("T")


def read_pair(meta_path: Path, options: ReadOptions, data_path: Path | None = None) -> Recording:
    with meta_path.open("rb") as file:
        metadata = parse_metadata(file)
    data_path = data_path or dataset_path(meta_path, metadata)
    if not data_path.is_file():
        if metadata["global"].get("core:metadata_only"):
            raise RxlearnError("it holds only metadata; name the recording itself")
        raise RxlearnError(f"its data file {data_path.name} is missing; put it in the same folder")
    if data_path.stat().st_size == 0:
        raise RxlearnError(f"its data file {data_path.name} is empty; record or copy it again")
    data = map_file(data_path)
    if not any(capture.get("core:header_bytes") for capture in metadata["captures"]):
        refuse_impostor(data)
    recording = describe_dataset(metadata, data, 0, len(data), options)
    return replace(recording, files=(meta_path, data_path), data_path=data_path)


def describe_dataset(
    metadata: dict[str, Any], data: mmap.mmap, offset: int, size: int, options: ReadOptions
) -> Recording:
    """The recording whose dataset is the `size` bytes at `offset` in `data`."""
    fields = metadata["global"]
    name = options.format or fields.get("core:datatype")
    if name is None:
        raise RxlearnError("its metadata has no core:datatype; give --format")
    datatype = parse_datatype(str(name))
    channels = whole_number(fields, "core:num_channels") or 1
    notes = contradiction(datatype, fields.get("core:datatype"), "metadata")
    if channels > 1 and options.channel is None:
        notes.append(f"read channel 0 of {channels}; --channel chooses another")

    captures = sorted(metadata["captures"], key=lambda item: whole_number(item, "core:sample_start"))
    starts = [whole_number(capture, "core:sample_start") for capture in captures]
    # Indices should count from core:offset, but many writers count from 0 regardless.
    first_index = whole_number(fields, "core:offset")
    if starts and starts[0] < first_index:
        first_index = 0
    starts = [start - first_index for start in starts]

    stride = channels * datatype.size
    end = offset + size - whole_number(fields, "core:trailing_bytes")
    runs, done = [], 0
    for index, (start, capture) in enumerate(zip(starts, captures, strict=True)):
        if header := whole_number(capture, "core:header_bytes"):
            # The first header opens the file, whatever index its segment claims.
            count = start - done if index else 0
            if offset + count * stride > end:
                break
            runs.append(Run(offset, count))
            offset, done = offset + count * stride + header, done + count
    runs.append(whole_samples(offset, end - offset, stride, notes))

    ignored: dict[str, str] = {}

    def stated(entry: dict[str, Any], key: str, parse: Callable[[object], T | None]) -> T | None:
        value = parse(written := entry.get(key))
        if written and value is None:  # Recorders write 0 or nothing for what they do not know.
            ignored.setdefault(key, f"{key} is {str(written)[:40]!r} in its metadata, and was ignored")
        return value

    rate_hz = stated(fields, "core:sample_rate", stated_rate)
    segments = tuple(
        Segment(
            start,
            stated(capture if "core:frequency" in capture else fields, "core:frequency", stated_hertz),
            stated(capture, "core:datetime", parse_time),
        )
        for start, capture in zip(starts or [0], captures or [fields], strict=True)
    )
    return Recording(
        "SigMF",
        run_frames(data, runs, datatype, channels, options.channel),
        format_from="option" if options.format else "metadata",
        rate_hz=rate_hz,
        segments=segments,
        notes=(*notes, *ignored.values()),
        runs=tuple(run for run in runs if run.count),
        metadata=metadata,
        first_index=first_index,
    )
