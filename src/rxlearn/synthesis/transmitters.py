"""A transmitter for every modulation, behind one interface."""

from collections.abc import Callable
from typing import Protocol

from numpy.random import Generator

from rxlearn.dsp.arrays import Samples
from rxlearn.dsp.modulations import FAMILY_OF
from rxlearn.synthesis.analog import Am, Carrier, Fm, Ssb
from rxlearn.synthesis.ask import Ask
from rxlearn.synthesis.chirp import Chirp
from rxlearn.synthesis.fsk import Fsk
from rxlearn.synthesis.linear import Linear
from rxlearn.synthesis.oddities import Oddity
from rxlearn.synthesis.ofdm import Ofdm


class Transmitter(Protocol):
    @property
    def symbol_rate(self) -> float | None:
        """Shortest elements a sample, or None for a signal that is not keyed."""

    def transmit(self, count: int, rng: Generator) -> Samples:
        """One burst (count,) centred on zero frequency, at no particular level."""


_BY_FAMILY: dict[str, Callable[[str, float, int, Generator], Transmitter]] = {
    "ask": Ask.draw,
    "fsk": Fsk.draw,
    "psk": Linear.draw,
    "qam": Linear.draw,
    "ofdm": Ofdm.draw,
    "chirp": Chirp.draw,
    "am": Am.draw,
    "ssb": Ssb.draw,
    "fm": Fm.draw,
    "carrier": Carrier.draw,
    "unknown": Oddity.draw,
}


def draw_transmitter(modulation: str, bandwidth: float, count: int, rng: Generator) -> Transmitter:
    """A random design whose main lobe is about `bandwidth` cycles a sample, fit for bursts of `count`."""
    return _BY_FAMILY[FAMILY_OF[modulation]](modulation, bandwidth, count, rng)
