"""A detector as a model folder: its dataclasses as JSON, and their arrays beside it."""

import dataclasses
import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rxlearn.detection import (
    binned,
    classifier,
    columns,
    inputs,
    kernels,
    known,
    layers,
    likeness,
    pictures,
    radio,
    scaling,
    stages,
    trees,
)
from rxlearn.detection.detector import Detector
from rxlearn.errors import RxlearnError
from rxlearn.store import ModelCard, read_arrays, read_card, write_model
from rxlearn.store.card import as_stored, damaged

TASK = "detection"
# The array that holds a digest of the card's `arguments`, any change to which could falsify a p-value.
_SEAL = "arguments_sha256"
# Only these can be made on loading. Their names and fields are the stored format.
_PARTS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(Detector, stages.Stage, stages.Held, likeness.Likeness, scaling.Scale),
        *(columns.Columns, inputs.Arrays, inputs.Recordings, radio.RadioFeatures, pictures.PictureFeatures),
        *(
            classifier.Classifier,
            layers.Layers,
            trees.ObliviousTrees,
            kernels.Witness,
            kernels.Kernel,
            known.Quadratic,
        ),
        *(binned.Cells, binned.Binned, binned.Untargeted),
    )
}


def write_detector(detector: Detector, folder: Path) -> Path:
    arrays: dict[str, NDArray[Any]] = {}

    def described(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := f"{len(arrays)}"] = np.ascontiguousarray(value)
            return {"array": name}
        if dataclasses.is_dataclass(value):
            fields = {each.name: described(getattr(value, each.name)) for each in dataclasses.fields(value)}
            return {"part": type(value).__name__, "fields": fields}
        if callable(value):
            raise RxlearnError(
                "a score of your own is code, and cannot be saved; fit it again where it is needed"
            )
        if isinstance(value, dict):
            return {"mapping": {key: described(each) for key, each in value.items()}}
        return [described(each) for each in value] if isinstance(value, tuple) else value

    card = ModelCard(TASK, detector.method, described(detector), ("background", "target"), seed=detector.seed)
    write_model(folder, card, arrays | {_SEAL: _digest(as_stored(card.arguments))})
    return folder


def _digest(arguments: dict[str, Any]) -> NDArray[np.uint8]:
    text = json.dumps(arguments, sort_keys=True)
    return np.frombuffer(hashlib.sha256(text.encode()).digest(), np.uint8)


def load_detector(folder: str | os.PathLike[str]) -> Detector:
    """The detector that `Detector.save` wrote."""
    if (card := read_card(Path(folder))).task != TASK:
        raise RxlearnError(f"{folder}: not a detector; give a folder that `rxlearn detect --save` wrote")
    arrays = read_arrays(Path(folder))
    if _SEAL in arrays and not np.array_equal(arrays[_SEAL], _digest(card.arguments)):
        raise damaged(Path(folder, "model.json"), "it has changed since it was saved")

    def built(value: Any) -> Any:
        if not isinstance(value, dict):
            return tuple(map(built, value)) if isinstance(value, list) else value
        if "array" in value:
            return arrays[value["array"]]
        if "mapping" in value:
            return {key: built(each) for key, each in value["mapping"].items()}
        return _PARTS[value["part"]](**{name: built(each) for name, each in value["fields"].items()})

    try:
        detector = built(card.arguments)
    except (KeyError, TypeError, AttributeError, RecursionError):
        detector = None
    if not isinstance(detector, Detector):
        raise damaged(Path(folder, "model.json"), "its parts do not make a detector")
    return detector
