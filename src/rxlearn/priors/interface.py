"""What every prior does: take the interferer out of a block in which some of the wanted signal is left.

A prior knows nothing of the wanted signal but the spectrum and level of that leftover, so one prior serves
every wanted signal, and needs no synchronisation with it.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from rxlearn.dsp.arrays import Integers, Reals, Samples
from rxlearn.dsp.bands import Band
from rxlearn.frontend.atoms import Atoms
from rxlearn.frontend.link import Cleaned


class Tracker(Protocol):
    """A prior at work on one block. It may remember what it found in earlier calls."""

    def clean(self, spectrum: Samples, level: Reals) -> Cleaned:
        """Suppress the interferer in the band's `spectrum`, given the leftover's `level` in each frame."""
        ...


@dataclass(frozen=True)
class Windows:
    """Short stretches of `band`, which is given within the prior's own.

    Attributes:
        starts: (windows,)
        samples: (windows, size), less all present estimates.
        doubt: (windows,): the power of the error in the wanted signal's estimate.
        blur: (windows,): the density of what the wanted symbols' waveforms may have wrong.
    """

    band: Band
    starts: Integers
    samples: Samples
    doubt: Reals
    blur: Reals


class WindowTracker(ABC):
    """A tracker that, after `clean`, can give the joint likelihood of the symbols in a window."""

    exact_below_db: ClassVar[float] = np.inf
    """The SINR above which `likelihood` holds only near the present estimate."""

    @abstractmethod
    def clean(self, spectrum: Samples, level: Reals) -> Cleaned:
        """As for `Tracker`."""

    def window_band(self, wanted: Band, span: float) -> Band | None:
        """The part of its band that windows of `span` samples must hold, or None if they are of no use."""
        return Band()

    def unexplained(self, spectrum: Samples) -> Samples:
        """`spectrum` less its own estimate of the interferer's symbols."""
        return spectrum

    def corrections(self, windows: Windows, atoms: Atoms) -> Samples | None:
        """What to add to the wanted symbols' estimates (windows, m) before `likelihood` is asked."""
        return None

    def atoms(self, windows: Windows) -> Atoms | None:
        """The interferer's symbols, to be decided along with the wanted ones."""
        return None

    @abstractmethod
    def likelihood(self, windows: Windows, waveforms: Samples) -> tuple[Reals, Reals]:
        """J (windows, 2m, 2m) and g (windows, 2m) in log p = g'x - x'Jx / 2.

        x holds the real and the imaginary part of the error in each of m `waveforms`' amplitudes.
        """


def white_likelihood(samples: Samples, waveforms: Samples, noise: Reals) -> tuple[Reals, Reals]:
    """`WindowTracker.likelihood` in white noise of density `noise` (windows,)."""
    scale = np.sqrt(2 / noise, dtype=np.float32)[:, None]
    rows = np.empty((len(samples), 2 * waveforms.shape[1] + 1, samples.shape[1]), np.complex64)
    np.multiply(waveforms, scale[..., None], out=rows[:, :-1:2], casting="same_kind")
    np.multiply(rows[:, :-1:2], 1j, out=rows[:, 1::2])
    rows[:, -1] = samples * scale
    return products_of(rows.view(np.float32))


def products_of(rows: Reals) -> tuple[Reals, Reals]:
    """J and g from whitened `rows` (windows, 2m + 1, n): one for each part of x, then what was observed."""
    products = rows @ rows.transpose(0, 2, 1)
    return products[:, :-1, :-1], products[:, :-1, -1]


class Prior(Protocol):
    """A model of the interferer within `band`. It is stored as its dataclass fields."""

    kind: ClassVar[str]

    @property
    def band(self) -> Band: ...

    @property
    def shortest(self) -> int:
        """The fewest samples of the band that it can work on."""
        ...

    def track(self, shape: Reals, valid: int) -> Tracker:
        """Start on a block of which the first `valid` samples are real and the rest are zero.

        The leftover's density in frame t and bin k will be level[t] x `shape`[k].
        """
        ...
