"""What the commands that classify have in common."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from rxlearn.captures import Capture
from rxlearn.classification.results import Classification
from rxlearn.cli.progress import progress_bar
from rxlearn.errors import RxlearnError

if TYPE_CHECKING:
    from rxlearn.classification.model import Classifier


def check_writable(output: Path) -> None:
    """Raise now, and not after long work, if `output` cannot be made."""
    folder = next(parent for parent in output.absolute().parents if os.path.lexists(parent))
    if not folder.is_dir():
        raise RxlearnError(f"{output}: {folder.name} is not a folder; name another output")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise RxlearnError(f"{output}: no permission to write in {folder}; name another output")


def load_model(folder: Path | None) -> "Classifier":
    # Deferred, as below, so that help and plain extraction do not wait for SciPy and ONNX Runtime.
    from rxlearn.classification.model import Classifier, shipped

    return Classifier(folder) if folder else shipped()


def classify_with_progress(
    capture: Capture, model: "Classifier", with_previews: bool = False
) -> Classification:
    from rxlearn.classification.pipeline import classify

    with progress_bar() as update:
        return classify(
            capture,
            model=model,
            with_previews=with_previews,
            progress=lambda done: update(capture.name, done),
        )
