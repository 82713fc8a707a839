"""Linear sweeps: LoRa-style chirp keying, FMCW and pulsed radar."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator

from rxlearn.dsp.arrays import Samples
from rxlearn.dsp.tuning import phasor
from rxlearn.synthesis.draws import chance, log_uniform, pick

Sweep = Literal["keyed", "sawtooth", "triangle", "pulsed"]


@dataclass(frozen=True)
class Chirp:
    """Sweeps over `span` cycles a sample (negative sweeps down), `symbol_rate` of them a sample."""

    span: float
    symbol_rate: float
    sweep: Sweep = "keyed"
    duty: float = 1.0

    @staticmethod
    def draw(modulation: str, bandwidth: float, count: int, rng: Generator) -> "Chirp":
        sweeps: dict[Sweep, float] = {"keyed": 6, "sawtooth": 2, "triangle": 1, "pulsed": 1.5}
        sweep = pick(rng, sweeps)
        chips = log_uniform(rng, 32, min(4096, max(32, bandwidth * count / (5 if sweep == "keyed" else 1.5))))
        if sweep == "sawtooth" and bandwidth > 0.2 and chance(rng, 0.6):  # a sounder: one slow sweep, or few
            chips = bandwidth * count / rng.uniform(1, 3)
        duty = rng.uniform(0.15, 0.8) if sweep == "pulsed" else 1.0
        return Chirp(min(bandwidth, 1) * pick(rng, {1: 2, -1: 1}), bandwidth / chips * duty, sweep, duty)

    def transmit(self, count: int, rng: Generator) -> Samples:
        time = np.arange(count) * self.symbol_rate
        symbol = time.astype(int)
        position = (time - symbol) / self.duty
        sweeps = int(symbol[-1]) + 1
        shifts, directions = np.zeros(sweeps), np.ones(sweeps)
        if self.sweep == "keyed":
            preamble = int(rng.integers(6, 13))
            shifts[preamble + 2 :] = rng.random(len(shifts[preamble + 2 :]))
            directions[preamble : preamble + 2] = -1
        elif self.sweep == "triangle":
            directions[1::2] = -1
        frequency = self.span * directions[symbol] * ((position + shifts[symbol]) % 1 - 0.5)
        return np.asarray(phasor(2 * np.pi * np.cumsum(frequency)) * (position < 1))
