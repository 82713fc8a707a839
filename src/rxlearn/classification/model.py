"""A trained classifier, run without torch."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import special

from rxlearn.classification import features
from rxlearn.dsp.arrays import Reals
from rxlearn.dsp.modulations import MODULATIONS
from rxlearn.errors import RxlearnError
from rxlearn.runtime import Network

TASK, ARCHITECTURE = "classification", "multiview"
NOISE = "noise"
CLASSES = (*MODULATIONS, NOISE)
SHIPPED = Path(__file__).with_name("shipped")
_IDLE = [CLASSES.index("carrier"), CLASSES.index(NOISE)]


class Classifier:
    """The model in `folder`."""

    def __init__(self, folder: str | Path) -> None:
        self._network = Network(folder)
        card = self._network.card
        if (card.task, card.architecture, card.classes) != (TASK, ARCHITECTURE, CLASSES):
            raise RxlearnError(f"{folder}: not a model that names signals in captures; leave out --model")
        if card.preprocessing.get("features") != features.VERSION:
            raise RxlearnError(
                f"{folder}: trained on features that this rxlearn does not make; upgrade rxlearn"
            )
        self._temperature = float(card.calibration.get("temperature", 1))

    def logits(self, look: features.Features) -> Reals:
        """Calibrated logits of CLASSES for one look."""
        inputs = {name: values[None].astype(np.float32) for name, values in look.items()}
        return np.asarray(self._network.run(inputs)[0][0].astype(float) / self._temperature)


def pooled(logits: Sequence[Reals]) -> dict[str, float]:
    """Probabilities of CLASSES from one or more looks at one signal."""
    # A voice channel that idles in one look and speaks in another is not a bare carrier.
    busy = [each for each in logits if special.softmax(each)[_IDLE].sum() < 0.1]
    return dict(zip(CLASSES, special.softmax(np.mean(busy or logits, axis=0)).tolist(), strict=True))


@functools.cache
def shipped() -> Classifier:
    """The model that comes with the package."""
    return Classifier(SHIPPED)
