"""What a user may say about training a classifier. It needs no torch."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from rxlearn.errors import RxlearnError

Report = Callable[[str, float], None]


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A run ends after `epochs` or `minutes`, whichever comes first. What is None is the method's own."""

    epochs: float | None = None
    minutes: float | None = None
    batch: int | None = None
    learning_rate: float | None = None
    augment: bool = True
    seed: int = 0
    device: str = "auto"

    def __post_init__(self) -> None:
        for name in ("epochs", "minutes", "learning_rate"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise RxlearnError(f"--{name.replace('_', '-')} must be above 0, not {value:g}")
        if self.batch is not None and not 2 <= self.batch <= 1 << 16:
            raise RxlearnError(f"--batch must be from 2 to {1 << 16}, not {self.batch}")
        if not 0 <= self.seed < 1 << 63:
            raise RxlearnError(f"--seed must be 0 or more, and below 2^63, not {self.seed}")

    @property
    def identity(self) -> list[float]:
        """What a run shares with the one that it resumes, which may have been on another device."""
        return [float(value or 0) for name, value in vars(self).items() if name != "device"]

    def steps(self, examples: int, batch: int, usual: int) -> int | None:
        """The run's length in batches: `usual` if none was given, and None if only the clock ends it."""
        if self.epochs is not None:
            return max(math.ceil(self.epochs * examples / batch), 1)
        return None if self.minutes else usual
