"""Results as people read them: the columns of a table, and one self-contained HTML page."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rxlearn.atomic import replacing
from rxlearn.classification.results import Classification
from rxlearn.errors import RxlearnError
from rxlearn.report.sheet import Sheet

if TYPE_CHECKING:
    from rxlearn.classification.evaluation import Evaluation
    from rxlearn.detection.planner import TradeOff
    from rxlearn.detection.results import Detection
    from rxlearn.separation.evaluation import InterferenceEvaluation
    from rxlearn.separation.results import Demodulation

    _Result = (
        Classification | Demodulation | Detection | TradeOff | Evaluation | InterferenceEvaluation | Sheet
    )

__all__ = ["report_path", "write_report"]


def report_path(path: str | os.PathLike[str]) -> Path:
    """The file that `write_report` would write. Call it before long work: it refuses a bad name."""
    path = Path(path)
    # Insisting on the extension keeps `--report *.cu8` from replacing the first capture.
    if path.is_dir() or path.suffix.lower() not in (".html", ".htm"):
        raise RxlearnError(f"{path}: the report is one web page; give a file name that ends in .html")
    return path


def write_report(
    results: "_Result | Iterable[_Result]",
    path: str | os.PathLike[str],
) -> Path:
    """Write one HTML page with a section for each result, whole or not at all, and return its path.

    The results are all from one of `classify`, `demodulate`, `detect`, `evaluate` and the like. The
    pictures need `classify(..., with_previews=True)` or `demodulate(..., with_preview=True)`; other results
    of those two give only their figures.
    """
    path = report_path(path)
    page = _render(list(results) if isinstance(results, Iterable) else [results])
    with replacing(path) as scratch:
        # A file name need not be valid Unicode.
        scratch.write_text(page, encoding="utf-8", errors="backslashreplace")
    return path


def _render(results: list[Any]) -> str:
    # Deferred because matplotlib and separation take longer to import than a short capture takes to classify.
    if all(isinstance(each, Classification) for each in results):
        from rxlearn.report import classification

        return classification.render(results)

    from rxlearn.separation.results import Demodulation

    if all(isinstance(each, Demodulation) for each in results):
        from rxlearn.report import demodulation

        return demodulation.render(results)

    from rxlearn.classification.evaluation import Evaluation
    from rxlearn.detection.planner import TradeOff
    from rxlearn.detection.results import Detection
    from rxlearn.report import detection, receivers, scores, sheet_page
    from rxlearn.separation.evaluation import InterferenceEvaluation

    sheets: dict[type, Callable[[Any], Sheet]] = {
        Sheet: lambda sheet: sheet,
        Evaluation: scores.evaluation_sheet,
        InterferenceEvaluation: receivers.curves_sheet,
        Detection: detection.detection_sheet,
        TradeOff: detection.trade_off_sheet,
    }
    if all(type(each) in sheets for each in results):
        return sheet_page.render([sheets[type(each)](each) for each in results])
    given = " and ".join(sorted({type(each).__name__ for each in results}))
    raise RxlearnError(
        f"a report shows one of Classification, Demodulation, Detection or an evaluation, not {given}"
    )
