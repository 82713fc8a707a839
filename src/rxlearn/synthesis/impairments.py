"""What links and receivers do to a signal.

Each function takes samples (..., n). A parameter typed `Each` is one number, or one a row (rows, 1).
"""

import math
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import fft

from rxlearn.dsp.arrays import Reals, Samples
from rxlearn.dsp.spectra import power
from rxlearn.dsp.tuning import phasor
from rxlearn.synthesis.draws import noise, stretched

Each = float | Reals


def _single(value: Each) -> Reals:
    return np.asarray(value, np.float32)


def _sweep(count: int, phase: Each, slope: Each, curve: Each = 0.0) -> Samples:
    """exp(j (phase + slope t + curve t^2)) for t from 0 to `count`."""
    reach = np.max(np.abs(phase) + count * (np.abs(slope) + count * np.abs(curve)))
    # Single precision is twice as fast, and good to a milliradian this far.
    kind: type[np.floating[Any]] = np.float32 if reach < 4096 else np.float64
    time = np.arange(count, dtype=kind)
    return phasor(np.asarray(phase, kind) + time * (np.asarray(slope, kind) + np.asarray(curve, kind) * time))


def unit_power(samples: Samples) -> Samples:
    """Each row scaled to a mean power of 1."""
    # NumPy divides complex numbers many times more slowly than it multiplies them.
    return np.asarray(samples * (power(samples).mean(axis=-1, keepdims=True) + 1e-20) ** -0.5, np.complex64)


def compress(samples: Samples, backoff_db: float) -> Samples:
    """Rapp's amplifier, saturating `backoff_db` above a power of 1."""
    return np.asarray(samples / (1 + (power(samples) / 10 ** (backoff_db / 10)) ** 2) ** 0.25)


def _fading(shape: tuple[int, ...], turns: float, rng: Generator) -> Samples:
    """Rayleigh gains of unit power that go through about `turns` fades along the last axis."""
    *rows, count = shape
    knots, likeness = noise(rng, *rows, int(2 * turns) + 2), 0.0
    if turns < 0.5:  # less than one fade: move only part of the way to the next value
        likeness = math.cos(math.pi * turns)
        knots[..., 1] = likeness * knots[..., 0] + math.sin(math.pi * turns) * knots[..., 1]
    gains = np.empty(shape, np.complex64)
    # A straight line between two random values has less power than its ends.
    way = stretched(np.arange(knots.shape[-1]) % 2.0, count)
    gains.real, gains.imag = stretched(knots.real, count), stretched(knots.imag, count)
    return np.asarray(gains * (1 - 2 * (1 - likeness) * way * (1 - way)) ** -0.5)


def multipath(samples: Samples, delays: Reals, gains: Reals, doppler: float, rng: Generator) -> Samples:
    """Add Rayleigh echoes of rms `gains`, `delays` samples late, at a Doppler in cycles a sample."""
    count = samples.shape[-1]
    result = samples.copy()
    for delay, gain in zip(delays, gains, strict=True):
        whole, part = divmod(float(delay), 1)
        early = samples[..., : max(count - int(whole), 0)]
        if early.size:
            echo = early * (float(gain) * (1 - part))
            echo[..., 1:] += early[..., :-1] * (float(gain) * part)
            result[..., int(whole) :] += echo * _fading(echo.shape, echo.shape[-1] * doppler, rng)
    return result


def shift(samples: Samples, offset: Each, drift: Each = 0.0, phase: Each = 0.0) -> Samples:
    """Move by `offset` cycles a sample at mid-time, sliding by `drift` from first sample to last."""
    count = samples.shape[-1]
    start = phase + np.pi * count * (drift / 4 - offset)
    return samples * _sweep(count, start, np.pi * (2 * offset - drift), np.pi * drift / count)


def phase_noise(samples: Samples, linewidth: Each, rng: Generator, step: int = 8) -> Samples:
    """A random walk in phase, drawn every `step` samples, of Lorentzian full width `linewidth`."""
    *rows, count = samples.shape
    walk = np.cumsum(rng.standard_normal((*rows, count // step + 2)), axis=-1)
    return samples * phasor(stretched(walk * np.sqrt(2 * np.pi * linewidth * step), count))


def add_noise(samples: Samples, noise_power: Each, rng: Generator) -> Samples:
    """Add white Gaussian noise of `noise_power` over the whole band."""
    return samples + noise(rng, *samples.shape) * np.sqrt(_single(noise_power))


def add_spur(samples: Samples, frequency: Each, amplitude: Each, phase: Each) -> Samples:
    """Add a tone; at frequency zero it is a DC offset."""
    count = samples.shape[-1] if np.any(frequency) else 1
    return samples + _single(amplitude) * _sweep(count, phase, 2 * np.pi * frequency)


def lowpass_response(frequency: Reals, cutoff: Each, order: Each) -> Reals:
    """A Butterworth filter's gain."""
    return np.asarray(1 / np.sqrt(1 + np.minimum(np.abs(frequency) / cutoff, 3) ** (2 * order)))


def apply_response(samples: Samples, gain: Reals) -> Samples:
    """Filter by `gain`, given at the frequencies of `fftfreq(n)`."""
    return np.asarray(fft.ifft(fft.fft(samples) * _single(gain)))


def iq_imbalance(samples: Samples, gain_db: Each, skew_degrees: Each) -> Samples:
    """Give Q a gain of `gain_db` against I and lean it `skew_degrees` towards I."""
    gain, skew = 10 ** (_single(gain_db) / 20), np.radians(_single(skew_degrees))
    return np.asarray(samples.real + 1j * gain * (samples.imag * np.cos(skew) + samples.real * np.sin(skew)))


def digitise(samples: Samples, full_scale: Each, bits: int | None) -> Samples:
    """Clip I and Q at `full_scale` and, if `bits` is given, round them. Full scale becomes 1."""
    parts = np.clip(np.ascontiguousarray(samples * (1 / _single(full_scale))).view(np.float32), -1, 1)
    if bits:
        half = 2 ** (bits - 1)
        parts = (np.minimum(np.floor(parts * half), half - 1) + 0.5) / half
    return np.asarray(parts.view(np.complex64))
