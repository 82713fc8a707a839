"""Refusing a bad output before the work, not after it."""

import os
from collections.abc import Sequence
from pathlib import Path

from rxlearn.captures import ReadOptions, open_capture
from rxlearn.cli.terminal import FAILURES
from rxlearn.errors import RxlearnError


def check_writable(output: Path) -> None:
    """Raise if the file `output` cannot be made."""
    _check(output, output.absolute().parents)


def check_folder(output: Path) -> None:
    """Raise if files cannot be made in `output`."""
    _check(output, (output, *output.absolute().parents))


def _check(output: Path, folders: Sequence[Path]) -> None:
    folder = next(each for each in folders if os.path.lexists(each))
    if not folder.is_dir():
        raise RxlearnError(f"{output}: {folder.name} is not a folder; name another output")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise RxlearnError(f"{output}: no permission to write in {folder}; name another output")


def check_report(report: Path, captures: Sequence[str], options: ReadOptions) -> None:
    """Raise if the report cannot be made, or would replace a capture's file, readable or not."""
    from rxlearn.report import report_path

    check_writable(report_path(report))
    for name in captures if report.exists() else ():
        try:
            files = open_capture(name, options).files
        except FAILURES:
            files = (Path(name),)
        if any(file.exists() and report.samefile(file) for file in files):
            raise RxlearnError(f"{report}: it is an input, and inputs never change; name another --report")
