"""Programme material for analog transmitters: speech-like sound, music and signalling tones."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from scipy import fft

from rxlearn.dsp import pulses
from rxlearn.dsp.arrays import Reals
from rxlearn.dsp.spectra import hann
from rxlearn.dsp.tuning import phasor
from rxlearn.synthesis.draws import chance, log_uniform, stretched, wander

RATE_HZ = 16_000
_FRAME = 256
_FORMANTS_HZ = np.array([[250, 850], [850, 2300], [2200, 3100], [3200, 4200]])


def speech(count: int, rng: Generator, pauses: float = 0.2) -> Reals:
    """A source and filter voice: gliding pitch, moving formants, fricatives, syllables and pauses."""
    hop = _FRAME // 2
    frames = count // hop + 4
    length = (frames + 1) * hop
    pitch_hz = log_uniform(rng, 80, 260) * np.exp(rng.uniform(0.03, 0.2) * wander(rng, length, 3000))
    cycles = np.cumsum(pitch_hz / RATE_HZ, dtype=np.float64)
    glottis = np.diff((cycles % 1).astype(np.float32), prepend=np.float32(0)) * -10
    syllables = int(frames / rng.uniform(6, 20)) + 2
    loudness = (
        np.exp(rng.normal(0, rng.uniform(0.15, 0.45), syllables))
        * (np.repeat(rng.random(syllables), 3) > pauses)[:syllables]
    )
    loudness[rng.integers(syllables - 1)] = 1
    unvoiced = stretched((rng.random(syllables) < 0.2).astype(float), length) ** 2
    source = glottis * (1 - unvoiced) + rng.standard_normal(length, np.float32) * (0.05 + 0.4 * unvoiced)

    hertz = fft.rfftfreq(_FRAME, 1 / RATE_HZ).astype(np.float32)
    formants = stretched(rng.uniform(_FORMANTS_HZ[:, :1], _FORMANTS_HZ[:, 1:], (4, syllables)), frames)
    heights = 10 ** (-rng.uniform(4, 11) * np.arange(4, dtype=np.float32) / 20)
    resonances = 1 / (1 + ((hertz - formants[..., None]) / np.float32(rng.uniform(70, 160))) ** 2)
    tract = np.tensordot(heights, resonances, 1) + rng.uniform(0, 0.8) / (1 + (hertz / 250) ** 2)
    tract = tract + unvoiced[: frames * hop : hop, None] * 0.2 * (hertz > 2500)
    # A real tract delays some frequencies more than others, and microphones have either polarity.
    tract = tract * phasor(
        rng.uniform(0, 7) + rng.uniform(0.5, 3) * wander(rng, len(hertz), rng.uniform(3, 12))
    )
    pieces = fft.irfft(fft.rfft(sliding_window_view(source, _FRAME)[::hop] * hann(_FRAME)) * tract)
    voice = (pieces[1:, :hop] + pieces[:-1, hop:]).ravel()[:count]
    return np.asarray(voice * stretched(loudness, count) ** 2)


def music(count: int, rng: Generator) -> Reals:
    """Decaying notes with overtones over drum-like noise."""
    beat = int(log_uniform(rng, 0.1, 0.6) * RATE_HZ)
    time = np.arange(count) + rng.integers(beat)
    age = (time % beat / beat).astype(np.float32)
    sound = rng.standard_normal(count, np.float32) * np.exp(-8 * age) * log_uniform(rng, 0.03, 1)
    for _ in range(rng.integers(2, 6)):
        notes_hz = log_uniform(rng, 55, 700) * 2 ** (rng.integers(12, size=count // beat + 2) / 12)
        phase = (2 * np.pi * notes_hz[time // beat] * (time % beat) / RATE_HZ).astype(np.float32)
        sound += np.sin(phase + rng.uniform(0, 3) * np.sin(phase)) * np.exp(-rng.uniform(0, 4) * age)
    return sound


def tones(count: int, rng: Generator) -> Reals:
    """Steady tones, audio FSK or an amplitude-modulated subcarrier."""
    phase = 2 * np.pi * np.arange(count) / RATE_HZ
    if chance(rng, 0.4):
        baud, mark_hz = log_uniform(rng, 300, 2400), rng.uniform(1000, 1500)
        shifts = mark_hz * (1 + rng.uniform(0.4, 1) * rng.integers(2, size=int(count * baud / RATE_HZ) + 2))
        return np.asarray(np.sin(2 * np.pi * pulses.integral(shifts / RATE_HZ, RATE_HZ / baud, count)))
    if chance(rng, 0.3):
        return np.asarray(np.sin(2400 * phase) * (1 + 0.4 * wander(rng, count, log_uniform(rng, 6, 200))))
    pitches_hz = rng.uniform(300, 2800, (rng.integers(1, 4), 1))
    return np.asarray(np.sin(pitches_hz * phase + pitches_hz).sum(axis=0))


def programme(kind: str, count: int, rng: Generator, band_hz: tuple[float, float], emphasis: bool) -> Reals:
    """`count` samples of `kind` at RATE_HZ, filtered and compressed as for the air, with peaks near 1."""
    length = fft.next_fast_len(max(count, 512), real=True)
    if kind == "speech":
        sound = speech(length, rng, pauses=rng.uniform(-0.1, 0.35))
    else:
        sound = music(length, rng) if kind == "music" else tones(length, rng)
    sound = sound / (sound.std() + 1e-12) + log_uniform(rng, 0.002, 0.1) * rng.standard_normal(length)
    if chance(rng, 0.5):
        sound = np.tanh(sound * log_uniform(rng, 0.2, 1.5))
    hertz = fft.rfftfreq(length, 1 / RATE_HZ) + 1e-3
    response = 1 / np.sqrt((1 + (band_hz[0] / hertz) ** 6) * (1 + (hertz / band_hz[1]) ** 20))
    if emphasis:
        response *= np.hypot(1, hertz / log_uniform(rng, 400, 2500))
    sound = fft.irfft(fft.rfft(sound) * response, length)[:count]
    return np.asarray(sound / np.abs(sound).max(), np.float32)
