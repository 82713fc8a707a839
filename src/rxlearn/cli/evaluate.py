"""`rxlearn evaluate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from rxlearn.captures import ReadOptions
from rxlearn.cli.interference_curves import measure_interference
from rxlearn.cli.options import Flag
from rxlearn.cli.outputs import check_report, check_writable
from rxlearn.cli.progress import progress_bar
from rxlearn.cli.reading import AS_RECORDED, Reading
from rxlearn.cli.terminal import print_json, printable
from rxlearn.cli.wanted import UNNAMED, Wanted
from rxlearn.errors import RxlearnError
from rxlearn.separation.methods import Method
from rxlearn.store import read_card
from rxlearn.store.folder import CARD

_CLASSIFIERS, _INTERFERENCE = "Classifiers", "Interference models"
_Csv = Annotated[Path | None, Parameter(metavar="OUT.csv", group=_CLASSIFIERS)]
_SINR, _FRAMES = "-30:0", 8


def evaluate(
    model: str,
    /,
    *data: str,
    predictions: _Csv = None,
    split: _Csv = None,
    everything: Annotated[Flag, Parameter(name="--all", group=_CLASSIFIERS)] = False,
    wanted: Wanted = UNNAMED,
    sinr: Annotated[
        str, Parameter(allow_leading_hyphen=True, metavar="LOW:HIGH", group=_INTERFERENCE)
    ] = _SINR,
    method: Annotated[
        tuple[Method, ...],
        Parameter(show_choices=False, show_default=False, metavar="NAME", group=_INTERFERENCE),
    ] = (),
    frames: Annotated[int, Parameter(group=_INTERFERENCE)] = _FRAMES,
    seed: Annotated[int, Parameter(group=_INTERFERENCE)] = 0,
    report: Annotated[Path | None, Parameter(metavar="OUT.html")] = None,
    json: Flag = False,
    reading: Reading = AS_RECORDED,
) -> None:
    """Score classifiers on labelled data, or interference models against the textbook receivers.

    Examples: `rxlearn evaluate mine resnet test.pkl --report scores.html`,
    `rxlearn evaluate jammer later.sigmf-meta --report curves.html`

    Args:
        model: A folder that `rxlearn train` or `rxlearn learn` wrote, or `shipped`.
        data: Any more models, and then the labelled data; or, for interference models, recordings of the
            interferer alone from another time than they learned from.
        predictions: Write each example's answer and confidence.
        split: Write which rows were for training, validation and test.
        everything: Score every example, even those that were trained on.
        wanted: By default, the one that the model was learned for.
        sinr: The levels to try, in dB, by steps of 3.
        method: Also try this receiver, such as `fast-rgs` or `basis`. It may be repeated.
        frames: Trials at each level.
        seed: Decides the bits and the stretches.
        report: Write one web page with the curves and tables.
        json: Print one JSON object a model.
    """
    options = reading.options()
    if report:
        check_report(report, data, options)
    if model != "shipped" and read_card(model).task == "interference":
        if predictions or split or everything:
            raise RxlearnError(f"{model}: --predictions, --split and --all are for classifiers")
        measure_interference([model, *data], method, wanted, sinr, frames, seed, report, json, options)
        return
    if (wanted, sinr, frames, method) != (UNNAMED, _SINR, _FRAMES, ()):
        raise RxlearnError(f"{model}: --signal, --sinr, --frames and the like are for interference models")
    if not data or Path(data[-1], CARD).exists():
        raise RxlearnError("name the labelled data after the models, as in: rxlearn evaluate model test.pkl")
    _score([model, *data[:-1]], data[-1], everything, options, json, report, predictions, split)


def _score(
    models: Sequence[str],
    data: str,
    everything: bool,
    options: ReadOptions,
    json: bool,
    report: Path | None,
    predictions: Path | None,
    split: Path | None,
) -> None:
    from rxlearn.classification import evaluation
    from rxlearn.cli.sheets import describe_sheet
    from rxlearn.report import spreadsheets, write_report
    from rxlearn.report.scores import evaluation_sheet

    for path in filter(None, (predictions, split)):
        check_writable(spreadsheets.csv_path(path))
    if predictions and split and predictions.resolve() == split.resolve():
        raise RxlearnError(f"{split}: --predictions and --split need a file each")
    with progress_bar() as update:
        result = evaluation.evaluate(
            models, data, everything=everything, require_split=bool(split), options=options, progress=update
        )
    writers = (
        (spreadsheets.write_split, split),
        (spreadsheets.write_predictions, predictions),
        (write_report, report),
    )
    written = [write(result, path) for write, path in writers if path]
    if json:
        for record in result.to_dicts():
            print_json(record)
    else:
        print(
            "\n".join(
                [describe_sheet(evaluation_sheet(result)), *(f"Wrote {printable(each)}" for each in written)]
            )
        )
