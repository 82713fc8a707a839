"""Making a classifier's confidence mean what it says, and measuring whether it does."""

import numpy as np
from numpy.typing import ArrayLike

from rxlearn.errors import RxlearnError

TEMPERATURE_RANGE = (0.05, 20.0)


def fit_temperature(logits: ArrayLike, labels: ArrayLike) -> float:
    """The T in `TEMPERATURE_RANGE` for which softmax(logits / T) makes the labels most likely.

    `logits` is (examples, classes) and `labels` is (examples,) class indices, held out from training.
    With no wrong answer among them the likelihood has no peak, and the range's low end comes back.
    """
    from scipy.optimize import brentq

    scores, truth = np.asarray(logits, dtype=np.float64), np.asarray(labels)
    if scores.ndim != 2 or scores.size == 0 or truth.shape != scores.shape[:1]:
        raise RxlearnError(
            f"calibration needs logits (examples, classes) and labels (examples,), "
            f"not {scores.shape} and {truth.shape}"
        )
    if not np.isfinite(scores).all():
        raise RxlearnError("calibration needs finite logits")
    if truth.dtype.kind not in "iu" or truth.min() < 0 or truth.max() >= scores.shape[1]:
        raise RxlearnError(f"calibration needs whole-number labels from 0 to {scores.shape[1] - 1}")
    scores = scores - scores.max(axis=1, keepdims=True)
    labelled = scores[np.arange(len(truth)), truth]

    def overconfidence(temperature: float) -> float:
        # The log loss's slope in 1/T. The loss is convex there, so this crosses zero at most once.
        weights = np.exp(scores / temperature)
        return float(np.mean((weights * scores).sum(axis=1) / weights.sum(axis=1) - labelled))

    low, high = TEMPERATURE_RANGE
    if overconfidence(low) <= 0:
        return low
    if overconfidence(high) >= 0:
        return high
    return float(brentq(overconfidence, low, high))


def expected_calibration_error(confidence: ArrayLike, correct: ArrayLike, bins: int = 15) -> float:
    """The gap between confidence and accuracy in equal-width bins, averaged over examples; 0 is perfect.

    `confidence` is (examples,) probabilities that each answer is right, and `correct` says whether it was.
    """
    claimed, right = np.asarray(confidence, dtype=np.float64), np.asarray(correct, dtype=bool)
    if claimed.ndim != 1 or claimed.size == 0 or right.shape != claimed.shape:
        raise RxlearnError(
            f"calibration needs one confidence and one outcome an example, "
            f"not shapes {claimed.shape} and {right.shape}"
        )
    # A float32 sum of probabilities may round to just over 1.
    if not ((claimed >= 0) & (claimed <= 1 + 1e-5)).all():
        raise RxlearnError("calibration needs confidences from 0 to 1")
    index = np.minimum((claimed * bins).astype(np.intp), bins - 1)
    return float(np.abs(np.bincount(index, weights=claimed - right)).sum() / claimed.size)
