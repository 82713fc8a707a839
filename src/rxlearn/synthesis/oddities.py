"""Structured signals of no taught family, from which a model learns to answer `unknown`."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import fft

from rxlearn.dsp.arrays import Samples
from rxlearn.dsp.tuning import phasor, resample
from rxlearn.synthesis.draws import log_uniform, noise, pick, wander


def _comb(count: int, rng: Generator) -> Samples:
    """A repeating waveform, such as a clock's harmonics or a channel sounder."""
    return np.resize(noise(rng, int(log_uniform(rng, 6, 200))), count)


def _ringing(count: int, rng: Generator) -> Samples:
    """Damped oscillations at irregular times, as from switching and sparks."""
    strikes = noise(rng, count) * (rng.random(count) < log_uniform(rng, 0.01, 0.06))
    strikes[count // 2] = 1
    response = 1 / (1 - rng.uniform(0.3, 0.8) * phasor(-2 * np.pi * fft.fftfreq(count)))
    return np.asarray(fft.ifft(fft.fft(strikes) * response))


def _chopped_noise(count: int, rng: Generator) -> Samples:
    """Noise under a fast periodic envelope."""
    phase = 2 * np.pi * np.arange(count) / log_uniform(rng, 5, 40)
    return np.asarray(noise(rng, count) * (1 + np.sin(phase)) ** rng.uniform(1, 3))


def _scrawl(count: int, rng: Generator) -> Samples:
    """Amplitude and frequency that wander apart from each other."""
    frequency = 0.15 * wander(rng, count, log_uniform(rng, 4, 60))
    envelope = np.exp(rng.uniform(0.5, 1) * wander(rng, count, log_uniform(rng, 3, 20)))
    return np.asarray(envelope * phasor(2 * np.pi * np.cumsum(frequency)))


def _arbitrary_alphabet(count: int, rng: Generator) -> Samples:
    """Symbols that are random waveforms."""
    alphabet = noise(rng, int(rng.integers(2, 9)), int(rng.integers(4, 24)))
    letters = rng.integers(len(alphabet), size=count // alphabet.shape[1] + 1)
    return np.asarray(alphabet[letters].ravel()[:count])


def _random_constellation(count: int, rng: Generator) -> Samples:
    """A few points with no symmetry."""
    points = noise(rng, int(log_uniform(rng, 3, 20)))
    return np.repeat((points - points.mean())[rng.integers(len(points), size=count // 2 + 1)], 2)[:count]


def _noise_burst(count: int, rng: Generator) -> Samples:
    """Plain Gaussian noise in a band, as from a jammer. Only its prefix tells OFDM from this."""
    return noise(rng, count)


def _chords(count: int, rng: Generator) -> Samples:
    """Several tones at once that change together."""
    length, voices = int(log_uniform(rng, 20, 300)), int(rng.integers(2, 6))
    notes = rng.uniform(-0.4, 0.4, (voices, count // length + 1)).repeat(length, axis=1)[:, :count]
    return np.asarray(phasor(2 * np.pi * np.cumsum(notes, axis=1)).sum(axis=0))


def _warped_noise(count: int, rng: Generator) -> Samples:
    """Noise through a random memoryless curve, which gives a cloud of no known shape."""
    source = noise(rng, count) * 1.4
    parts = np.sin(
        rng.normal(0, 1, (3, 1)) * source.real
        + rng.normal(0, 1, (3, 1)) * source.imag
        + rng.random((3, 1)) * 7
    )
    wave = noise(rng, 3) @ parts
    return np.asarray(wave - wave.mean())


_KINDS = {
    "noise burst": _noise_burst,
    "chords": _chords,
    "warped noise": _warped_noise,
    "comb": _comb,
    "ringing": _ringing,
    "chopped noise": _chopped_noise,
    "scrawl": _scrawl,
    "arbitrary alphabet": _arbitrary_alphabet,
    "random constellation": _random_constellation,
}


@dataclass(frozen=True)
class Oddity:
    """One of the kinds above, `bandwidth` cycles a sample wide."""

    kind: str
    bandwidth: float
    symbol_rate = None

    @staticmethod
    def draw(modulation: str, bandwidth: float, count: int, rng: Generator) -> "Oddity":
        return Oddity(pick(rng, dict.fromkeys(_KINDS, 1.0)), bandwidth)

    def transmit(self, count: int, rng: Generator) -> Samples:
        wave = _KINDS[self.kind](fft.next_fast_len(int(count * self.bandwidth) + 16), rng)
        return resample(wave.astype(np.complex64), 1 / self.bandwidth, quick=True)[:count]
