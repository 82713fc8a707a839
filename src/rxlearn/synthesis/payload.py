"""The symbols that packets carry."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from rxlearn.dsp.arrays import Integers
from rxlearn.synthesis.draws import chance, log_uniform


@dataclass(frozen=True)
class Framing:
    """A packet's make-up. The default is random symbols throughout."""

    preamble_share: float = 0.0
    whitened: bool = True

    @staticmethod
    def draw(rng: Generator, unwhitened: float) -> "Framing":
        share = log_uniform(rng, 0.02, 0.45) if chance(rng, 0.5) else 0.0
        return Framing(share, not chance(rng, unwhitened))

    def symbols(self, order: int, count: int, rng: Generator) -> Integers:
        """`count` symbols below `order`. The preamble alternates the first and the last."""
        symbols = rng.integers(order, size=count)
        if not self.whitened and chance(rng, 0.25):  # one short message, over and over
            symbols = np.resize(symbols[: int(log_uniform(rng, 16, 400))], count)
        elif not self.whitened:
            _add_idle_fields(symbols, order, rng)
        preamble = min(int(count * self.preamble_share), 1500)
        symbols[:preamble] = np.arange(preamble) % 2 * (order - 1)
        return symbols


RANDOM = Framing()


def _add_idle_fields(symbols: Integers, order: int, rng: Generator) -> None:
    """Overwrite stretches with zeros, flags and repeated bytes, as plain protocols send."""
    field = max(log_uniform(rng, 8, 120), len(symbols) / 60)
    for _ in range(int(len(symbols) / field * rng.uniform(0.2, 0.9)) + 1):
        stretch = symbols[rng.integers(len(symbols)) :][: int(field * rng.uniform(0.3, 1.5))]
        pattern = rng.integers(order, size=8) if chance(rng, 0.6) else np.zeros(1, int)
        stretch[:] = np.resize(pattern, len(stretch))
