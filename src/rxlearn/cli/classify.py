"""`rxlearn classify`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from rxlearn.captures import check_annotation_output, open_capture
from rxlearn.classification.annotations import write_annotations
from rxlearn.classification.results import Classification
from rxlearn.cli.batch import run_batch
from rxlearn.cli.classifying import classify_with_progress, load_model
from rxlearn.cli.live import FILES, Live, run_stream
from rxlearn.cli.live_table import LiveTable
from rxlearn.cli.options import Flag
from rxlearn.cli.outputs import check_report, check_writable
from rxlearn.cli.reading import AS_RECORDED, Reading
from rxlearn.cli.table import describe_result
from rxlearn.cli.terminal import printable, warn
from rxlearn.report import write_report


def classify(
    *captures: str,
    model: Annotated[Path | None, Parameter(metavar="DIR")] = None,
    report: Annotated[Path | None, Parameter(metavar="OUT.html")] = None,
    annotate: Annotated[Path | None, Parameter(metavar="OUT.sigmf-meta")] = None,
    every_row: Annotated[Flag, Parameter(name="--all")] = False,
    json: Flag = False,
    reading: Reading = AS_RECORDED,
    live: Live = FILES,
) -> int:
    """Find the signals in captures and name their modulations.

    Example: `rxlearn classify g001_433.92M_250k.cu8 --report report.html`

    Args:
        captures: SigMF, WAV, raw, .npy, .mat or BLUE files; or one stream: `-` for standard input, or a
            ZeroMQ address such as `tcp://127.0.0.1:5555`.
        model: A folder that `rxlearn train` wrote, in place of the shipped model.
        report: Write one web page with the labelled spectrogram and each signal's plots.
        annotate: Write the signals of one capture as SigMF annotations, keeping those already there.
        every_row: List every signal, however many there are.
        json: Print one JSON object a line.
    """
    options = reading.options()
    if stream := live.open(captures, options, report=report, annotate=annotate):
        from rxlearn.classification.live import classify_stream

        events = classify_stream(stream, model=model, interval_s=live.interval_s)
        return run_stream(stream, events, json=json, show=LiveTable(stream.rate_hz, stream.frequency_hz).show)
    if annotate and len(captures) > 1:
        warn(f"--annotate describes one capture, not {len(captures)}; run it once for each")
        return 2
    if report:
        check_report(report, captures, options)
    if annotate:
        check_writable(annotate)
    classifier = load_model(model)
    reported: list[Classification] = []
    written: list[Path] = []

    def work(name: str) -> Classification:
        capture = open_capture(name, options)
        if annotate:
            check_annotation_output(capture, annotate)
        result = classify_with_progress(capture, classifier, with_previews=report is not None)
        if annotate:
            written.append(write_annotations(result, capture, annotate))
        if report:
            reported.append(result)
        return result

    def show(result: Classification) -> None:
        print(describe_result(result, every_row=every_row) + "\n" * (len(captures) > 1), flush=True)

    record = Classification.to_dict
    status = run_batch(captures, work, json=json, record=record, show=show, outlive_reader=bool(report))
    if report and reported:
        written.append(write_report(reported, report))
    for path in () if json else written:
        print(f"Wrote {printable(path)}")
    return status
