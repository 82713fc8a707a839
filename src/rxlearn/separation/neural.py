"""A published method's trained network, set to work."""

from dataclasses import dataclass, replace

import numpy as np

from rxlearn.dsp.arrays import Samples
from rxlearn.dsp.tuning import tone
from rxlearn.runtime.waveforms import WaveformNetwork
from rxlearn.separation.methods import SCORE_BASED, Method
from rxlearn.separation.rgs import Descent, ScoreBased
from rxlearn.separation.wanted import WantedSignal
from rxlearn.separation.waveform import Estimator

_MOST_TRIED_ITERATIONS, _WORTH_TRYING_S = 500, 600


@dataclass(frozen=True, eq=False)
class Neural:
    """A trained `network`. A diffusion prior also has the `descent` that alpha-RGS takes on it.

    `resumed_from` is the step of the checkpoint that its training took up, or 0. It is not saved.
    """

    network: WaveformNetwork
    descent: Descent | None = None
    resumed_from: int = 0

    @property
    def is_slow(self) -> bool:
        """Whether a few trials on a CPU would take far longer than its training did."""
        build = self.network.build
        if self.descent:
            return build.size == "full" or self.descent.iterations > _MOST_TRIED_ITERATIONS
        return build.size == "full" and build.seconds < _WORTH_TRYING_S

    def tried(self, method: Method) -> list[Method]:
        """The receivers that get a plan each, in order, when it is learned for `method`."""
        return list(dict.fromkeys([method, *(SCORE_BASED if self.descent else ())]))

    def estimator(self, method: Method, shift: float, seed: int) -> Estimator:
        """`method`, for a receiver that hears everything `shift` cycles a sample higher."""

        def estimate(mixture: Samples, signal: WantedSignal, start: int) -> Samples:
            there = replace(signal, offset=signal.offset - shift)
            turning = tone(shift, len(mixture), start)
            return np.asarray(self._run(method, mixture * turning.conj(), there, start, seed) * turning)

        return estimate

    def _run(self, method: Method, mixture: Samples, signal: WantedSignal, start: int, seed: int) -> Samples:
        if self.descent is None:
            return np.asarray(self.network.run(mixture[None], start)[0])
        methods = ScoreBased(self.network, self.descent, seed)
        by_name = {"basis": methods.basis, "reverse-diffusion": methods.reverse_diffusion}
        return by_name.get(method, methods.alpha_rgs)(mixture, signal, start)
