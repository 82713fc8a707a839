"""The `rxlearn` command. Each subcommand is a module, imported only when it runs."""

import atexit
import gc
import shlex
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import TextIO, cast

from cyclopts import App, CycloptsError, Parameter, UnknownCommandError

from rxlearn.cli.terminal import (
    FAILURES,
    PrimaryOutput,
    describe,
    discard_output,
    escape_unencodable_output,
    warn,
)

_COMMANDS = {
    "demo": "Make a scene, classify it and write the report.",
    "info": "Show each capture's format, length, rate and frequency, and where each came from.",
    "classify": "Find the signals in captures and name their modulations.",
    "extract": "Write a stretch, a band or one signal of a capture as SigMF.",
    "detect": "Test whether a target is present, from examples of it and of the background.",
    "learn": "Learn an interferer from recordings of it alone.",
    "demodulate": "Recover the bits of a signal, from under an interferer if there is one.",
    "synth": "Simulate a labelled dataset.",
    "train": "Train a classifier on labelled data, or fine-tune the shipped one.",
    "select": "Choose which samples of a window to keep, and say what that costs.",
    "evaluate": "Score classifiers side by side, or an interference model.",
    "reproduce": "Rerun a table or figure of the papers.",
}
_TRAINING_MODULES = ("torch", "lightning_fabric", "lightning_utilities", "onnx", "onnxscript")


def _version() -> str:
    from importlib.metadata import version

    return version("rxlearn")


def _app(chosen: str | None) -> App:
    app = App(
        name="rxlearn",
        help="Radio receivers that learn from examples.",
        version=_version,
        help_epilogue=None if chosen else "Example: `rxlearn demo`. `rxlearn COMMAND --help` shows more.",
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    for order, (name, summary) in enumerate(_COMMANDS.items()):
        # A summary spares the list of commands an import, but would hide the chosen one's own help.
        brief = None if name == chosen else summary
        app.command(f"rxlearn.cli.{name}:{name}", name=name, help=brief, sort_key=order)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 1 for a bad input, 2 for a bad command line."""
    arguments = sys.argv[1:] if arguments is None else arguments
    escape_unencodable_output()
    atexit.register(gc.freeze)  # Collecting torch's objects at the exit would take half a second.
    try:
        app = _app(next((each for each in arguments if not each.startswith("-")), None))
        # Parsed apart from the call: cyclopts would otherwise take over Ctrl-C and the exit status.
        command, bound, _ = app.parse_args(arguments, print_error=False, exit_on_error=False)
        with redirect_stdout(cast(TextIO, PrimaryOutput(sys.stdout))):
            status = command(*bound.args, **bound.kwargs)
        sys.stdout.flush()
    except UnknownCommandError as error:
        # Its own message would import every command.
        warn(f"unknown command {(error.unused_tokens or [''])[0]!r}; choose from {', '.join(_COMMANDS)}")
        return 2
    except CycloptsError as error:
        warn(" ".join(str(error).split()))
        return 2
    except BrokenPipeError:
        discard_output()
        return 141
    except KeyboardInterrupt:
        warn("interrupted")
        return 130
    except ModuleNotFoundError as error:
        if error.name not in _TRAINING_MODULES:
            raise
        # This Python's pip finds rxlearn installed, wherever it came from, and adds only the extra.
        install = shlex.join([sys.executable, "-m", "pip", "install", "rxlearn[train]"])
        warn(f"this command needs {error.name}; install it with: {install}")
        return 1
    except FAILURES as error:
        warn(describe(error))
        return 1
    return status if isinstance(status, int) else 0
