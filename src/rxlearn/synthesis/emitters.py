"""One transmitter on the air: its bursts, its oscillator and its path to the receiver."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from rxlearn.dsp import spectra
from rxlearn.dsp.arrays import Reals, Samples
from rxlearn.dsp.modulations import FAMILY_OF
from rxlearn.dsp.tuning import phasor
from rxlearn.synthesis import impairments
from rxlearn.synthesis.draws import chance, log_uniform, wander
from rxlearn.synthesis.transmitters import Transmitter, draw_transmitter

_DISTINCT_PACKETS = 6
_MOST_BURSTS = 300


@dataclass(frozen=True)
class Emission:
    """The truth about one simulated signal.

    `bursts` are (start, stop) in samples. `density` is its power spectral density while it is on,
    against noise of density 1. `center` and `bandwidth` hold 99% of its power.
    """

    modulation: str
    bursts: tuple[tuple[int, int], ...]
    symbol_rate: float | None
    density: Reals

    @property
    def band(self) -> tuple[float, float]:
        low, high = spectra.occupied(self.density)
        return (low - 0.5) / len(self.density) - 0.5, (high - 0.5) / len(self.density) - 0.5

    @property
    def center(self) -> float:
        return sum(self.band) / 2

    @property
    def bandwidth(self) -> float:
        return self.band[1] - self.band[0]

    @property
    def snr_db(self) -> float:
        """Signal power over the power of the noise in `bandwidth`."""
        return float(spectra.decibels(0.99 * self.density.mean() / self.bandwidth))


def draw_bursts(length: int, shortest: float, rng: Generator) -> list[tuple[int, int]]:
    """Times on the air within `length` samples: always, once, or as a train of packets."""
    if shortest > length / 1.5 or chance(rng, 0.33):
        return [(0, length)]
    if shortest > length / 5 or chance(rng, 0.55):
        count = int(log_uniform(rng, max(shortest, length / 40), length))
        start = int(rng.integers(length - count + 1))
        return [(start, start + count)]
    count = int(log_uniform(rng, shortest, length / 4))
    gap, jitter = count * log_uniform(rng, 0.05, 12), rng.uniform(0, 0.6) * chance(rng, 0.5)
    bursts, start = list[tuple[int, int]](), int(rng.uniform(0, min(length / 2, gap + length / 8)))
    stop = length if chance(rng, 0.6) else rng.uniform(start + count + 1, length)
    while start + count < stop and len(bursts) < _MOST_BURSTS:
        bursts.append((start, start + count))
        start += int(count + gap * np.exp(jitter * rng.normal()))
    return bursts


def _keyed_up(wave: Samples, modulation: str, bandwidth: float, rng: Generator) -> Samples:
    """A burst with what real ones have at their ends: a bare carrier, a power ramp, a settling tone."""
    count = len(wave)
    if FAMILY_OF[modulation] in ("fsk", "psk", "fm") and chance(rng, 0.2):
        lead = int(count * log_uniform(rng, 0.02, 0.3))
        wave = np.concatenate([np.full(lead, wave[0] / (abs(wave[0]) + 1e-9)), wave[: count - lead]])
    ramp = min(int(log_uniform(rng, 0.1, 8) / bandwidth), count // 8)
    if ramp:
        slope = np.linspace(0, 1, ramp, dtype=np.float32)
        wave[:ramp] *= slope * phasor(np.float32(rng.normal(0, 2)) * (1 - slope) ** 2)
        wave[-ramp:] *= slope[::-1]
    return wave


def _propagated(wave: Samples, modulation: str, bandwidth: float, rng: Generator) -> Samples:
    family, count = FAMILY_OF[modulation], len(wave)
    care = 0.25 if family == "qam" else 1.0  # dense constellations are only sent over good links
    if family in ("psk", "qam", "ofdm", "ssb") and chance(rng, 0.25):
        wave = impairments.compress(wave, rng.uniform(-3, 8) if care == 1 else rng.uniform(4, 10))
    if chance(rng, 0.4):
        echoes = int(rng.integers(1, 4))
        spread = log_uniform(rng, 0.1, 12 if family == "ofdm" else 2.5) / bandwidth
        gains = log_uniform(rng, 0.03, 0.9 if family == "ofdm" else 0.45 * care**0.5) * rng.random(echoes)
        doppler = bandwidth * log_uniform(rng, 1e-6, 1e-3) * care
        wave = impairments.multipath(
            wave, np.minimum(spread * rng.random(echoes), count), gains, doppler, rng
        )
    if chance(rng, 0.25):
        fades = wander(rng, count, max(count / log_uniform(rng, 0.5, 10), 150 / bandwidth))
        wave = wave * np.exp(rng.uniform(0.05, 0.5) * care * fades)
    if family in ("ask", "fsk", "carrier") and chance(rng, 0.15):
        # A synthesiser's jitter, far faster than keying.
        jitter = wander(rng, count, 1 / bandwidth / log_uniform(rng, 2, 60))
        wave = wave * phasor(np.float32(log_uniform(rng, 0.04, 0.3)) * jitter)
    if chance(rng, 0.55):
        worst = {"qam": 5e-5, "psk": 1e-3, "ofdm": 1e-4}.get(family, 4e-3)
        linewidth = bandwidth * log_uniform(rng, worst / 300, worst)
        wave = impairments.phase_noise(wave, linewidth, rng, step=int(1 / bandwidth) + 1)
    return wave


def emit(
    scene: Samples,
    modulation: str,
    bursts: list[tuple[int, int]],
    center: float,
    bandwidth: float,
    level_db: float,
    rng: Generator,
    transmitter: Transmitter | None = None,
) -> Emission:
    """Add a signal to `scene`, `level_db` above unit noise in the nominal `bandwidth`.

    A given `transmitter` is heard as it is; otherwise one is drawn, with a path and an oscillator.
    """
    count = bursts[0][1] - bursts[0][0]
    rough = transmitter is None
    transmitter = transmitter or draw_transmitter(modulation, bandwidth, count, rng)
    packets = []
    repeats = rough and chance(rng, 0.4 if FAMILY_OF[modulation] in ("ask", "fsk") else 0.05)
    for _ in bursts[: 1 if repeats else _DISTINCT_PACKETS]:
        wave = impairments.unit_power(transmitter.transmit(count, rng))
        if rough:
            wave = wave if count == len(scene) else _keyed_up(wave, modulation, bandwidth, rng)
            wave = _propagated(wave, modulation, bandwidth, rng)
        packets.append(wave)
    drift = 0.0
    if rough and chance(rng, 0.3):
        drift = rng.normal() * min(0.3 * bandwidth, count * bandwidth**2 * log_uniform(rng, 1e-7, 2e-5))
    if rough and modulation == "carrier" and chance(rng, 0.35):  # a beacon in orbit
        drift = rng.choice([-1, 1]) * min(bandwidth * log_uniform(rng, 0.3, 20), 0.06)
    # Packets of one band may come from several stations, near and far and not quite in tune.
    stations = rough and len(bursts) > 1 and chance(rng, 0.3)
    mistuning = (
        rng.normal(0, min(bandwidth, 1) * log_uniform(rng, 0.003, 0.06), (len(packets), 1)) if stations else 0
    )
    sent = impairments.shift(impairments.unit_power(np.stack(packets)), center + mistuning, drift)
    sent *= np.float32(np.sqrt(min(bandwidth, 1) * 10 ** (level_db / 10)))
    spread_db = rng.uniform(0, 6) if stations else 0.0
    gains = 10 ** (rng.normal(0, spread_db, len(bursts)) / 20) * np.exp(2j * np.pi * rng.random(len(bursts)))
    gains /= np.sqrt(np.mean(np.abs(gains) ** 2))
    for number, (start, stop) in enumerate(bursts):
        scene[start:stop] += sent[number % len(sent)] * np.complex64(gains[number])
    return Emission(modulation, tuple(bursts), transmitter.symbol_rate, spectra.density(sent.ravel(), 2048))
