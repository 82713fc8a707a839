"""Labelled recordings as examples for a model of whole signals."""

import functools
import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rxlearn.captures import ReadOptions
from rxlearn.classification.findings import listen
from rxlearn.classification.model import NOISE, shipped
from rxlearn.datasets import Dataset, Split, identity
from rxlearn.datasets.labelled import Mark, is_recordings, read_labels
from rxlearn.datasets.splits import split_rows
from rxlearn.dsp.arrays import Samples
from rxlearn.dsp.modulations import canonical
from rxlearn.dsp.runs import likeness, overlap
from rxlearn.errors import RxlearnError
from rxlearn.frontend.finder import SHORTEST_STRETCH, Region, regions_in

_LONGEST, _MOST_FROM_A_MARK = 1 << 21, 32
_CANDIDATES = 6
_IDLE = (NOISE, "carrier")


@dataclass(frozen=True)
class Heard:
    """Some samples, and where in them the labelled signal is."""

    samples: Samples
    is_real: bool
    mark: Mark


class Stretches:
    """Every mark of some recordings, long ones in pieces. Each recording is a stream."""

    def __init__(self, data: str | os.PathLike[str] | Dataset, options: ReadOptions) -> None:
        path = data.path if isinstance(data, Dataset) else Path(data)
        if isinstance(data, Dataset) or not is_recordings(path):
            cause = "the shipped model and its offspring hear whole signals, not windows"
            raise RxlearnError(
                f"{path}: {cause if path.exists() else 'no such folder'}; give labelled recordings"
            )
        self.path, (self._recordings, self.notes) = path, read_labels(path, options)
        # Rows come in order, and metadata of many annotations is slow to read.
        self._opened = functools.lru_cache(4)(lambda number: self._recordings[number].open())
        self._marks: list[tuple[int, Mark]] = []
        self.digests: list[str] = []
        for number, recording in enumerate(self._recordings):
            capture = recording.open()
            for mark in sorted(recording.marks, key=lambda mark: mark.start):
                edges = np.linspace(
                    mark.start, mark.start + mark.count, -(-mark.count // _LONGEST) + 1
                ).astype(int)
                for k in identity.spread(np.arange(len(edges) - 1), _MOST_FROM_A_MARK):
                    piece = replace(mark, start=int(edges[k]), count=int(edges[k + 1] - edges[k]))
                    self._marks.append((number, piece))
                    self.digests += identity.digests(capture.read(piece.start + piece.count // 2, 128)[None])
        names, self.labels = np.unique([mark.label for _, mark in self._marks], return_inverse=True)
        self.classes = tuple(names.tolist())
        self.streams = np.array([number for number, _ in self._marks])
        self.fingerprint = identity.combined(
            [self.labels.tobytes(), self.streams.tobytes(), *map(str.encode, self.digests)]
        )

    def split(self, test_share: float) -> Split:
        """There are too few to spare any for validation."""
        order = np.argsort(self.labels, kind="stable")
        return split_rows(self.labels, self.streams, order, True, test_share, validate=False)

    def hear(self, row: int) -> Heard:
        """A mark with some of its surroundings, against which the front end finds it."""
        number, mark = self._marks[row]
        capture = self._opened(number)
        margin = min(mark.count // 4 + 4096, _LONGEST // 8) * mark.exact
        first = max(mark.start - margin, 0)
        samples = capture.read(first, mark.start + mark.count + margin - first)
        return Heard(samples, capture.is_real, replace(mark, start=mark.start - first))


def regions_at(heard: Heard) -> list[Region]:
    """The regions that touch the mark, the likeliest to be what it means first."""
    if len(heard.samples) < SHORTEST_STRETCH:
        return []
    mark = heard.mark
    span, band = (mark.start, mark.start + mark.count), mark.band or (-1, 1)
    regions = regions_in(heard.samples.real if heard.is_real else heard.samples)

    def fit(region: Region) -> float:
        in_time = max(likeness(region.span, span), 0) if mark.exact else 1
        return in_time * (likeness((region.low, region.high), mark.band) if mark.band else region.power)

    touching = (r for r in regions if overlap(r.span, span) > 0 and overlap((r.low, r.high), band) > 0)
    return sorted(touching, key=fit, reverse=True)[:_CANDIDATES]


def locate_signal(heard: Heard) -> Region | None:
    """The region that a label means: not the noise or a spur beside it, unless that is its class."""
    regions = regions_at(heard)
    if canonical(heard.mark.label) in _IDLE:
        return regions[0] if regions else None
    clear = []
    for region in regions:
        looks, probabilities = listen(region, shipped())
        if sum(probabilities[name] for name in _IDLE) < 0.5:
            return region
        # A kind of signal that is new to the model may be mistaken for either.
        steady_tone = probabilities["carrier"] > 0.5 and region.on_samples > 0.9 * len(heard.samples)
        if not region.plateau and not steady_tone and (heard.mark.exact or looks[0].snr_db > 10):
            clear.append(region)
    return clear[0] if clear else None
