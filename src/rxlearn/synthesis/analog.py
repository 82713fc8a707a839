"""AM, SSB, FM and bare carriers. `hertz` is the size of one audio hertz in cycles a sample."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import fft

from rxlearn.dsp.arrays import Reals, Samples
from rxlearn.dsp.tuning import phasor, resample, tone
from rxlearn.synthesis import audio
from rxlearn.synthesis.draws import chance, log_uniform, pick, wander


@dataclass(frozen=True)
class Programme:
    """What an analog transmitter is playing."""

    kind: str
    hertz: float
    band_hz: tuple[float, float] = (300, 3000)
    emphasis: bool = False

    def play(self, count: int, rng: Generator, one_sided: bool = False) -> Samples:
        """`count` samples at the output rate: the sound, or its analytic signal if `one_sided`."""
        step = audio.RATE_HZ * self.hertz
        length = fft.next_fast_len(int(count * step) + 16, real=True)
        sound = audio.programme(self.kind, length, rng, self.band_hz, self.emphasis)
        if one_sided:
            return resample(fft.ifft(2 * fft.rfft(sound), len(sound)), 1 / step, quick=True)[:count]
        return resample(sound.astype(np.complex64), 1 / step, quick=True)[:count]


@dataclass(frozen=True)
class Am:
    """Double sideband with its carrier; `depth` is the peak modulation."""

    programme: Programme
    depth: float
    symbol_rate = None

    @staticmethod
    def draw(modulation: str, bandwidth: float, count: int, rng: Generator) -> "Am":
        band_hz = log_uniform(rng, 50, 350), log_uniform(rng, 2600, 7000)
        kind = pick(rng, {"speech": 6, "music": 2.5, "tones": 1.5})
        programme = Programme(kind, bandwidth / 2 / band_hz[1], band_hz, chance(rng, 0.25))
        return Am(programme, rng.uniform(0.45, 1))

    def transmit(self, count: int, rng: Generator) -> Samples:
        return 1 + np.float32(self.depth) * self.programme.play(count, rng)


@dataclass(frozen=True)
class Ssb:
    """One sideband with no carrier, moved so that the audio band's middle is at zero."""

    programme: Programme
    upper: bool
    symbol_rate = None

    @staticmethod
    def draw(modulation: str, bandwidth: float, count: int, rng: Generator) -> "Ssb":
        band_hz = log_uniform(rng, 100, 400), rng.uniform(2300, 3400)
        kind = pick(rng, {"speech": 19, "music": 1})
        return Ssb(Programme(kind, bandwidth / band_hz[1], band_hz, chance(rng, 0.6)), chance(rng, 0.5))

    def transmit(self, count: int, rng: Generator) -> Samples:
        middle = sum(self.programme.band_hz) / 2 * self.programme.hertz
        wave = self.programme.play(count, rng, one_sided=True) * tone(-middle, count)
        return wave if self.upper else wave.conj()


@dataclass(frozen=True)
class Fm:
    """`squelch_hz` adds a sub-audible tone; `stereo` the broadcast pilot, difference channel and data."""

    programme: Programme
    deviation_hz: float
    squelch_hz: float = 0.0
    stereo: bool = False
    symbol_rate = None

    @staticmethod
    def draw(modulation: str, bandwidth: float, count: int, rng: Generator) -> "Fm":
        if chance(rng, 0.45) and bandwidth * count > 1500:
            kind, deviation_hz = pick(rng, {"speech": 1, "music": 1}), log_uniform(rng, 25e3, 90e3)
            hertz = bandwidth / (2 * deviation_hz + 20e3)
            programme = Programme(kind, hertz, (40, 7500), chance(rng, 0.7))
            return Fm(programme, deviation_hz, stereo=chance(rng, 0.55))
        kind, deviation_hz = pick(rng, {"speech": 7, "music": 1, "tones": 2}), log_uniform(rng, 1500, 17e3)
        programme = Programme(kind, bandwidth / (2 * deviation_hz + 5000), emphasis=chance(rng, 0.7))
        return Fm(programme, deviation_hz, rng.uniform(67, 250) * chance(rng, 0.35))

    def _stereo(self, count: int, rng: Generator) -> Reals:
        hertz = self.programme.hertz
        pilot = tone(19e3 * hertz, count)
        difference = self.programme.play(count, rng).real * log_uniform(rng, 0.03, 0.6)
        data = 0.04 * np.tanh(3 * wander(rng, count, 1 / (2375 * hertz)))
        return np.asarray(0.1 * pilot.imag + difference * (pilot**2).imag + data * (pilot**3).imag)

    def transmit(self, count: int, rng: Generator) -> Samples:
        hertz, sound = self.programme.hertz, self.programme.play(count, rng).real
        if self.stereo:
            sound = 0.8 * sound + self._stereo(count, rng)
        if self.squelch_hz:
            sound = sound + 0.13 * tone(self.squelch_hz * hertz, count).real
        return phasor(2 * np.pi * self.deviation_hz * hertz * np.cumsum(sound, dtype=np.float64))


@dataclass(frozen=True)
class Carrier:
    """An unmodulated tone."""

    symbol_rate = None

    @staticmethod
    def draw(modulation: str, bandwidth: float, count: int, rng: Generator) -> "Carrier":
        return Carrier()

    def transmit(self, count: int, rng: Generator) -> Samples:
        return np.ones(count, np.complex64)
