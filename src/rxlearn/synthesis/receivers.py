"""A random receiver: its filter, its own noise and tones, its gain control and its converter."""

import numpy as np
from numpy.random import Generator
from scipy import fft

from rxlearn.dsp import spectra
from rxlearn.dsp.arrays import Reals, Samples
from rxlearn.dsp.tuning import phasor, tone
from rxlearn.synthesis import impairments
from rxlearn.synthesis.draws import chance, log_uniform, noise, pick, wander

_RESPONSE_POINTS = 2048  # a scene's length is a multiple of this


def draw_passband(is_real: bool, rng: Generator) -> tuple[float, float]:
    """Edges in cycles a sample: an audio channel, the whole band, most of it, or one filtered channel."""
    if is_real:
        high = 0.49 if chance(rng, 0.4) else log_uniform(rng, 0.05, 0.45)
        return high * log_uniform(rng, 0.02, 0.15), high
    half = rng.uniform(*pick(rng, {(0.5, 0.5): 0.55, (0.36, 0.48): 0.22, (0.06, 0.36): 0.23}))
    return -half, half


def _draw_response(passband: tuple[float, float], rng: Generator) -> Reals:
    """Gain against frequency, in FFT order: the filter, a tilt and some ripple."""
    frequency = fft.fftfreq(_RESPONSE_POINTS)
    middle, half = sum(passband) / 2, (passband[1] - passband[0]) / 2
    gain = impairments.lowpass_response(frequency - middle, half, log_uniform(rng, 3, 40))
    if half == 0.5 and chance(rng, 0.5):
        gain[:] = 1
    if chance(rng, 0.7 if middle else 0.4):
        across = np.clip((frequency - middle) / half / 2, -0.5, 0.5)
        ripple = np.cos(2 * np.pi * (across * rng.uniform(0.5, 4) + rng.random()))
        roughness = 2 if middle else 1  # audio stages are far from flat
        gain *= 10 ** (roughness * (rng.normal(0, 3) * across + rng.uniform(0, 1.2) * ripple) / 20)
    return np.asarray(gain + log_uniform(rng, 1e-4, 3e-2))


