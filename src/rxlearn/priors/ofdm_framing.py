"""Where the symbols of an OFDM interferer lie, found from their cyclic prefixes."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rxlearn.dsp.arrays import Integers, Reals, Samples
from rxlearn.dsp.bands import samples_of, signed_bins, spectrum_of
from rxlearn.dsp.spectra import power
from rxlearn.dsp.tuning import phasor

_LONGEST_SEGMENT = 64  # symbols; the clock and the channel are taken as steady for this long
_JUMP_COST = 1.2  # in symbols' worth of perfect prefix
_MOST_CARRIERS_MOVED = 2


@dataclass(frozen=True)
class Framing:
    """Symbols of `size` samples after a `prefix`, in segments that each have one timing and one channel.

    Attributes:
        starts: (symbols,): the sample at which each prefix begins.
        late: (symbols,): the fraction of a sample by which it begins later.
        segments: The number of the first symbol of each segment.
        turns: (symbols,): the carrier offset, in carriers.
    """

    size: int
    prefix: int
    starts: Integers
    late: Reals
    segments: Integers
    turns: Reals

    @classmethod
    def find(cls, samples: Samples, size: int, period: float, levels: Reals, cover: Reals) -> Self:
        """Frame `samples` whose carriers have these `levels`; `cover` marks those under another signal."""
        prefix, width = round(period - size), round(period)
        copies = _sums(samples[size:] * samples[:-size].conj(), prefix)
        energy = _sums(power(samples), prefix)
        likeness = copies / ((energy[size:] + energy[:-size]) / 2 + 1e-30)
        rows = np.arange(max(int((len(likeness) - width) / period), 0) + 1) * period
        places = np.minimum(np.rint(rows).astype(int)[:, None] + np.arange(width), len(likeness) - 1)
        mean = likeness.mean()
        offsets = _best_path((likeness[places] * (mean.conj() / (abs(mean) + 1e-30))).real.astype(np.float32))
        starts = places[np.arange(len(rows)), offsets]
        segments = _segments(offsets)
        lengths = np.diff(segments, append=len(rows))
        # A short packet's own prefixes are too few to go by alone.
        turns = np.angle(np.add.reduceat(likeness[starts], segments) + likeness[starts].mean()) / (2 * np.pi)
        framing = cls(size, prefix, starts, rows - np.rint(rows), segments, turns.repeat(lengths))
        moved = _carriers_moved(power(framing.carriers(samples)).mean(axis=0), levels, cover)
        return replace(framing, turns=framing.turns + moved) if moved else framing

    @cached_property
    def _ramps(self) -> Samples:
        return phasor(
            np.outer(self.late * (-np.pi / self.size), signed_bins(2 * self.size)).astype(np.float32)
        )

    @cached_property
    def _turning(self) -> Samples:
        """The carrier offset's rotation, from `_lead` samples before each start."""
        return phasor(
            np.outer(self.turns * (2 * np.pi / self.size), np.arange(2 * self.size)).astype(np.float32)
        )

    def tones(self, symbols: Integers, carriers: Integers, times: Reals) -> Samples:
        """(..., carriers): each unit carrier of `symbols` (...) at `times` (...), before the channel."""
        since = times - self.starts[symbols]
        angles = (since - self.late[symbols] - self.prefix)[..., None] * carriers
        angles += (self.turns[symbols] * (since + self._lead))[..., None]
        return np.asarray(phasor(angles * (2 * np.pi / self.size)) / np.float32(self.size**0.5))

    @property
    def middles(self) -> Reals:
        return np.asarray(self.starts + (self.size + self.prefix) / 2)

    @property
    def _lead(self) -> int:
        return (self.size - self.prefix) // 2

    def carriers(self, samples: Samples) -> Samples:
        """(symbols, size), in FFT order. The window begins in the prefix, clear of echoes."""
        skip = (5 * self.prefix) // 8
        windows = sliding_window_view(samples, self.size)[
            np.minimum(self.starts + skip, len(samples) - self.size)
        ]
        windows *= self._turning[:, self._lead + skip :][:, : self.size].conj()
        return np.asarray(
            spectrum_of(np.roll(windows, skip - self.prefix, axis=1)) * self._ramps[:, ::2].conj()
        )

    def waveform(self, sent: Samples, channels: Samples, count: int) -> Samples:
        """`count` samples of the symbols `sent` through their `channels` (symbols, 2 size).

        The channel acts on whole symbols with their edges, whose spill lands on a narrow signal too.
        """
        size, lead = self.size, self._lead
        bodies, padded = samples_of(sent), np.zeros((len(sent), 2 * size), np.complex64)
        padded[:, lead : lead + self.prefix] = bodies[:, size - self.prefix :]
        padded[:, lead + self.prefix :][:, :size] = bodies
        pieces = samples_of(spectrum_of(padded) * channels * self._ramps) * self._turning
        total = np.zeros(count + 3 * size, np.complex64)
        np.add.at(total, (self.starts[:, None] + np.arange(2 * size)).ravel(), pieces.ravel())
        return total[lead : lead + count]


def _sums(values: Samples | Reals, width: int) -> Samples:
    running = np.cumsum(np.pad(values, (1, 0)), dtype=np.result_type(values, np.float64))
    return np.asarray(running[width:] - running[:-width])


def _best_path(fits: Reals) -> Integers:
    """One column for each row of `fits`: the path that gathers most, paying for each jump (Viterbi)."""
    count, width = fits.shape
    groups = np.add.reduceat(fits, np.arange(0, max(count - 15, 1), 16)).argmax(axis=1)
    steady = int(fits.sum(axis=0).argmax())
    if np.all(np.abs((groups - steady + width // 2) % width - width // 2) <= 1):
        return np.full(count, steady)
    totals, previous = np.empty_like(fits), np.zeros(width, np.float32)
    for total, fit in zip(totals, fits, strict=True):
        np.maximum(previous, previous.max() - np.float32(_JUMP_COST), out=total)
        total += fit
        previous = total
    leaders, tops = totals.argmax(axis=1).tolist(), (totals.max(axis=1) - _JUMP_COST).tolist()
    path, column = np.empty(count, int), leaders[-1]
    for row in range(count - 1, -1, -1):
        path[row] = column = leaders[row] if totals[row, column] < tops[row] else column
    return path


def _segments(offsets: Integers) -> Integers:
    """A new one begins at each jump, and long ones are cut evenly."""
    edges = [0, *(np.flatnonzero(np.diff(offsets)) + 1).tolist(), len(offsets)]
    parts = [
        np.linspace(start, stop, -((start - stop) // _LONGEST_SEGMENT), endpoint=False)
        for start, stop in itertools.pairwise(edges)
    ]
    return np.concatenate(parts).astype(int)


def _carriers_moved(powers: Reals, levels: Reals, cover: Reals) -> int:
    """The prefix shows an offset only within one carrier. The pattern of pilots and nulls shows the rest."""
    clear = cover < 0.01 * cover.max() if cover.min() < 0.005 * cover.max() else np.ones(len(cover), bool)
    seen, known = np.log(powers / (powers.mean() + 1e-30) + 0.02), np.log(levels / levels.mean() + 0.02)
    shifts = sorted(range(-_MOST_CARRIERS_MOVED, _MOST_CARRIERS_MOVED + 1), key=abs)
    return min(
        shifts, key=lambda shift: np.var((seen - np.roll(known, shift))[clear]) * (1.5 if shift else 1)
    )
