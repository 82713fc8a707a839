"""`rxlearn extract`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from rxlearn import captures
from rxlearn.cli.batch import run_batch
from rxlearn.cli.reading import AS_RECORDED, Reading
from rxlearn.cli.terminal import printable
from rxlearn.dsp.units import format_hertz, format_si


def extract(
    capture: str,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    json: bool = False,
    reading: Reading = AS_RECORDED,
) -> int:
    """Write a stretch (--start, --duration) or a band (--band) of a capture as SigMF.

    Args:
        capture: A SigMF, WAV, raw, .npy, .mat or BLUE file.
        output: The .sigmf-meta file to write. The samples go beside it.
        json: Print one JSON object.
    """
    options = reading.options()

    def cut(name: str) -> captures.Capture:
        return captures.open_capture(captures.extract(captures.open_capture(name, options), output))

    def record(written: captures.Capture) -> dict[str, Any]:
        return {
            "file": capture,
            "output": written.name,
            "samples": len(written),
            "sample_rate_hz": written.rate_hz,
            "frequency_hz": written.frequency_at(0),
        }

    return run_batch([capture], cut, json=json, record=record, show=_show)


def _show(written: captures.Capture) -> None:
    summary = f"Wrote {printable(written.name)}: {len(written):,} samples"
    if written.rate_hz:
        summary += f" at {format_si(written.rate_hz, 'S/s', 10)}"
    if frequency_hz := written.frequency_at(0):
        summary += f", centred on {format_hertz(frequency_hz, 12)}"
    print(summary)
