"""Fresh training examples: mixtures for a supervised network, and noisy signals for a diffusion prior."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rxlearn.dsp.arrays import Reals, Samples
from rxlearn.dsp.bands import delaying, samples_of, spectrum_of
from rxlearn.dsp.tuning import phasor
from rxlearn.runtime.waveforms import as_channels
from rxlearn.separation.diffusion import SCALES, SIGMAS, white
from rxlearn.separation.trials import draw_stretch
from rxlearn.separation.wanted import WantedSignal

_SPARE = 32  # samples at each end of a stretch, which a delay wraps round
_DETUNING = 2e-4  # cycles a sample


def _sent(signal: WantedSignal, rng: np.random.Generator, count: int, length: int) -> Samples:
    """Consecutive stretches of one aligned transmission."""
    samples = signal.transmit_random(int(count * length / signal.period) + 1, rng)
    return samples[: count * length].reshape(count, length)


def _stretches(pieces: Sequence[Samples], rng: np.random.Generator, count: int, length: int) -> Samples:
    return np.stack([draw_stretch(pieces, length, rng) for _ in range(count)])


@dataclass(frozen=True, eq=False)
class Mixtures:
    """`signal` under `pieces` at an SINR in `range_db`. `augment` delays, detunes and fades them."""

    pieces: Sequence[Samples]
    signal: WantedSignal
    range_db: tuple[float, float]
    augment: bool = False

    def __call__(self, rng: np.random.Generator, count: int, length: int) -> tuple[dict[str, Reals], Reals]:
        wanted = _sent(self.signal, rng, count, length)
        others = _stretches(self.pieces, rng, count, length + 2 * _SPARE * self.augment)
        if self.augment:
            delay, turning, fading = rng.uniform(-1, 1, (3, count, 1))
            ramp = delaying(-delay / 2, others.shape[1])
            others = samples_of(spectrum_of(others) * ramp)[:, _SPARE:-_SPARE]
            others *= phasor(2 * np.pi * _DETUNING * turning * np.arange(length))
            others *= 1 + 0.2 * fading * np.linspace(-1, 1, length)
        gains = np.sqrt(self.signal.aligned_power * 10 ** (-rng.uniform(*self.range_db, (count, 1)) / 10))
        return {"samples": as_channels(wanted + gains.astype(np.float32) * others)}, as_channels(wanted)


@dataclass(frozen=True, eq=False)
class Diffused:
    """`pieces`, and a `signal` as a second source if given, each at a random step of the diffusion."""

    pieces: Sequence[Samples]
    signal: WantedSignal | None = None

    def __call__(
        self, rng: np.random.Generator, count: int, length: int
    ) -> tuple[dict[str, NDArray[Any]], Reals]:
        sources = [_stretches(self.pieces, rng, count, length)]
        clean = np.stack(sources + ([_sent(self.signal, rng, count, length)] if self.signal else []), axis=1)
        steps, noise = rng.integers(len(SIGMAS), size=clean.shape[:2]), white(rng, clean.shape)
        noisy = SCALES[steps, None] * clean + SIGMAS[steps, None] * noise
        return {"samples": as_channels(noisy), "steps": steps}, as_channels(noise)


def longest_example(pieces: Sequence[Samples]) -> int:
    return max(map(len, pieces)) - 2 * _SPARE