def _add_clutter(samples: Samples, stormy: float, rng: Generator) -> Samples:
    """Noise that is not white or not steady: flicker and drift at DC, humps, crashes of static."""
    length = len(samples)
    if chance(rng, 0.3):
        period = log_uniform(rng, 30, 3000)
        flicker = wander(rng, length, period) + 1j * wander(rng, length, period)
        samples = samples + flicker * np.float32(np.sqrt(log_uniform(rng, 2, 100) / period))
    if chance(rng, 0.12):  # a DC offset that creeps, or steps as the gain changes
        creep = wander(rng, length, length / log_uniform(rng, 1, 30))
        creep = np.round(creep) if chance(rng, 0.3) else creep + 0.5j * wander(rng, length, length / 3)
        samples = samples + (creep * noise(rng, 1)).astype(np.complex64) * np.float32(
            log_uniform(rng, 0.1, 4)
        )
    if chance(rng, 0.12):
        offsets = fft.fftfreq(_RESPONSE_POINTS) - rng.uniform(-0.4, 0.4)
        hump = impairments.lowpass_response(offsets, log_uniform(rng, 0.005, 0.2), rng.uniform(1, 6))
        gain = np.repeat(hump * log_uniform(rng, 0.7, 6), length // _RESPONSE_POINTS)
        samples = samples + fft.ifft(noise(rng, length) * gain.astype(np.float32), norm="ortho")
    if chance(rng, stormy):
        longest, loudest = log_uniform(rng, 10, length / 15), log_uniform(rng, 3, 100)
        for _ in range(int(log_uniform(rng, 1, 40))):
            crash = samples[rng.integers(length) :][: int(log_uniform(rng, longest / 20, longest)) + 1]
            decay = np.exp(-np.linspace(0, rng.uniform(0, 6), len(crash), dtype=np.float32))
            crackle = np.exp(
                np.float32(rng.uniform(0, 0.8)) * wander(rng, len(crash), log_uniform(rng, 3, 300))
            )
            crash += noise(rng, len(crash)) * decay * crackle * np.float32(log_uniform(rng, 1.5, loudest))
    return samples


def _with_gain_control(samples: Samples, rng: Generator) -> Samples:
    """Gain that falls while the input is strong, and creeps on its own."""
    blocks = samples.reshape(256, -1)
    memory = np.exp(-np.arange(40) / rng.uniform(1, 12))
    level = np.convolve(spectra.power(blocks).mean(axis=1), memory)[:256]
    creep = np.exp(rng.uniform(0, 0.25) * wander(rng, 256, 60))
    gain = creep * (level + level.min()) ** -rng.uniform(0, 0.4)
    return np.asarray((blocks * (gain / gain.max()).astype(np.float32)[:, None]).ravel())


def _spur(frequency: float, length: int, rng: Generator) -> Samples:
    """A tone from a clock or a switching regulator, which may wobble, hum or flutter."""
    wave = tone(frequency, length) * np.float32(log_uniform(rng, 0.03, 0.8))
    period = log_uniform(rng, 300, length)
    if chance(rng, 0.4):
        wave *= phasor(np.float32(log_uniform(rng, 0.2, 6)) * wander(rng, length, period))
    if chance(rng, 0.25):
        wave *= 1 + np.float32(rng.uniform(0, 0.3)) * wander(rng, length, max(period, length / 30))
    if chance(rng, 0.25):
        ripple = tone(log_uniform(rng, 4 / length, 0.004), length).real ** int(rng.integers(1, 4))
        wave *= 1 + ripple * noise(rng, 1) * np.float32(log_uniform(rng, 0.03, 0.3))
    return wave


def _digitised(samples: Samples, overloaded: bool, rng: Generator) -> Samples:
    peak = float(np.sqrt(spectra.power(samples).max()))
    if overloaded and peak > 12:
        full_scale = max(peak * log_uniform(rng, 0.06, 0.8), 4)
        if chance(rng, 0.5):  # the converter clips before the last filter, which then rings
            clipped = impairments.digitise(samples, full_scale, None) * np.float32(full_scale)
            gain = impairments.lowpass_response(fft.fftfreq(len(samples)), rng.uniform(0.3, 0.5), 6)
            samples = impairments.apply_response(clipped, gain)
            full_scale *= rng.uniform(0.9, 1.4)
    else:
        full_scale = max(peak * log_uniform(rng, 1, 8), log_uniform(rng, 30, 500) * chance(rng, 0.3))
    return impairments.digitise(samples, full_scale, 8 if chance(rng, 0.55) and full_scale < 500 else None)


def receive(
    samples: Samples, passband: tuple[float, float], overloaded: bool, rng: Generator
) -> tuple[Samples, tuple[float, ...]]:
    """What a random receiver records of `samples`, whose noise has unit power, and where its spurs are."""
    length, empty = len(samples), spectra.power(samples).mean() < 1.05
    response = np.repeat(_draw_response(passband, rng), length // _RESPONSE_POINTS)
    samples = impairments.apply_response(_add_clutter(samples, 0.35 if empty else 0.08, rng), response)
    if chance(rng, 0.12):
        samples = _with_gain_control(samples, rng)
    spurs = tuple(rng.uniform(0 if passband[0] > 0 else -0.5, 0.5, pick(rng, {0: 6, 1: 2, 2: 1, 4: 0.4})))
    for frequency in spurs:
        samples += _spur(frequency, length, rng)
    if chance(rng, 0.5):
        samples = impairments.iq_imbalance(samples, rng.normal(0, 0.25), rng.normal(0, 1.5))
    if chance(rng, 0.6):
        samples = samples + noise(rng, 1) * np.float32(log_uniform(rng, 0.03, 4))
    return _digitised(samples, overloaded, rng), spurs
