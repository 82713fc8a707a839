"""What `learn` was asked for, checked."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from rxlearn.errors import RxlearnError
from rxlearn.runtime.waveforms import WaveformNetwork
from rxlearn.separation.methods import METHODS, NEURAL, SCORE_BASED, SUPERVISED, Method, Size, served_by
from rxlearn.separation.model import InterferenceModel
from rxlearn.separation.rgs import QUICK, Descent
from rxlearn.separation.wanted import WantedSignal
from rxlearn.training.plan import Report


@dataclass(frozen=True, eq=False, kw_only=True)
class Request:
    """The arguments of `learn`. A size or a signal that was left out is as `base` has it."""

    method: Method
    size: Size | None
    signal: WantedSignal | None
    minutes: float | None
    steps: int | None
    base: InterferenceModel | None
    learned_score: bool
    iterations: int | None
    omega: float | None
    seed: int
    device: str
    folder: Path | None
    report: Report

    def __post_init__(self) -> None:
        method, base, network = self.method, self.base, self.network
        if method not in METHODS or self.size not in (None, "small", "full"):
            raise RxlearnError(f"the method must be one of {', '.join(METHODS)}, and the size small or full")
        if self.seed < 0 or not all(
            each is None or 0 < each < math.inf for each in (self.minutes, self.steps)
        ):
            raise RxlearnError("the seed must be 0 or more, and minutes and steps above 0")
        if method not in NEURAL and (base or self.steps):
            raise RxlearnError(f"--from and --steps are for the networks: {', '.join(NEURAL)}")
        if method not in SCORE_BASED and (
            self.learned_score or (self.iterations, self.omega) != (None, None)
        ):
            raise RxlearnError(f"--learned-score, --iterations and --omega are for {', '.join(SCORE_BASED)}")
        if base and not (network and method in served_by(base.method) and network.build.size == self.scale):
            held = f"a {network.build.size} {base.method}" if network else "no network"
            raise RxlearnError(f"--from: that model is {held}, and cannot become a {self.scale} {method}")
        if network and self.learned_score and network.build.sources == 1:
            raise RxlearnError("--from: that model has no learned score for the wanted signal")
        if self.learns_signal and not self.wanted:
            raise RxlearnError(f"{method} learns one wanted signal; name it, as in --signal qpsk --sps 16")
        _ = self.descent
        if self.device not in ("auto", "cpu"):  # These two are always there, and need no torch to say so.
            from rxlearn.training.hardware import choose_device

            choose_device(self.device)

    @property
    def network(self) -> WaveformNetwork | None:
        return self.base.neural.network if self.base and self.base.neural else None

    @property
    def wanted(self) -> WantedSignal | None:
        return self.signal or (self.base.signal if self.base else None)

    @property
    def scale(self) -> str:
        """A published network would train for days at its own size, so that has to be asked for."""
        usual = "small" if self.method in NEURAL else "full"
        return self.size or (self.network.build.size if self.network else usual)

    @property
    def learns_signal(self) -> bool:
        both = self.network is not None and self.network.build.sources == 2
        return self.method in SUPERVISED or self.learned_score or both

    @property
    def descent(self) -> Descent | None:
        if self.method not in SCORE_BASED:
            return None
        usual = QUICK if self.scale == "small" else Descent()
        iterations = usual.iterations if self.iterations is None else self.iterations
        return replace(usual, iterations=iterations, omega=self.omega)
