"""Results as people read them: the columns of a table, and one self-contained HTML page."""

import os
from collections.abc import Iterable
from pathlib import Path

from rxlearn.atomic import replacing
from rxlearn.classification.results import Classification
from rxlearn.errors import RxlearnError

__all__ = ["report_path", "write_report"]


def report_path(path: str | os.PathLike[str]) -> Path:
    """The file that `write_report` would write. Call it before long work: it refuses a bad name."""
    path = Path(path)
    # Insisting on the extension keeps `--report *.cu8` from replacing the first capture.
    if path.is_dir() or path.suffix.lower() not in (".html", ".htm"):
        raise RxlearnError(f"{path}: the report is one web page; give a file name that ends in .html")
    return path


def write_report(results: Classification | Iterable[Classification], path: str | os.PathLike[str]) -> Path:
    """Write one HTML page with a section for each result, whole or not at all, and return its path.

    The pictures need results from `classify(..., with_previews=True)`; others give only their figures.
    """
    # Deferred because matplotlib takes longer to import than a short capture takes to classify.
    from rxlearn.report.page import render

    path = report_path(path)
    page = render([results] if isinstance(results, Classification) else list(results))
    with replacing(path) as scratch:
        # A file name need not be valid Unicode.
        scratch.write_text(page, encoding="utf-8", errors="backslashreplace")
    return path
