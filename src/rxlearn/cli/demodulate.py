"""`rxlearn demodulate`."""

import textwrap
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from rxlearn.captures.live import Stream
from rxlearn.cli.batch import run_batch
from rxlearn.cli.live import FILES, Live, run_stream
from rxlearn.cli.options import Flag
from rxlearn.cli.outputs import check_folder, check_report
from rxlearn.cli.progress import progress_bar
from rxlearn.cli.terminal import printable
from rxlearn.cli.wanted import UNNAMED, WHOLE_BAND, Wanted, WholeBand
from rxlearn.dsp.units import format_hertz
from rxlearn.errors import RxlearnError
from rxlearn.separation.methods import Method

if TYPE_CHECKING:
    from rxlearn.separation.live import Event
    from rxlearn.separation.results import Demodulation, LockUpdate
    from rxlearn.separation.separator import Separator
    from rxlearn.separation.wanted import WantedSignal


def demodulate(
    *captures: str,
    output: Annotated[Path, Parameter(alias="-o", metavar="DIR")],
    wanted: Wanted = UNNAMED,
    interference: Annotated[Path | None, Parameter(metavar="DIR")] = None,
    method: Method | None = None,
    aligned: Flag = False,
    preamble: Annotated[str | None, Parameter(metavar="BITS")] = None,
    differential: Flag = False,
    submission: Annotated[str | None, Parameter(metavar="ID")] = None,
    report: Annotated[Path | None, Parameter(metavar="OUT.html")] = None,
    json: Flag = False,
    reading: WholeBand = WHOLE_BAND,
    live: Live = FILES,
) -> int:
    """Recover the bits of a signal, from under an interferer if there is one.

    Example: `rxlearn demodulate pass.sigmf-meta --signal qpsk --sps 16 --interference jammer -o out`

    Args:
        captures: SigMF, WAV, raw, .npy, .mat or BLUE files; or one stream: `-` for standard input, or a
            ZeroMQ address such as `tcp://127.0.0.1:5555`.
        output: The folder for NAME.bits, NAME.llr and NAME.clean.sigmf-meta.
        wanted: Needed unless the model was learned with one, whose parts these then replace.
        interference: A folder that `rxlearn learn` wrote. Without one the receiver is the matched filter.
        method: Another receiver than the model's own.
        aligned: Symbol k is at sample sps (k + 1/2), with unit gain and zero phase: do not synchronise.
        preamble: Bits, or hexadecimal after 0x, that occur in the data. They settle the phase.
        differential: The data are in the steps of phase between symbols.
        submission: Read the RF Challenge's test mixtures, and write its submission files under this ID.
        report: Write one web page with spectra and constellations, before and after.
        json: Print one JSON object a line.
    """
    from rxlearn.separation import demodulation
    from rxlearn.separation.model import load_interference
    from rxlearn.separation.recordings import opened

    options = reading.options()
    stream = live.open(captures, options, report=report, submission=submission)
    check_folder(output)
    if report:
        check_report(report, captures, options)
    model = load_interference(interference) if interference else None
    separator = demodulation.choose_separator(model, method)
    if submission is not None:
        if report or preamble or differential or (wanted, reading) != (UNNAMED, WHOLE_BAND):
            raise RxlearnError(
                "--submission takes the signal from the file's name and reads all of it; "
                "give only --interference, --method and --output"
            )
        return _submit(captures, separator, submission, output, json)
    learned_signal, learned_rate_hz = (model.signal, model.rate_hz) if model else (None, None)
    if wanted.signal is None and learned_signal is None:
        raise RxlearnError("name the wanted signal, as in --signal qpsk --sps 16")
    wanted.check(learned_signal)
    demodulation.check_phasing(wanted.signal, preamble, differential)
    settings: dict[str, Any] = {
        "method": method,
        "aligned": aligned,
        "preamble": preamble,
        "differential": differential,
        "output": output,
    }

    def signal_at(rate_hz: float | None, frequency_hz: float | None) -> "WantedSignal":
        learned = model.signal_at(rate_hz, frequency_hz) if model else None
        signal = wanted.resolve(rate_hz or learned_rate_hz, learned)
        assert signal is not None
        return signal

    if stream:
        from rxlearn.separation.live import demodulate_stream

        signal = signal_at(stream.rate_hz, stream.frequency_hz)
        events = demodulate_stream(stream, signal, model, interval_s=live.interval_s, **settings)
        return _follow(stream, events, json)
    _refuse_clashes(captures, output)
    reported: list[Demodulation] = []

    def work(name: str, progress: Callable[[float], None] | None) -> "Demodulation":
        capture = opened(name, options)
        signal = signal_at(capture.rate_hz, capture.frequency_at(0))
        result = demodulation.demodulate(
            capture, signal, model, with_preview=report is not None, progress=progress, **settings
        )
        return result.without_arrays()

    def alone(name: str) -> "Demodulation":
        with progress_bar() as update:
            return work(name, lambda done: update(name, done))

    def kept(result: "Demodulation") -> "Demodulation":
        if report:
            reported.append(result)
        return result

    # Many short captures keep the cores busy by themselves; a long one does so with its blocks.
    together = len(captures) >= 8
    status = run_batch(
        captures,
        (lambda name: work(name, None)) if together else alone,
        json=json,
        record=lambda result: kept(result).to_dict(),
        show=lambda result: print(_describe(kept(result)), flush=True),
        outlive_reader=True,
        together=together,
    )
    if report and reported:
        from rxlearn.report import write_report

        write_report(reported, report)
        if not json:
            print(f"Wrote {printable(report)}")
    return status


