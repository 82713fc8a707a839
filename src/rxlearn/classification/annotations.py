"""A classification as SigMF annotations."""

import os
from pathlib import Path

from rxlearn.captures import Annotation, Capture, annotate
from rxlearn.classification.results import Classification, Signal
from rxlearn.errors import RxlearnError

_MEASURED = ("family", "confidence", "snr_db", "symbol_rate", "symbol_rate_hz")


def _annotation(signal: Signal) -> Annotation:
    half = signal.bandwidth / 2
    return Annotation(
        signal.start,
        signal.count,
        signal.center - half,
        signal.center + half,
        label=signal.modulation,
        comment=f"{signal.family} family, confidence {signal.confidence:.3f}, SNR {signal.snr_db:.0f} dB",
        extra={name: getattr(signal, name) for name in _MEASURED},
    )


def write_annotations(result: Classification, capture: Capture, output: str | os.PathLike[str]) -> Path:
    """Write SigMF metadata with a box for each signal of `result`, and return its path.

    `capture` is the open capture that was classified. The annotations that it or an existing `output`
    holds are kept, but for rxlearn's earlier ones.
    """
    if (result.file, result.samples) != (capture.name, len(capture)):
        raise RxlearnError(f"{capture.name}: it is not the stretch of {result.file} that was classified")
    return annotate(capture, map(_annotation, result.signals), output)
