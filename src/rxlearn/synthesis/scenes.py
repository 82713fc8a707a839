"""Whole captures with known contents: a few signals, heard by a receiver with faults of its own."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from rxlearn.dsp.arrays import Samples
from rxlearn.dsp.modulations import FAMILY_OF
from rxlearn.synthesis.draws import chance, log_uniform, noise, pick
from rxlearn.synthesis.emitters import Emission, draw_bursts, emit
from rxlearn.synthesis.receivers import draw_passband, receive

# How often each modulation is drawn. A model trained on scenes takes this as its prior.
PREVALENCE = {
    **{"ook": 9, "4ask": 1.5, "2fsk": 9, "msk": 4, "4fsk": 3.5, "8fsk": 1.5},
    **{"bpsk": 6, "qpsk": 4.5, "oqpsk": 1.8, "pi4dqpsk": 1.8, "8psk": 2.8},
    **{"16qam": 3.5, "32qam": 1.2, "64qam": 3.5, "256qam": 1.2, "16apsk": 1.1, "32apsk": 1},
    **{"ofdm": 10, "chirp": 5, "am": 5, "ssb": 5, "fm": 7, "carrier": 2.5, "unknown": 5},
}
# The shortest burst worth sending, in units of 1 / bandwidth.
_SHORTEST = {"ask": 70, "fsk": 80, "psk": 150, "qam": 400, "am": 700, "ssb": 1200, "fm": 700, "carrier": 20}


@dataclass(frozen=True)
class Scene:
    """`samples` are complex64, with no imaginary part if `is_real`. `spurs` are the receiver's own tones."""

    samples: Samples
    emissions: tuple[Emission, ...]
    spurs: tuple[float, ...] = ()
    is_real: bool = False


def _draw_level_db(family: str, strong: float, rng: Generator) -> float:
    weakest = {"qam": 9, "am": 9, "carrier": -3, "ofdm": 0, "chirp": -6, "unknown": 8}.get(family, 2.5)
    return rng.uniform(25, 58) if chance(rng, strong) else rng.uniform(weakest, 30)


def _draw_bandwidth(family: str, narrowest: float, slot: float, alone: bool, rng: Generator) -> float:
    if family == "carrier":
        return log_uniform(rng, narrowest, narrowest * 5)
    if alone and chance(rng, 0.55 if family == "ofdm" else 0.25):
        # It fills the band, or overflows it as a wide cell or one-sample pulses do.
        most = {"ofdm": 1.5, "ask": 2.1}.get(family, 1.0) if slot > 0.7 else 1.0
        return max(slot * rng.uniform(0.35, most), narrowest)
    return log_uniform(rng, narrowest if chance(rng, 0.4) else max(narrowest, slot / 12), slot * 0.7)


def _populate(
    samples: Samples, passband: tuple[float, float], signals: int, rng: Generator
) -> list[Emission]:
    """Give each signal a slot of the passband."""
    length, emissions = len(samples), []
    slot = (passband[1] - passband[0]) / max(signals, 1)
    for number in range(signals):
        modulation = pick(rng, PREVALENCE)
        family = FAMILY_OF[modulation]
        shortest = _SHORTEST.get(family, 200)
        narrowest = max(1.2 * shortest / length, 0.001)
        if narrowest > slot:
            continue
        bandwidth = _draw_bandwidth(family, narrowest, slot, signals == 1, rng)
        room = max(slot - bandwidth, 0.06 * slot) * (0.05 if chance(rng, 0.3) else 0.8)
        center = passband[0] + slot * (number + 0.5) + room * rng.uniform(-0.5, 0.5)
        if abs(center) < room / 40 and chance(rng, 0.1):
            center = 0.0  # as in files that were made, not recorded
        bursts = draw_bursts(length, shortest / bandwidth, rng)
        level_db = _draw_level_db(family, 0.35 if signals == 1 else 0.06, rng)
        emissions.append(emit(samples, modulation, bursts, center, bandwidth, level_db, rng))
    return emissions


def _nearby_sensor(samples: Samples, rng: Generator) -> Emission:
    """A remote control or weather sensor across the room: slow, strong and a little off tune."""
    modulation = pick(rng, {"ook": 3, "2fsk": 2})
    shortest = 1.5 * _SHORTEST[FAMILY_OF[modulation]]
    widest = 0.08 if modulation == "ook" else 0.6
    bandwidth = log_uniform(rng, max(1.5 * shortest / len(samples), widest / 40), widest)
    center = rng.choice([-1, 1]) * log_uniform(rng, 0.002, 0.4 - bandwidth / 2)
    bursts = draw_bursts(len(samples), shortest / bandwidth, rng)
    return emit(samples, modulation, bursts, center, bandwidth, rng.uniform(22, 65), rng)


def draw_scene(rng: Generator) -> Scene:
    """A random capture of 4,096 to 524,288 samples, from the range of receivers that people use."""
    length = 2 ** pick(rng, {12: 0.3, 13: 0.6, 14: 1.2, 15: 2.2, 16: 3.2, 17: 2.4, 18: 1.0, 19: 0.1})
    samples = noise(rng, length)
    if length > 10_000 and chance(rng, 0.09):
        emissions = [_nearby_sensor(samples, rng)]
        recorded, spurs = receive(samples, (-0.5, 0.5), chance(rng, 0.7), rng)
        return Scene(recorded, tuple(emissions), spurs)
    is_real = chance(rng, 0.12)
    passband = draw_passband(is_real, rng)
    signals = pick(rng, {0: 0.07, 1: 0.45, 2: 0.16, 3: 0.17, 5: 0.15})
    signals = min(signals, 2) if passband[1] - passband[0] < 0.3 else signals
    emissions = _populate(samples, passband, signals, rng)
    recorded, spurs = receive(samples, passband, chance(rng, 0.22 if signals == 1 else 0.04), rng)
    return Scene(
        recorded.real.astype(np.complex64) if is_real else recorded, tuple(emissions), spurs, is_real
    )
