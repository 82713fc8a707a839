"""`rxlearn extract`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from rxlearn import captures
from rxlearn.captures.extraction import MAX_DECIMATION, check_extract_output
from rxlearn.classification.results import Signal
from rxlearn.cli.batch import run_batch
from rxlearn.cli.classifying import classify_with_progress, load_model
from rxlearn.cli.outputs import check_writable
from rxlearn.cli.reading import AS_RECORDED, Reading
from rxlearn.cli.terminal import printable, warn
from rxlearn.dsp.units import format_hertz, format_si
from rxlearn.errors import RxlearnError
from rxlearn.report.columns import counted

# Shares of a signal's length and bandwidth, added on each side. The noise floor must stay in view.
_TIME_MARGIN, _BAND_MARGIN = 0.05, 0.75


def extract(
    capture: str,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    signal: Annotated[int | None, Parameter(metavar="N")] = None,
    model: Annotated[Path | None, Parameter(metavar="DIR")] = None,
    json: bool = False,
    reading: Reading = AS_RECORDED,
) -> int:
    """Write a stretch (--start, --duration), a band (--band) or one signal (--signal) of a capture as SigMF.

    Example: `rxlearn extract pass.wav --start 12s --duration 800ms -o burst`

    Args:
        capture: A SigMF, WAV, raw, .npy, .mat or BLUE file.
        output: The .sigmf-meta file to write. The samples go beside it.
        signal: The row of the table that `classify` prints with the same options, from 1.
        model: The model folder that finds that signal, if not the shipped model.
        json: Print one JSON object.
    """
    options = reading.options()

    if signal is not None and signal < 1:
        warn(f"--signal counts rows from 1, so it cannot be {signal}")
        return 2
    if model and not signal:
        warn("--model only finds the signal to cut; give --signal too")
        return 2
    check_writable(output)
    chosen: list[Signal] = []

    def cut(name: str) -> captures.Capture:
        source = captures.open_capture(name, options)
        if signal is None:
            return captures.open_capture(captures.extract(source, output))
        check_extract_output(source, output)
        found = classify_with_progress(source, load_model(model)).signals
        if signal > len(found):
            raise RxlearnError(
                f"there is no --signal {signal}: classify finds {counted(len(found), 'signal')}"
            )
        chosen.append(found[signal - 1])
        return captures.open_capture(_extract_signal(source, chosen[0], output))

    def record(written: captures.Capture) -> dict[str, Any]:
        return {
            "file": capture,
            "output": written.name,
            "samples": len(written),
            "sample_rate_hz": written.rate_hz,
            "frequency_hz": written.frequency_at(0),
            **({"signal": chosen[0].to_dict()} if chosen else {}),
        }

    return run_batch([capture], cut, json=json, record=record, show=_show)


def _extract_signal(source: captures.Capture, signal: Signal, output: Path) -> Path:
    margin = int(max(_TIME_MARGIN * signal.count, 8 / signal.bandwidth))
    first = signal.start - source.offset
    start, stop = max(first - margin, 0), min(first + signal.count + margin, len(source))
    # At the edge of the recording the margin gives way, so that the signal stays centred.
    room = min(0.5 - abs(signal.center), signal.center if source.is_real else 0.5)
    half = max(min((0.5 + _BAND_MARGIN) * signal.bandwidth, room), signal.bandwidth / 2)
    # A bare carrier has next to no width, but should still give a useful number of samples.
    half = min(max(half, 64 / (stop - start), 1 / MAX_DECIMATION), 0.5)
    band = signal.center - half, signal.center + half
    return captures.extract(source, output, start=start, count=stop - start, band=band)


def _show(written: captures.Capture) -> None:
    summary = f"Wrote {printable(written.name)}: {len(written):,} samples"
    if written.rate_hz:
        summary += f" at {format_si(written.rate_hz, 'S/s', 10)}"
    if frequency_hz := written.frequency_at(0):
        summary += f", centred on {format_hertz(frequency_hz, 12)}"
    print(summary)
