"""`rxlearn evaluate` for interference models."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from rxlearn.captures import ReadOptions
from rxlearn.cli.progress import progress_bar
from rxlearn.cli.terminal import print_json, printable
from rxlearn.cli.wanted import Wanted
from rxlearn.errors import RxlearnError
from rxlearn.separation.methods import Method
from rxlearn.store.folder import CARD


def measure_interference(
    paths: Sequence[str],
    methods: Sequence[Method],
    wanted: Wanted,
    sinr: str,
    frames: int,
    seed: int,
    report: Path | None,
    json: bool,
    options: ReadOptions,
) -> None:
    from rxlearn.separation.evaluation import evaluate_interference
    from rxlearn.separation.model import load_interference
    from rxlearn.separation.recordings import read_recordings

    levels = _levels(sinr)
    others = itertools.takewhile(lambda path: Path(path, CARD).exists(), paths[1:])
    models = [paths[0], *others]
    loaded = {path: load_interference(path) for path in models}
    first = loaded[models[0]]
    read = read_recordings(paths[len(models) :], options)
    learned = first.signal_at(read.rate_hz, read.frequency_hz)
    signal = wanted.resolve(read.rate_hz or first.rate_hz, learned)
    with progress_bar() as update:
        result = evaluate_interference(
            loaded,
            read,
            signal,
            methods=methods,
            sinr_db=levels,
            frames=frames,
            seed=seed,
            progress=lambda done: update("Trials", done),
        )
    if report:
        from rxlearn.report import write_report

        write_report(result, report)
    if json:
        print_json(result.to_dict())
    else:
        from rxlearn.cli.sheets import describe_sheet
        from rxlearn.report.receivers import curves_sheet

        print(describe_sheet(curves_sheet(result)) + f"\nWrote {printable(report)}" * bool(report))


def _levels(text: str) -> range:
    try:
        low, high = map(int, text.split(":"))
    except ValueError:
        raise RxlearnError(f"--sinr: {text!r} is not a range; write whole decibels, as in -30:0") from None
    return range(max(min(low, high), -999), min(max(low, high), 999) + 1, 3)
