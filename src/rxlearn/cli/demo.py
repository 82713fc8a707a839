"""`rxlearn demo`."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from cyclopts import Parameter

from rxlearn.captures import open_capture, write_sigmf
from rxlearn.captures.sigmf_writer import pair_paths
from rxlearn.classification.results import Signal
from rxlearn.cli.classifying import classify_with_progress, load_model
from rxlearn.cli.options import Flag
from rxlearn.cli.outputs import check_writable
from rxlearn.cli.table import aligned, describe_result
from rxlearn.cli.terminal import print_json, printable
from rxlearn.errors import RxlearnError
from rxlearn.report import write_report
from rxlearn.report.columns import Column

if TYPE_CHECKING:
    from rxlearn.synthesis.emitters import Emission

_SCENE, _REPORT, _RECORDER = "scene.sigmf-meta", "report.html", "rxlearn demo"


def demo(
    *,
    output: Annotated[Path, Parameter(alias="-o", metavar="DIR")] = Path("rxlearn-demo"),
    seed: int = 0,
    json: Flag = False,
) -> None:
    """Make a scene, classify it and write the report.

    Example: `rxlearn demo --seed 1 -o scene`

    Args:
        output: The folder for the scene and the report.
        seed: Decides the noise and what each station sends.
        json: Print one JSON object.
    """
    from rxlearn.synthesis.showcase import FREQUENCY_HZ, RATE_HZ, showcase

    if seed < 0:
        raise RxlearnError(f"--seed cannot be negative, as {seed} is")
    scene_path, report = output / _SCENE, output / _REPORT
    check_writable(report)
    _refuse_others_files(scene_path, report)
    model = load_model(None)
    scene = showcase(np.random.default_rng(seed))
    fields = {"core:recorder": _RECORDER, "core:description": f"A simulated scene, from seed {seed}"}
    write_sigmf(scene_path, scene.samples, rate_hz=RATE_HZ, frequency_hz=FREQUENCY_HZ, fields=fields)
    result = classify_with_progress(open_capture(scene_path), model, with_previews=True)
    planted = [_planted(each, result.signals, RATE_HZ, FREQUENCY_HZ) for each in scene.emissions]
    planted.sort(key=lambda each: each["found_as"] or np.inf)
    if not json:
        print(describe_result(result), _describe_planted(planted, result.signals), sep="\n\n", flush=True)
    write_report(result, report)
    if json:
        print_json(result.to_dict() | {"planted": planted, "report": report})
        return
    scene_name, cut = (printable(shlex.quote(str(path))) for path in (scene_path, output / "one.sigmf-meta"))
    print(
        f"\nWrote {printable(report)}; open it in a browser. Then try:\n"
        f"  rxlearn extract {scene_name} --signal 1 -o {cut}\n"
        "  rxlearn classify YOUR_CAPTURE --report report.html"
    )


def _starts_with_marks(path: Path, *marks: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(512)
    return all(mark.encode() in head for mark in marks)


def _refuse_others_files(scene: Path, report: Path) -> None:
    """Only an earlier demo's files may be replaced."""
    ours = dict.fromkeys(pair_paths(scene), _starts_with_marks(scene, f'"core:recorder": "{_RECORDER}"'))
    ours[report] = _starts_with_marks(report, 'name="generator" content="rxlearn"', f"<title>{_SCENE} ")
    for path, is_ours in ours.items():
        if os.path.lexists(path) and not is_ours:
            raise RxlearnError(f"{path}: the demo did not write it, so will not replace it; give another -o")


def _planted(
    emission: "Emission", signals: Sequence[Signal], rate_hz: float, tuning_hz: float
) -> dict[str, Any]:
    """The truth about one signal, with the row of the strongest signal found in its band."""
    low, high = emission.band
    return {
        "modulation": emission.modulation,
        "frequency_hz": tuning_hz + emission.center * rate_hz,
        "bandwidth_hz": emission.bandwidth * rate_hz,
        "symbol_rate_hz": emission.symbol_rate and emission.symbol_rate * rate_hz,
        "snr_db": round(emission.snr_db, 1),
        "found_as": next(
            (row for row, signal in enumerate(signals, 1) if low <= signal.center <= high), None
        ),
    }


def _describe_planted(planted: Sequence[dict[str, Any]], signals: Sequence[Signal]) -> str:
    def figures(title: str, unit: str, key: str, size: float, decimals: int) -> Column:
        return Column(
            title, unit, [f"{each[key] / size:.{decimals}f}" if each[key] else "-" for each in planted]
        )

    rows = [each["found_as"] for each in planted]
    table = [
        Column("#", "", [str(row or "-") for row in rows]),
        Column("Planted", "", [each["modulation"] for each in planted]),
        Column("Named", "", [signals[row - 1].modulation if row else "missed" for row in rows]),
        figures("Frequency", "MHz", "frequency_hz", 1e6, 3),
        figures("Bandwidth", "kHz", "bandwidth_hz", 1e3, 1),
        figures("Symbols", "kBd", "symbol_rate_hz", 1e3, 3),
        figures("SNR", "dB", "snr_db", 1, 0),
    ]
    right = sum(truth == name for truth, name in zip(table[1].cells, table[2].cells, strict=True))
    heading = f"The simulator planted these; {right} of {len(planted)} were named right."
    return "\n".join([heading, "", *aligned(table, words={1, 2})])
