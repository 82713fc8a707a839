"""A diffusion prior: its schedule, its estimate of a clean signal, and drawing from it.

The network sees SCALES x signal + SIGMAS x noise. Everything else here is divided by that scale, so a signal
at some step is itself plus DEVIATIONS x noise. Noise has unit variance in each of I and Q.
"""

from dataclasses import dataclass

import numpy as np

from rxlearn.dsp.arrays import Integers, Samples
from rxlearn.runtime.waveforms import WaveformNetwork

_KEPT = np.cumprod(1 - np.linspace(1e-4, 0.05, 50))
SCALES, SIGMAS = np.sqrt([_KEPT, 1 - _KEPT], dtype=np.float32)
DEVIATIONS = SIGMAS / SCALES
INTERFERER, WANTED = range(2)
_LANGEVIN_STEP, _SETTLING = 0.2, 50


def white(rng: np.random.Generator, shape: tuple[int, ...]) -> Samples:
    """Noise of unit variance in each of I and Q."""
    return rng.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0]


def langevin(state: Samples, pull: Samples, noise: Samples) -> Samples:
    """One step, where the score is `pull` over the variance that `noise` has."""
    return np.asarray(state + _LANGEVIN_STEP * pull + (2 * _LANGEVIN_STEP) ** 0.5 * noise)


@dataclass(frozen=True)
class DiffusionPrior:
    """Of the interferer at unit power, and perhaps of the wanted signal, in a block from `start` on."""

    network: WaveformNetwork
    start: int = 0

    def clean(self, noisy: Samples, steps: Integers) -> Samples:
        """Each posterior mean, from `noisy` (batch, sources, time) at `steps` (batch, sources)."""
        noise = self.network.run(noisy * SCALES[steps, None], self.start, steps)
        return np.asarray(noisy - DEVIATIONS[steps, None] * noise)

    def reverse(self, noisy: Samples, first: int, rng: np.random.Generator, settling: int = 0) -> Samples:
        """Each source (sources, time) as it may have been, had step `first` made `noisy` (time,) of it.

        It begins with so many `settling` steps of Langevin dynamics.
        """
        state = np.tile(noisy, (1, self.network.build.sources, 1))

        def clean(step: int) -> Samples:
            return self.clean(state, np.full(state.shape[:2], step))

        for _ in range(settling):
            state = langevin(state, clean(first) - state, DEVIATIONS[first] * white(rng, noisy.shape))
        for step in range(first, 0, -1):
            kept = (DEVIATIONS[step - 1] / DEVIATIONS[step]) ** 2
            fresh = DEVIATIONS[step - 1] * np.sqrt(1 - kept) * white(rng, noisy.shape)
            state = kept * state + (1 - kept) * clean(step) + fresh
        return np.asarray(clean(0)[0])

    def sample(self, count: int, rng: np.random.Generator) -> Samples:
        """`count` new samples of each source."""
        # The last step still holds some signal, so plain noise has to settle into its distribution.
        return self.reverse(DEVIATIONS[-1] * white(rng, (count,)), len(SIGMAS) - 1, rng, _SETTLING)
