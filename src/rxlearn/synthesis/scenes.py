"""Whole captures with known contents: a few signals, heard by a receiver with faults of its own."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import fft

from rxlearn.dsp import spectra
from rxlearn.dsp.arrays import Reals, Samples
from rxlearn.dsp.modulations import FAMILY_OF
from rxlearn.synthesis import impairments
from rxlearn.synthesis.draws import chance, log_uniform, noise, pick, wander
from rxlearn.synthesis.emitters import Emission, draw_bursts, emit

# How often each modulation is drawn. A model trained on scenes takes this as its prior.
PREVALENCE = {
    **{"ook": 11, "4ask": 1.5, "2fsk": 10, "msk": 4, "4fsk": 3.5, "8fsk": 1.5},
    **{"bpsk": 6, "qpsk": 4.5, "oqpsk": 1.8, "pi4dqpsk": 1.8, "8psk": 2.8},
    **{"16qam": 3.5, "32qam": 1.2, "64qam": 3.5, "256qam": 1.2, "16apsk": 1.1, "32apsk": 1},
    **{"ofdm": 9, "chirp": 4, "am": 5, "ssb": 4, "fm": 7, "carrier": 2, "unknown": 4},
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


def _draw_passband(is_real: bool, rng: Generator) -> tuple[float, float]:
    if is_real:
        high = 0.49 if chance(rng, 0.5) else log_uniform(rng, 0.05, 0.45)
        return high * log_uniform(rng, 0.02, 0.15), high
    half = (
        0.5 if chance(rng, 0.55) else rng.uniform(0.36, 0.48) if chance(rng, 0.5) else rng.uniform(0.06, 0.36)
    )
    return -half, half


def _draw_level_db(family: str, alone: bool, rng: Generator) -> float:
    weakest = {"qam": 9, "am": 9, "carrier": -3, "ofdm": 1, "unknown": 8}.get(family, 2.5)
    return rng.uniform(weakest, 30) if chance(rng, 0.62 if alone else 0.92) else rng.uniform(25, 55)


def _populate(samples: Samples, passband: tuple[float, float], rng: Generator) -> list[Emission]:
    """Give each of a few signals a slot of the passband."""
    length, emissions = len(samples), []
    signals = pick(rng, {0: 0.08, 1: 0.47, 2: 0.2, 3: 0.15, 5: 0.1})
    slot = (passband[1] - passband[0]) / max(signals, 1)
    for number in range(signals):
        modulation = pick(rng, PREVALENCE)
        family = FAMILY_OF[modulation]
        shortest = _SHORTEST.get(family, 200)
        narrowest = max(1.2 * shortest / length, 0.001)
        if narrowest > slot:
            continue
        if family == "carrier":
            bandwidth = log_uniform(rng, narrowest, narrowest * 5)
        elif signals == 1 and chance(rng, 0.5 if family == "ofdm" else 0.22):
            # It fills the band, or overflows it as a wide cell or one-sample pulses do.
            most = {"ofdm": 1.5, "ask": 2.1}.get(family, 1.0) if slot > 0.7 else 1.0
            bandwidth = slot * rng.uniform(0.4, most)
        else:
            bandwidth = log_uniform(
                rng, narrowest if chance(rng, 0.4) else max(narrowest, slot / 12), slot * 0.7
            )
        room = max(slot - bandwidth, 0.06) * min(slot, 1) ** 0.3 * (0.05 if chance(rng, 0.3) else 0.8)
        center = passband[0] + slot * (number + 0.5) + room * rng.uniform(-0.5, 0.5)
        center *= signals > 1 or chance(rng, 0.97) or passband[0] > 0  # some files are made at exactly zero
        bursts = draw_bursts(length, shortest / bandwidth, rng)
        emissions.append(
            emit(
                samples, modulation, bursts, center, bandwidth, _draw_level_db(family, signals == 1, rng), rng
            )
        )
    return emissions


def _draw_response(length: int, passband: tuple[float, float], rng: Generator) -> Reals:
    """The receiver's gain against frequency: its filter, a tilt and some ripple."""
    frequency = fft.fftfreq(2048)
    middle, half = sum(passband) / 2, (passband[1] - passband[0]) / 2
    gain = impairments.lowpass_response(frequency - middle, half, log_uniform(rng, 3, 40))
    if half == 0.5 and chance(rng, 0.5):
        gain[:] = 1
    if chance(rng, 0.4):
        ripple = np.cos(2 * np.pi * (frequency * rng.uniform(0.5, 4) + rng.random()))
        gain *= 10 ** ((rng.normal(0, 3) * frequency + rng.uniform(0, 1.2) * ripple) / 20)
    return np.repeat(gain + log_uniform(rng, 1e-4, 3e-2), length // 2048)


def _add_clutter(samples: Samples, rng: Generator) -> Samples:
    """Noise that is not white or not steady: flicker near DC, humps, crashes of static."""
    length = len(samples)
    if chance(rng, 0.3):
        period = log_uniform(rng, 30, 3000)
        flicker = wander(rng, length, period) + 1j * wander(rng, length, period)
        samples = samples + flicker * np.float32(np.sqrt(log_uniform(rng, 2, 100) / period))
    if chance(rng, 0.12):
        width = log_uniform(rng, 0.005, 0.2)
        hump = impairments.lowpass_response(
            fft.fftfreq(length) - rng.uniform(-0.4, 0.4), width, rng.uniform(1, 6)
        )
        samples = samples + impairments.apply_response(noise(rng, length), hump * log_uniform(rng, 0.7, 6))
    if chance(rng, 0.12):
        for _ in range(rng.integers(1, 12)):
            crash = samples[rng.integers(length) :][: int(log_uniform(rng, 1, length / 30))]
            crash += noise(rng, len(crash)) * np.float32(log_uniform(rng, 1.5, 20))
    return samples


def _with_gain_control(samples: Samples, rng: Generator) -> Samples:
    """Gain that falls while the input is strong, and steps or creeps on its own."""
    blocks = samples.reshape(256, -1)
    level = np.convolve(spectra.power(blocks).mean(axis=1), np.exp(-np.arange(40) / rng.uniform(1, 12)))[:256]
    gain = (level + level.min()) ** -rng.uniform(0, 0.45) * np.exp(
        rng.uniform(0, 0.25) * wander(rng, 256, 60)
    )
    return np.asarray((blocks * (gain / gain.max()).astype(np.float32)[:, None]).ravel())


def _digitised(samples: Samples, overload: float, rng: Generator) -> Samples:
    """Perhaps overloaded, perhaps in eight bits."""
    peak = float(np.sqrt(spectra.power(samples).max()))
    if chance(rng, overload) and peak > 12:
        full_scale = max(peak * log_uniform(rng, 0.08, 0.8), 4)
    else:
        full_scale = peak * log_uniform(rng, 1, 8)
    return impairments.digitise(samples, full_scale, 8 if chance(rng, 0.5) and full_scale < 400 else None)


def draw_scene(rng: Generator) -> Scene:
    """A random capture of 4,096 to 524,288 samples, from the range of receivers that people use."""
    length = 2 ** pick(rng, {12: 0.3, 13: 0.6, 14: 1.2, 15: 2, 16: 3, 17: 2.6, 18: 1.2, 19: 0.15})
    is_real = chance(rng, 0.12)
    passband = _draw_passband(is_real, rng)
    samples = noise(rng, length)
    emissions = _populate(samples, passband, rng)
    samples = impairments.apply_response(_add_clutter(samples, rng), _draw_response(length, passband, rng))
    if chance(rng, 0.12 if len(emissions) < 3 else 0.03):
        samples = _with_gain_control(samples, rng)
    spurs = tuple(rng.uniform(0 if is_real else -0.5, 0.5, pick(rng, {0: 6, 1: 2, 2: 1, 4: 0.4})))
    for frequency in spurs:
        samples = impairments.add_spur(samples, frequency, log_uniform(rng, 0.03, 0.7), rng.uniform(0, 7))
    if chance(rng, 0.5):
        samples = impairments.iq_imbalance(samples, rng.normal(0, 0.25), rng.normal(0, 1.5))
    if chance(rng, 0.6):
        samples = samples + noise(rng, 1) * np.float32(log_uniform(rng, 0.03, 4))
    samples = _digitised(samples, 0.3 if len(emissions) == 1 else 0.06, rng)
    return Scene(samples.real.astype(np.complex64) if is_real else samples, tuple(emissions), spurs, is_real)
