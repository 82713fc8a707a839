"""Amplitude keying, with the line codes and the oscillator faults of cheap transmitters."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from rxlearn.dsp import pulses
from rxlearn.dsp.arrays import Reals, Samples
from rxlearn.dsp.tuning import phasor
from rxlearn.synthesis.draws import chance, log_uniform, pick
from rxlearn.synthesis.payload import RANDOM, Framing

Code = Literal["nrz", "manchester", "pwm", "ppm", "morse", "dips"]


@dataclass(frozen=True)
class Ask:
    """`symbol_rate` counts the shortest element. Times below are in such elements.

    `long` is the length of a code's long element, `edge` the rise time, `leak` the amplitude when
    off, and `pull` the radians by which the oscillator moves, over `settling`, after each switch-on.
    """

    order: int
    symbol_rate: float
    code: Code = "nrz"
    long: int = 2
    edge: float = 0.0
    leak: float = 0.0
    pull: float = 0.0
    settling: float = 0.7
    overshoot: float = 0.0
    coherent: bool = True
    framing: Framing = RANDOM

    @staticmethod
    def draw(modulation: str, bandwidth: float, count: int, rng: Generator) -> "Ask":
        edge = pick(rng, {0.0: 0.35, log_uniform(rng, 0.03, 0.3): 0.3, rng.uniform(0.3, 0.9): 0.35})
        if modulation == "4ask":
            return Ask(4, bandwidth / 2, edge=edge, leak=pick(rng, {0.0: 1, 0.25: 1}))
        codes: dict[Code, float] = {"nrz": 5, "manchester": 4, "pwm": 5, "ppm": 4, "morse": 1, "dips": 0.8}
        code = pick(rng, codes) if count * bandwidth > 200 else "manchester"
        cheap = chance(rng, 0.45)
        return Ask(
            2,
            bandwidth / 2,
            code,
            long=int(rng.integers(2, 5 if code == "ppm" else 4)),
            edge=edge,
            leak=log_uniform(rng, 0.01, 0.35) if code == "dips" or chance(rng, 0.2) else 0.0,
            pull=rng.normal() * log_uniform(rng, 0.2, max(min(0.25 / bandwidth, 150), 8)) * cheap,
            settling=log_uniform(rng, 0.15, 3),
            overshoot=rng.uniform(-0.4, 0.6) * (cheap and chance(rng, 0.5)),
            coherent=not (cheap and chance(rng, 0.6)),
            framing=Framing.draw(rng, 0.4),
        )

    def _levels(self, count: int, rng: Generator) -> Reals:
        bits = self.framing.symbols(self.order, count, rng)
        if self.code == "nrz":
            return bits / (self.order - 1)
        if self.code == "manchester":
            return np.stack([bits, 1 - bits], axis=1).ravel()[:count].astype(float)
        varied, ones = 1 + (self.long - 1) * bits, np.ones(count, int)
        if self.code == "pwm":
            on, off = varied, (self.long + 1 - varied if self.long % 2 else ones)
        elif self.code == "ppm":
            on, off = ones, self.long * (1 + bits)
        elif self.code == "morse":
            on, off = 1 + 2 * bits, rng.choice([1, 3, 7], count, p=[0.65, 0.28, 0.07])
        else:
            on, off = 9 - bits, 1 + bits
        if self.code in ("pwm", "ppm"):
            off[rng.integers(8) :: rng.integers(24, 70)] *= rng.integers(1, 8)  # the pause between repeats
        runs = np.stack([on, off], axis=1).ravel()
        return np.repeat(np.tile([1.0, 0.0], count), runs)[:count]

    def transmit(self, count: int, rng: Generator) -> Samples:
        levels = self._levels(int(count * self.symbol_rate) + 2, rng)
        envelope = pulses.hold(self.leak + (1 - self.leak) * levels, 1 / self.symbol_rate, count)
        rise = round(self.edge / self.symbol_rate)
        if rise > 1:
            envelope = ndimage.uniform_filter1d(ndimage.uniform_filter1d(envelope, rise), rise // 2 + 1)
        if self.coherent and not self.pull and not self.overshoot:
            return envelope.astype(np.complex64)
        time = np.arange(count, dtype=np.float32) * np.float32(self.symbol_rate)
        rising = np.diff(levels, prepend=0) > 0
        switched_on = np.maximum.accumulate(np.where(rising, np.arange(len(levels)), 0))
        latest = switched_on[np.minimum((time + self.edge / 2).astype(int), len(levels) - 1)]
        settling = np.exp(-np.maximum(time - latest.astype(np.float32), 0) / np.float32(self.settling))
        start_phase = rng.uniform(0, 2 * np.pi * (not self.coherent), len(levels)).astype(np.float32)
        wave = phasor(start_phase[latest] + np.float32(self.pull) * settling)
        return np.asarray(wave * envelope * (1 + np.float32(self.overshoot) * settling**2))
