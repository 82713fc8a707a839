"""A link: the linear map between one transmitter's symbols and a block of samples.

A receiver alternates between a link and whatever else is in the block. The other side hands over what it
could not explain, as `Cleaned`; the link turns that into soft symbols, and those back into a spectrum.
Symbols have shape (count, carriers) and unit power.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from rxlearn.dsp.arrays import Reals, Samples
from rxlearn.dsp.bands import Band, averaged, from_cells, samples_of, spectrum_of, to_cells
from rxlearn.dsp.decisions import Belief

UNIT_GAIN = np.ones((1, 1), np.float32)
LOCK_NATS = 16.0  # of evidence for a timing and a carrier; noise stays far below it


@dataclass(frozen=True)
class Layout:
    """A circular block of `length` samples, `valid` of them real, cut into cells by frames of `frame`."""

    length: int
    valid: int
    frame: int

    @property
    def frame_times(self) -> Reals:
        return np.arange(0.0, self.length, self.frame // 2)


@dataclass(frozen=True)
class Cleaned:
    """What is left of a signal, with all else suppressed: `score` is `gain` x (leftover + noise).

    With Gaussian interference of covariance B and a leftover of covariance S, the score of samples r is
    inv(B + S) r, the gain is the spectrum of inv(B + S), and the noise's density is that of B.

    Attributes:
        score: The spectrum (n,) of some band.
        gain: (frames, bins) on that band's cells. An axis of length 1 stands for all.
        noise: The density of the noise, likewise. Steady noise may be given for every bin: (1, n).
    """

    score: Samples
    gain: Reals
    noise: Reals

    @property
    def is_steady(self) -> bool:
        """Whether it can be filtered exactly, without cells."""
        return self.noise.shape == (1, len(self.score))


@dataclass(frozen=True)
class View:
    """A leftover after the Wiener and matched filters, neither of which needs the timing.

    `gain` and `variance` (frames, carriers) say what a symbol of unit energy read from `spectrum` will have.
    `cleaned` and `level` are what it was made from.
    """

    spectrum: Samples
    gain: Reals
    variance: Reals
    cleaned: Cleaned
    level: Reals


def joint_evidence(timing: float, carrier: float) -> float:
    """Of a lock. Neither part may carry it alone: a tone has a carrier, and many signals have a clock."""
    return min(timing + carrier, 3 * timing, 4 * carrier)


class Link(ABC):
    """Before `acquire` or `place` has given it `times` and `gains`, a link can only `look`.

    Attributes:
        band: Holds the signal. Spectra are the band's bins of the block's spectrum.
        times: The middle of each symbol, in samples of the block.
        gains: (count, carriers): each symbol's complex amplitude on a waveform of unit energy.
        other_carrier: A weaker line that `acquire` saw, in cycles a sample.
        alias: Where the carrier may really be, if the signal did not seem to lie in the middle of the band.
    """

    layout: Layout
    band: Band
    points: Samples
    times: Reals
    gains: Samples
    other_carrier: float | None = None
    alias: float | None = None

    @abstractmethod
    def density(self, frequencies: Reals) -> Reals:
        """The signal's density at `frequencies` when its symbols have unit energy."""

    @abstractmethod
    def look(self, cleaned: Cleaned, level: Reals) -> View:
        """Filter a leftover of density `level` (frames,) x `density`, given on this link's band."""

    @abstractmethod
    def place(self, start: int) -> None:
        """Take the aligned convention, for a block that begins at sample `start` of its capture."""

    @abstractmethod
    def acquire(self, view: View) -> float:
        """Find `times` and `gains` in a view of the whole signal. Returns the evidence for them, in nats."""

    @property
    @abstractmethod
    def carrier(self) -> float:
        """Where the carrier was last found, in cycles a sample."""

    @abstractmethod
    def refine(self, view: View, seen: Belief, decided: Belief) -> None:
        """Move `times` and `gains` toward what the decisions say."""

    @abstractmethod
    def read(self, spectrum: Samples) -> Samples:
        """The correlation of `spectrum` with each symbol's waveform."""

    @abstractmethod
    def modulate(self, symbols: Samples) -> Samples:
        """The spectrum of these symbols, with their gains."""

    @property
    def period(self) -> float:
        """The samples from one symbol to the next, as last found."""
        return float(self.times[-1] - self.times[0]) / (len(self.times) - 1)

    def matched(self, spectrum: Samples) -> Samples:
        """The symbols in the band's `spectrum` by the matched filter alone."""
        return self.read(spectrum) / self.gains

    def observe(self, view: View, cancelled: Samples | float) -> Belief:
        """Each symbol as seen with the others `cancelled`; its own estimate plays no part."""
        amplitudes = self.read(view.spectrum) / self._at_symbols(view.gain)
        energy = np.square(np.abs(self.gains))
        return Belief(
            np.asarray(cancelled + amplitudes / self.gains), self._at_symbols(view.variance) / energy
        )

    def level(self, variance: Reals) -> Reals:
        """The energy (frames,) that errors of this `variance` leave in a symbol."""
        energy = variance * np.square(np.abs(self.gains))
        # Carriers that are known already say nothing about the level on those that are not.
        weights = energy.mean(axis=0) + np.float32(1e-30)
        reach = int(self.layout.frame / 4 / self.period)
        mean = averaged(energy @ (weights / weights.sum()), reach)
        return np.asarray(np.interp(self.layout.frame_times, self.times, mean), np.float32)

    def _at_symbols(self, values: Reals) -> Reals:
        if len(values) == 1:
            return np.broadcast_to(values, (len(self.times), values.shape[1]))
        places = np.clip(self.times / (self.layout.frame // 2), 0, len(values) - 1.001)
        below = places.astype(int)
        share = (places - below).astype(np.float32)[:, None]
        return np.asarray(values[below] * (1 - share) + values[below + 1] * share)

    def _weighted(self, spectrum: Samples, weights: Reals) -> Samples:
        if weights.shape == (1, len(spectrum)):
            return np.asarray(spectrum * weights[0])
        cells = to_cells(samples_of(spectrum), self.layout.frame // self.band.decimation)
        return spectrum_of(from_cells(cells * weights))
