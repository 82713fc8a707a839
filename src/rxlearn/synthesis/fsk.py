"""Frequency-shift keying, MSK included."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator
from scipy import fft

from rxlearn.dsp import pulses
from rxlearn.dsp.arrays import Integers, Samples
from rxlearn.dsp.tuning import phasor
from rxlearn.synthesis.draws import chance, log_uniform, pick
from rxlearn.synthesis.payload import RANDOM, Framing

Shaping = Literal["none", "gaussian", "rrc"]
_OVERSAMPLING = 8
_ORDERS = {"2fsk": 2, "msk": 2, "4fsk": 4, "8fsk": 8}


@dataclass(frozen=True)
class Fsk:
    """Tones `index` symbol rates apart. `smoothing` is the Gaussian filter's BT or the RRC's roll-off."""

    order: int
    symbol_rate: float
    index: float
    shaping: Shaping = "none"
    smoothing: float = 0.5
    framing: Framing = RANDOM
    manchester: bool = False
    continuous_phase: bool = True

    @staticmethod
    def draw(modulation: str, bandwidth: float, count: int, rng: Generator) -> "Fsk":
        order = _ORDERS[modulation]
        if modulation == "msk":
            index = rng.normal(0.5, 0.004)
        elif order == 2:
            ranges = {(0.25, 0.44): 0.1, (0.58, 2.0): 0.45, (1.0, 1.0): 0.1, (2.0, 30.0): 0.35}
            index = log_uniform(rng, *pick(rng, ranges))
        else:
            index = log_uniform(rng, *pick(rng, {(0.22, 0.4): 0.8 / order**0.7, (1, 1): 0.3, (0.4, 4): 0.3}))
        # A burst must hold enough symbols to be keying at all.
        index = min(index, max(1.0, bandwidth * count / 40 / (order - 1)))
        narrow = order > 2 and index < 0.4
        shapes: dict[Shaping, float] = {"none": 0.4, "gaussian": 0.55, "rrc": 2.0 if narrow else 0.05}
        shaping = pick(rng, shapes)
        smoothing = rng.uniform(0.2, 0.5) if shaping == "rrc" else log_uniform(rng, 0.27, 0.55)
        if shaping == "gaussian" and modulation != "msk" and chance(rng, 0.5):
            smoothing = log_uniform(rng, 0.5, 2)
        return Fsk(
            order,
            bandwidth / (index * (order - 1) + (0.7 if modulation == "msk" else 1)),
            index,
            shaping,
            smoothing,
            Framing.draw(rng, 0.5 if modulation == "2fsk" else 0.2),
            manchester=modulation == "2fsk" and chance(rng, 0.2),
            continuous_phase=index < 1.5 or shaping != "none" or chance(rng, 0.8),
        )

    def transmit(self, count: int, rng: Generator) -> Samples:
        symbols = self.framing.symbols(self.order, fft.next_fast_len(int(count * self.symbol_rate) + 4), rng)
        if self.manchester:
            symbols = np.stack([symbols, 1 - symbols], axis=1).ravel()[: len(symbols)]
        return self.shape(symbols, count)

    def shape(self, symbols: Integers, count: int) -> Samples:
        """`count` samples of the given tone numbers; symbol k starts at sample k / symbol_rate."""
        tones = (symbols - (self.order - 1) / 2) * self.index * self.symbol_rate
        step = 1 / (_OVERSAMPLING * self.symbol_rate)
        if not self.continuous_phase:
            time = np.arange(count)
            return phasor(2 * np.pi * tones[(time * self.symbol_rate).astype(int)] * time)
        track = np.repeat(tones, _OVERSAMPLING)
        if self.shaping != "none":
            frequency = fft.rfftfreq(len(track), 1 / _OVERSAMPLING)
            if self.shaping == "gaussian":
                response = pulses.gaussian(frequency, self.smoothing)
            else:
                response = np.sqrt(pulses.raised_cosine(frequency, self.smoothing))
                response /= np.sinc(np.minimum(frequency, 0.8))
            track = fft.irfft(fft.rfft(track) * response, len(track))
        return phasor(2 * np.pi * pulses.integral(track, step, count))