def _follow(stream: Stream, events: "Generator[Event, None, None]", json: bool) -> int:
    from rxlearn.separation.results import Bits, LockUpdate

    def show(event: "LockUpdate | Demodulation") -> None:
        print(_describe_update(event) if isinstance(event, LockUpdate) else _describe(event), flush=True)

    with closing(events):
        return run_stream(
            stream, (each for each in events if not isinstance(each, Bits)), json=json, show=show
        )


def _refuse_clashes(captures: Sequence[str], folder: Path) -> None:
    from rxlearn.separation.outputs import output_paths

    inputs, owners = {Path(name).resolve() for name in captures}, dict[Path, str]()
    for name in captures:
        paths = output_paths(name, folder)
        if Path(owners.setdefault(paths[0], name)).resolve() != Path(name).resolve():
            raise RxlearnError(
                f"{owners[paths[0]]} and {name} would both write {paths[0]}; give each its own --output"
            )
        for path in paths:
            if path.resolve() in inputs:
                raise RxlearnError(f"{path}: it is an input, and inputs never change; name another --output")


def _submit(files: Sequence[str], separator: "Separator", team: str, folder: Path, json: bool) -> int:
    from rxlearn.separation.challenge import Submission, write_submission

    def work(name: str) -> Submission:
        with progress_bar() as update:
            return write_submission(name, separator, team, folder, lambda done: update(name, done))

    def show(result: Submission) -> None:
        print(f"{printable(result.file)}: {result.frames:,} frames", flush=True)
        print(f"  Wrote {printable(result.signal_path)}\n  Wrote {printable(result.bits_path)}", flush=True)

    return run_batch(files, work, json=json, record=vars, show=show, outlive_reader=True)


def _describe_quality(bits: int, sinr_db: float | None, expected_ber: float | None) -> str:
    wrong = "under 1e-06" if (expected_ber or 0) < 1e-6 else f"{expected_ber:.1e}"
    return f"{bits:,} bits at {sinr_db:+z.1f} dB SINR, expected error rate {wrong}"


def _describe_update(update: "LockUpdate") -> str:
    rate, stop = update.sample_rate_hz, update.start + update.count
    span = f"{update.start / rate:.2f} to {stop / rate:.2f} s" if rate else f"{update.start:,} to {stop:,}"
    if update.lock is None:
        return f"{span}: no lock"
    return f"{span}: {_describe_quality(update.bits, update.lock.sinr_db, update.expected_ber)}"


def _describe(result: "Demodulation") -> str:
    from rxlearn.separation.results import AMBIGUOUS_NOTE

    notes = list(result.notes)
    if not result.locked:
        lines = [f"{printable(result.file)}: no lock on {result.signal}; no bits written"]
    else:
        assert result.carrier is not None
        rate = result.sample_rate_hz
        carrier = (
            format_hertz(round(result.carrier * rate, 1) + 0.0)
            if rate
            else f"{result.carrier:.3g} cycles a sample"
        )
        quality = _describe_quality(result.bit_count, result.sinr_db, result.expected_ber)
        lines = [
            f"{printable(result.file)}: {quality}",
            f"  carrier {carrier}, {result.sps:.6g} samples a symbol; by {' then '.join(result.route)}",
        ]
        if result.preamble_bit is not None:
            lines.append(f"  the preamble begins at bit {result.preamble_bit:,}")
        if result.gaps:
            notes.append(
                f"no lock for {sum(count for _, count in result.gaps):,} of the bits, whose LLRs are 0; "
                "--json lists these gaps"
            )
        if result.phase == "ambiguous":
            notes.append(AMBIGUOUS_NOTE)
        lines.append(f"  Wrote {printable(result.outputs[0])}, .llr and .clean.sigmf-meta")
    for note in notes:
        lines += textwrap.wrap(
            f"note: {printable(note)}",
            80,
            initial_indent="  ",
            subsequent_indent=" " * 8,
            break_on_hyphens=False,
        )
    return "\n".join(lines)
