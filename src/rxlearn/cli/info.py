"""`rxlearn info`."""

from typing import Any

from rxlearn.captures import Capture, open_capture
from rxlearn.cli.batch import run_batch
from rxlearn.cli.options import Flag
from rxlearn.cli.reading import AS_RECORDED, Reading
from rxlearn.cli.terminal import printable
from rxlearn.dsp.units import format_hertz, format_seconds, format_si

# Enough to catch a wrong --format, which makes NaNs everywhere, without reading a long file.
_CHECKED_SAMPLES = 1 << 20


def info(
    *captures: str,
    json: Flag = False,
    reading: Reading = AS_RECORDED,
) -> int:
    """Show each capture's format, length, rate and frequency, and where each came from.

    Example: `rxlearn info g001_433.92M_250k.cu8 pass.wav`

    Args:
        captures: SigMF, WAV, raw, .npy, .mat or BLUE files.
        json: Print one JSON object a line.
    """
    options = reading.options()

    def inspect(name: str) -> Capture:
        capture = open_capture(name, options)
        capture.read(0, _CHECKED_SAMPLES)
        return capture

    return run_batch(captures, inspect, json=json, record=_record, show=_show)


def _record(capture: Capture) -> dict[str, Any]:
    return {
        "file": capture.name,
        "container": capture.container,
        "format": capture.format,
        "real": capture.is_real,
        "channels": capture.recording.frames.channels,
        "samples": len(capture),
        "start": capture.offset,
        "total_samples": capture.total,
        "sample_rate_hz": capture.rate_hz,
        "duration_s": len(capture) / capture.rate_hz if capture.rate_hz else None,
        "frequency_hz": capture.frequency_at(0),
        "time": capture.time_at(0),
        "retunes": [
            {"start": capture.offset + sample, "frequency_hz": capture.frequency_at(sample)}
            for sample in capture.retunes
        ],
        "band": capture.band,
        "annotations": len(capture.annotations),
        "sources": capture.sources,
        "notes": capture.notes,
    }


def _show(capture: Capture) -> None:
    rate_hz, frequency_hz, time = capture.rate_hz, capture.frequency_at(0), capture.time_at(0)
    length = f"{len(capture):,} samples" + (f", {format_seconds(len(capture) / rate_hz)}" if rate_hz else "")
    if len(capture) < capture.total:
        length += f", from sample {capture.offset:,} of {capture.total:,}"
    rows = {
        "format": f"{capture.container}, {capture.format}, {'real' if capture.is_real else 'complex'}",
        "length": length,
        "rate": format_si(rate_hz, "S/s", 10) if rate_hz else "unknown; give --rate",
        "frequency": "unknown; give --frequency" if frequency_hz is None else format_hertz(frequency_hz, 12),
        "time": time and f"{time:%Y-%m-%d %H:%M:%S}.{time.microsecond // 1000:03} UTC",
        "retunes": len(capture.retunes),
        "band": capture.band and "{:.6g} to {:.6g} cycles a sample".format(*capture.band),
        "annotations": len(capture.annotations),
    }
    print(printable(capture.name))
    for fact, value in rows.items():
        if value:
            source = f"from {capture.sources[fact]}" if fact in capture.sources else ""
            print(f"  {fact:<12} {value!s:<32} {source}".rstrip())
    for note in capture.notes:
        print(f"  {'note':<12} {printable(note)}")
