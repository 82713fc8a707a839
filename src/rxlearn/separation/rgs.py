"""Alpha-RGS, of Jayashankar et al., "Score-based Source Separation with Applications to Digital Communication
Signals", and the two methods that it is compared with.

Each of its two gradients is a signal-to-noise ratio times the way from the estimate to what one prior makes
of a noisy copy of it. We call that the prior's vote. With omega = kappa^2 the two votes weigh alike.
"""

from dataclasses import dataclass

import numpy as np

from rxlearn.dsp.arrays import Samples
from rxlearn.dsp.decisions import Belief, decide
from rxlearn.dsp.spectra import power
from rxlearn.errors import RxlearnError
from rxlearn.runtime.waveforms import WaveformNetwork
from rxlearn.separation.diffusion import DEVIATIONS, INTERFERER, WANTED, DiffusionPrior, langevin, white
from rxlearn.separation.wanted import WantedSignal, matched_symbols, waveform


@dataclass(frozen=True)
class Descent:
    """The defaults are the paper's.

    Attributes:
        rate: The first step size. It falls along a cosine.
        omega: The weight of the interferer's prior. None is kappa^2, and 1 is plain MAP.
        quick: Steps stay among the symbols' waveforms and never overshoot a vote, and draws come in opposite
            pairs. Far fewer and longer steps then do.
    """

    iterations: int = 20_000
    rate: float = 5e-3
    omega: float | None = None
    quick: bool = False

    def __post_init__(self) -> None:
        if not (type(self.iterations) is int and 1 <= self.iterations <= 10**6 and 0 < self.rate <= 1):
            raise RxlearnError("alpha-RGS takes from 1 to 1,000,000 iterations, at a rate of at most 1")
        if not (self.omega is None or 0 <= self.omega < np.inf):
            raise RxlearnError(f"omega must be 0 or more, not {self.omega:g}")


QUICK = Descent(32, 0.7, quick=True)


class _Problem:
    """One mixture, and the two priors' votes on it."""

    def __init__(self, network: WaveformNetwork, mixture: Samples, signal: WantedSignal, start: int) -> None:
        self.mixture, self.prior = mixture, DiffusionPrior(network, start)
        self.kappa = float(np.sqrt(max(power(mixture).mean() - signal.aligned_power, 1e-2)))
        self._link = signal.link(signal.layout(len(mixture)))
        self._link.place(start)
        self._learned = network.build.sources > WANTED

    def decided(self, samples: Samples) -> Samples:
        """The remodulated decisions of the matched filter."""
        return waveform(self._link, self._posterior(matched_symbols(self._link, samples), 1e-2))

    def projected(self, samples: Samples) -> Samples:
        return waveform(self._link, matched_symbols(self._link, samples))

    def noise(self, rng: np.random.Generator) -> Samples:
        """As the wanted signal's prior expects it."""
        if self._learned:
            return white(rng, self.mixture.shape)
        return waveform(self._link, white(rng, self._link.gains.shape))

    def votes(
        self, estimate: Samples, steps: tuple[int, int], signs: tuple[int, ...], rng: np.random.Generator
    ) -> tuple[Samples, Samples]:
        """The wanted signal as the interferer's prior and its own see it, after a draw of each sign."""
        spreads = np.outer(DEVIATIONS[list(steps)], signs).astype(np.float32)
        sources = [(self.mixture - estimate) / self.kappa, estimate][: 1 + self._learned]
        noisy = [
            each + spread[:, None] * white(rng, each.shape)
            for each, spread in zip(sources, spreads, strict=False)
        ]
        levels = np.tile(steps[: len(sources)], (len(signs), 1))
        clean = self.prior.clean(np.stack(noisy, axis=1), levels).mean(axis=0)
        by_interferer = self.mixture - self.kappa * clean[INTERFERER]
        if self._learned:
            return by_interferer, clean[WANTED]
        symbols = matched_symbols(self._link, estimate)
        seen = symbols + spreads[WANTED, :, None, None] * white(rng, symbols.shape)
        return by_interferer, waveform(
            self._link, self._posterior(seen, DEVIATIONS[steps[WANTED]]).mean(axis=0)
        )

    def _posterior(self, seen: Samples, deviation: float) -> Samples:
        return decide(Belief(seen, np.full(1, 2 * deviation**2, np.float32)), self._link.points).mean


@dataclass(frozen=True, eq=False)
class ScoreBased:
    """The three methods, each an `Estimator`, for the diffusion prior in `network`."""

    network: WaveformNetwork
    descent: Descent
    seed: int = 0

    def alpha_rgs(self, mixture: Samples, signal: WantedSignal, start: int) -> Samples:
        problem, rng, descent = *self._begin(mixture, signal, start), self.descent
        estimate = problem.decided(mixture)
        weights = np.array([1 if descent.omega is None else descent.omega / problem.kappa**2, 1])
        for done in np.arange(descent.iterations) / descent.iterations:
            rate = 1e-6 + descent.rate * (1 + np.cos(np.pi * done)) / 2
            # The first level would overshoot fiftyfold at the paper's step size.
            steps = rng.integers(1, len(DEVIATIONS), size=2)
            shares = rate / DEVIATIONS[steps] ** 2
            theirs, own = problem.votes(estimate, tuple(steps), (1, -1) if descent.quick else (1,), rng)
            if descent.quick:
                theirs, shares = problem.projected(theirs), np.minimum(shares, 0.5)
            first, second = (shares * (weights / weights.max() if descent.quick else weights)).tolist()
            estimate = estimate + first * (theirs - estimate) + second * (own - estimate)
        return estimate

    def basis(self, mixture: Samples, signal: WantedSignal, start: int) -> Samples:
        """Annealed Langevin dynamics, with the interferer tied to what the estimate leaves."""
        problem, rng = self._begin(mixture, signal, start)
        estimate, weight = problem.decided(mixture), min(1 / problem.kappa**2, 4)
        for step in np.linspace(len(DEVIATIONS) - 1, 0, 2 * self.descent.iterations).round().astype(int):
            theirs, own = problem.votes(estimate, (step, step), (0,), rng)
            pull = own - estimate + weight * (theirs - estimate)
            estimate = langevin(estimate, pull, DEVIATIONS[step] * problem.noise(rng))
        return estimate

    def reverse_diffusion(self, mixture: Samples, signal: WantedSignal, start: int) -> Samples:
        """Takes the wanted signal for the noise of one step of the interferer's diffusion."""
        problem, rng = self._begin(mixture, signal, start)
        first = int(np.abs(DEVIATIONS * problem.kappa - np.sqrt(signal.aligned_power / 2)).argmin())
        interferer: Samples = problem.prior.reverse(mixture / problem.kappa, first, rng)[INTERFERER]
        return mixture - problem.kappa * interferer

    def _begin(
        self, mixture: Samples, signal: WantedSignal, start: int
    ) -> tuple[_Problem, np.random.Generator]:
        return _Problem(self.network, mixture, signal, start), np.random.default_rng([self.seed, start])
