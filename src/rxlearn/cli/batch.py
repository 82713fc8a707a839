"""Running a command over many inputs, where one bad file must not stop the rest."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from rxlearn.cli.terminal import FAILURES, describe, discard_output, print_json, warn
from rxlearn.parallel import ordered_map

Result = TypeVar("Result")


def run_batch(
    inputs: Sequence[str],
    work: Callable[[str], Result],
    *,
    json: bool,
    record: Callable[[Result], Mapping[str, Any]],
    show: Callable[[Result], None],
    outlive_reader: bool = False,
    together: bool = False,
) -> int:
    """Do `work` on each input in order, and return the exit status for the command to return.

    Each result is printed as it comes: its `record` as a line of JSON, or else by `show`.
    With `outlive_reader`, the work goes on when a pipe closes, because it also makes files.
    With `together`, several inputs are worked on at once, and results must pickle.
    """
    if not inputs:
        warn("name at least one capture")
        return 2

    def attempt(name: str) -> Result | Exception:
        try:
            return work(name)
        except BrokenPipeError:
            raise
        except FAILURES as error:
            return error

    status = 0
    results = ordered_map(attempt, inputs, fork=True) if together else map(attempt, inputs)
    for name, result in zip(inputs, results, strict=True):
        if isinstance(result, Exception):
            status, message = 1, describe(result)
            message = message if message.startswith(f"{name}: ") else f"{name}: {message}"
            warn(message)
            if json:
                print_json({"file": name, "error": message})
            continue
        try:
            if json:
                print_json(record(result))
            else:
                show(result)
        except BrokenPipeError:
            if not outlive_reader:
                raise
            discard_output()
    return status
