"""`rxlearn detect`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from rxlearn.cli.batch import run_batch
from rxlearn.cli.options import Flag, parse_fraction
from rxlearn.cli.outputs import check_report
from rxlearn.cli.progress import progress_bar
from rxlearn.cli.reading import AS_RECORDED, Reading
from rxlearn.cli.terminal import print_json, printable, warn
from rxlearn.errors import RxlearnError

if TYPE_CHECKING:
    from rxlearn.detection.results import Detection

_Files = Annotated[list[str] | None, Parameter(metavar="FILE")]
_Columns = Annotated[list[str] | None, Parameter(metavar="COLUMN", group="Tables")]


def detect(
    *observed: str,
    background: _Files = None,
    target: _Files = None,
    fraction: Annotated[str | None, Parameter(metavar="F")] = None,
    method: Annotated[str | None, Parameter(metavar="NAME")] = None,
    save: Annotated[Path | None, Parameter(metavar="DIR")] = None,
    model: Annotated[Path | None, Parameter(metavar="DIR")] = None,
    plan: Annotated[float | None, Parameter(metavar="SIGMA")] = None,
    observations: Annotated[int | None, Parameter(metavar="M")] = None,
    drop: _Columns = None,
    trust: _Columns = None,
    group: Annotated[str | None, Parameter(metavar="COLUMN", group="Tables")] = None,
    series: Annotated[bool | None, Parameter(negative="--independent", group="Tables")] = None,
    recording: Flag = False,
    staged: Annotated[bool | None, Parameter(negative="--one-split")] = None,
    report: Annotated[Path | None, Parameter(metavar="OUT.html")] = None,
    seed: int | None = None,
    device: str = "auto",
    json: Flag = False,
    reading: Reading = AS_RECORDED,
) -> int:
    """Test whether a target is present, from examples of it and of the background.

    Examples: `rxlearn detect run7.csv --background qcd.csv --target higgs.csv`,
    `rxlearn detect *.sigmf-meta --model beacon`, `rxlearn detect --plan 5 --background a.npy --target b.npy`

    Args:
        observed: CSV or TSV, .npy, or captures. Each is tested by itself.
        background: Examples with no target. Repeat it for several files.
        target: Examples of the target. A recording of it should hold the background too.
        fraction: The share of target to be most sensitive to: by default 0.1, or 0.5 in recordings. 1 asks
            whether all is background or all is target.
        method: `default`, `matched-filter`, `neyman-pearson`, `glrt`, `l2`, `estimate`, `two-sample`,
            `goodness-of-fit`, `mmd-o`, `mmd-g`, `mmd-m`, `ume`, `scheffe` or `logit`.
        save: Keep the fitted detector in this folder.
        model: Use a saved detector in place of examples.
        plan: Test nothing, but say how many observations and examples this significance needs.
        observations: With `--plan`, how many you will have.
        drop: Leave a column out. Repeat it, or join names with commas.
        trust: Keep a column that looks like a label or a counter.
        group: A column that is equal for rows that depend on each other, such as a run or a patient.
        series: Whether rows follow each other in time. By default, if neighbours are seen to agree.
        recording: Read a real-valued .npy as a signal, not as rows.
        staged: Let most rows both train and calibrate, in three fits. By default only `default` does.
        report: Write one web page with the scores and the evidence.
        seed: Decides the splits and the first weights. By default 0.
        device: Where the deep kernels train.
        json: Print one JSON object an input.
    """
    from rxlearn.detection import fitting, storage

    options = reading.options()
    given = {
        "method": method,
        "fraction": None if fraction is None else parse_fraction("--fraction", fraction),
        "drop": _names(drop),
        "trust": _names(trust),
        "group": group,
        "series": series,
        "staged": staged,
        "seed": seed,
    }
    how: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if model and plan is not None:
        raise RxlearnError("--plan learns from the examples; give --background and --target, not --model")
    if model and (how or background or target or save):
        raise RxlearnError("--model is already fitted; leave out the examples and the options for fitting")
    if not model and not (background and target):
        raise RxlearnError("give --background and --target, or a --model")
    if (plan is None and observations) or (plan is not None and (observed or save)):
        raise RxlearnError(
            "--plan takes the examples and --observations, and neither tests nor saves anything"
        )
    if not (observed or save or plan is not None):
        raise RxlearnError("name the observations to test, or give --save or --plan")
    if report:
        check_report(report, [*observed, *(background or ()), *(target or ())], options)
    how |= {"recording": recording, "options": options, "device": device}
    if plan is not None:
        return _plan(background or [], target or [], plan, observations, report, json, how)
    with progress_bar() as update:
        detector = (
            storage.load_detector(model)
            if model
            else fitting.fit_detector(background or [], target or [], output=save, progress=update, **how)
        )
    for note in () if model else detector.notes:
        warn(f"note: {note}")
    written, results = [save] if save else [], list["Detection"]()

    def record(result: "Detection") -> dict[str, Any]:
        results.extend([result] if report else [])
        return result.to_dict()

    def show(result: "Detection") -> None:
        record(result)
        print("\n".join(map(printable, _describe(result))), flush=True)

    status = observed and run_batch(
        observed,
        lambda name: detector.test(name, options),
        json=json,
        record=record,
        show=show,
        outlive_reader=bool(report),
        together=True,
    )
    if report and results:
        from rxlearn.report import write_report

        written.append(write_report(results, report))
    for path in () if json else written:
        print(f"Wrote {printable(path)}")
    return status or 0


def _names(given: Sequence[str] | None) -> list[str] | None:
    return [name for each in given for name in each.split(",")] if given else None


def _describe(result: "Detection") -> list[str]:
    from rxlearn.report.detection import fraction_text, p_text, verdict

    return [
        f"{result.file}: {verdict(result)}, {max(result.sigma, 0):.1f} sigma (p = {p_text(result.log_p)})",
        f"  target's share {fraction_text(result)}; {result.units:,} units; {result.tail}",
        *(f"  note: {note}" for note in result.notes),
    ]


def _plan(
    background: list[str],
    target: list[str],
    sigma: float,
    observations: int | None,
    report: Path | None,
    json: bool,
    how: dict[str, Any],
) -> int:
    from rxlearn.cli.sheets import describe_sheet
    from rxlearn.detection.planner import plan_detection
    from rxlearn.report import write_report
    from rxlearn.report.detection import trade_off_sheet

    with progress_bar() as update:
        result = plan_detection(background, target, sigma, progress=update, **how)
    sheet = trade_off_sheet(result, observations)
    written = f"\nWrote {printable(write_report(sheet, report))}" if report else ""
    if json:
        enough = result.examples_for(observations) if observations else None
        print_json(result.to_dict() | {"examples": enough and vars(enough)})
    else:
        print(describe_sheet(sheet) + written)
    return 0
