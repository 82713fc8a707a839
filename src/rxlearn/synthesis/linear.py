"""PSK, QAM and APSK transmitters."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator
from scipy import fft

from rxlearn.dsp import pulses
from rxlearn.dsp.arrays import Samples
from rxlearn.dsp.constellations import constellation
from rxlearn.dsp.modulations import FAMILY_OF
from rxlearn.dsp.tuning import resample, tone
from rxlearn.synthesis.draws import chance, log_uniform, pick
from rxlearn.synthesis.payload import RANDOM, Framing

Pulse = Literal["rrc", "rc", "rectangular", "smoothed"]
_OVERSAMPLING = 4
_BARKER = (1, -1, 1, 1, -1, 1, 1, 1, -1, -1, -1)


@dataclass(frozen=True)
class Linear:
    """Symbols on pulses. Symbol k peaks at sample k / symbol_rate, or starts there if rectangular.

    `chips` spreads each symbol (Manchester, Barker); `symbol_rate` then counts chips.
    `residual` is the amplitude of a carrier left in quadrature, as deep-space links leave one.
    """

    modulation: str
    symbol_rate: float
    pulse: Pulse = "rrc"
    rolloff: float = 0.35
    framing: Framing = RANDOM
    chips: tuple[int, ...] = (1,)
    residual: float = 0.0

    @staticmethod
    def draw(modulation: str, bandwidth: float, count: int, rng: Generator) -> "Linear":
        simple = modulation in ("bpsk", "qpsk", "oqpsk")
        plain = 0.15 if simple else 0.025
        shapes: dict[Pulse, float] = {"rrc": 0.65, "rc": 0.1, "rectangular": plain, "smoothed": plain}
        pulse = pick(rng, shapes)
        rolloff = rng.uniform(0.15, 1.0) if chance(rng, 0.5 if simple else 0.1) else rng.uniform(0.1, 0.5)
        spread = pick(rng, {(1,): 0.9, (1, -1): 0.07 * (modulation == "bpsk"), _BARKER: 0.03 * simple})
        residual = log_uniform(rng, 0.05, 0.8) if modulation == "bpsk" and chance(rng, 0.08) else 0.0
        framing = Framing.draw(rng, 0.3 if FAMILY_OF[modulation] == "psk" else 0.03)
        if not simple:
            framing = Framing(framing.preamble_share / 4, framing.whitened)
        width = 1 + rolloff if pulse in ("rrc", "rc") else 2
        return Linear(modulation, bandwidth / width, pulse, rolloff, framing, spread, residual)

    def transmit(self, count: int, rng: Generator) -> Samples:
        points = constellation("qpsk" if self.modulation in ("oqpsk", "pi4dqpsk") else self.modulation)
        needed = fft.next_fast_len(int(count * self.symbol_rate) + 8)
        symbols = points[self.framing.symbols(len(points), needed // len(self.chips) + 1, rng)]
        symbols = np.outer(symbols, np.array(self.chips, np.float32)).ravel()[:needed]
        if self.modulation == "pi4dqpsk":
            symbols = symbols * tone(1 / 8, needed)
        return self.shape(symbols + np.complex64(1j * self.residual), count)

    def shape(self, symbols: Samples, count: int) -> Samples:
        """`count` samples of the given symbols on this transmitter's pulses."""
        delay = _OVERSAMPLING // 2 if self.modulation == "oqpsk" else 0
        step = 1 / (_OVERSAMPLING * self.symbol_rate)
        if self.pulse in ("rrc", "rc"):
            frequency = fft.fftfreq(_OVERSAMPLING * len(symbols), 1 / _OVERSAMPLING).astype(np.float32)
            response = pulses.raised_cosine(frequency, self.rolloff) ** (0.5 if self.pulse == "rrc" else 1)
            wave = fft.ifft(np.tile(fft.fft(symbols), _OVERSAMPLING) * response) * _OVERSAMPLING
        else:
            wave = np.repeat(symbols, _OVERSAMPLING)
        wave = wave.real + 1j * np.roll(wave.imag, delay)
        if self.pulse == "rectangular":
            return pulses.hold(wave.real, step, count) + 1j * pulses.hold(wave.imag, step, count)
        if self.pulse == "smoothed":
            frequency = fft.fftfreq(len(wave), 1 / _OVERSAMPLING).astype(np.float32)
            wave = fft.ifft(fft.fft(wave) * pulses.gaussian(frequency, 0.4 + self.rolloff))
        return resample(wave.astype(np.complex64), step, quick=True)[:count]
