"""A capture of any length as overlapping blocks, joined so that no symbol is lost, doubled or turned."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rxlearn.captures import Capture
from rxlearn.dsp.arrays import Mask, Reals, Samples
from rxlearn.dsp.bands import averaged
from rxlearn.dsp.decisions import moments, normalised
from rxlearn.dsp.spectra import power
from rxlearn.parallel import ordered_map
from rxlearn.separation.ambiguity import turned, turns
from rxlearn.separation.previews import preview
from rxlearn.separation.results import Preview
from rxlearn.separation.separator import Reception, Separator
from rxlearn.separation.wanted import WantedSignal, waveform

_SYMBOLS = 3072
_FEWEST_SYMBOLS = 512
_SAMPLES = (2**14, 2**20)
_MARGIN_SYMBOLS = 64
_FADED = 0.2  # of the block's strong symbols' energy
_GUESSING = 0.1  # the share of wrong decisions


@dataclass(frozen=True)
class Lock:
    """What was measured in a block: see `Demodulation`."""

    sinr_db: float
    carrier: float
    sps: float
    route: tuple[str, ...]


@dataclass(frozen=True)
class Piece:
    """A stretch of a capture that is locked throughout, or not at all.

    Attributes:
        start: Its first sample.
        cleaned: Its samples, with only the wanted signal left.
        logs: (points, symbols, carriers) of the symbols in it; all zero without a lock.
        preview: Of the block in which it lies, if asked for.
    """

    start: int
    cleaned: Samples
    logs: Reals
    lock: Lock | None
    preview: Preview | None


@dataclass(frozen=True)
class _Heard:
    """A block with its margins. `times` count from the capture's start; the signal is on where `present`."""

    whole: Piece
    times: Reals
    present: Mask


def pieces(
    capture: Capture, signal: WantedSignal, separator: Separator, aligned: bool, with_previews: bool
) -> Iterator[Piece]:
    """The capture's pieces in order. While the lock holds, they all have the same turn of phase."""
    period = signal.period
    size = max(np.clip(_SYMBOLS * period / signal.carriers, *_SAMPLES), _FEWEST_SYMBOLS * period)
    edges = np.linspace(0, len(capture), max(round(len(capture) / size), 1) + 1).astype(int).tolist()
    spans, margin = list(itertools.pairwise(edges)), math.ceil(max(_MARGIN_SYMBOLS * period, size / 48))

    def hear(span: tuple[int, int]) -> _Heard:
        first = max(span[0] - margin, 0)
        samples = capture.read(first, span[1] + margin - first)
        return _heard(
            samples,
            first,
            separator.receive(samples, signal, first if aligned else None),
            aligned,
            with_previews,
        )

    last_time, overlap = -period / 2, None
    for (start, stop), block in zip(spans, ordered_map(hear, spans, fork=True), strict=True):
        whole, times, logs = block.whole, block.times, block.whole.logs
        if whole.lock is None:
            times = np.arange(last_time + period, stop, period)
            logs = np.zeros((len(signal.points), len(times), signal.carriers), np.float32)
            present, overlap = np.zeros(len(times), bool), None
        else:
            if overlap is not None and not aligned:
                logs = turned(logs, signal.points, _best_turn(signal, times, logs, *overlap))
            overlap = times[-2 * _MARGIN_SYMBOLS :], logs[:, -2 * _MARGIN_SYMBOLS :]
            own = (times > (last_time + period / 2 if start else -np.inf)) & (times < stop)
            times, logs, present = times[own], logs[:, own], block.present[own]
        last_time = times[-1]
        changes = np.flatnonzero(np.diff(present)) + 1
        cuts = [start, *np.clip(times[changes] - period / 2, start, stop).astype(int).tolist(), stop]
        parts = zip(
            itertools.pairwise(cuts), np.split(logs, changes, axis=1), present[[0, *changes]], strict=True
        )
        for (low, high), part, on in parts:
            cleaned = whole.cleaned[low - whole.start : high - whole.start] / np.float32(capture.gain)
            yield Piece(low, cleaned, part * on, whole.lock if on else None, whole.preview)


def _heard(
    samples: Samples, first: int, reception: Reception | None, aligned: bool, with_preview: bool
) -> _Heard:
    cleaned, lock, present = np.zeros_like(samples), None, np.zeros(0, bool)
    times: Reals = np.zeros(0)
    logs = times
    if reception is not None:
        link = reception.link
        times, logs = first + link.times, reception.logs
        present = np.ones(len(times), bool) if aligned else _present(reception)
        cleaned = waveform(link, reception.sent() * present[:, None])
        lock = Lock(reception.sinr_db, link.carrier, link.period, reception.route)
    plots = preview(samples, cleaned, reception, present) if with_preview else None
    return _Heard(Piece(first, cleaned, logs, lock, plots), times, present)


def _present(reception: Reception) -> Mask:
    """False where the signal has gone from part of a block: its gain has sunk, and symbols are guesses."""
    energy = power(reception.link.gains[:, 0])
    wrong = 1 - normalised(reception.logs).max(axis=0).mean(axis=1)
    gone = (energy < _FADED * np.quantile(energy, 0.97)) & (averaged(wrong, 32) > _GUESSING)
    # By majority, so that noise does not cut a gap into crumbs.
    return averaged(np.pad(gone, 48, "edge").astype(np.float32), 48)[48:-48] < 0.52


def _best_turn(signal: WantedSignal, times: Reals, logs: Reals, old_times: Reals, old_logs: Reals) -> int:
    """The turn that makes the symbols that two blocks share agree."""
    places = np.minimum(np.searchsorted(times, old_times - signal.period / 2), len(times) - 1)
    shared = np.abs(times[places] - old_times) < signal.period / 2
    both = logs[:, places[shared]], old_logs[:, shared]
    new, old = (moments(normalised(each), signal.points).mean for each in both)
    return int(np.argmax((np.vdot(old, new) * turns(signal.points)).real))
