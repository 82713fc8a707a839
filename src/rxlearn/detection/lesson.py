"""What a method learns its score from."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rxlearn.dsp.arrays import Integers, Reals
from rxlearn.store.checkpoints import Checkpoints

Scorer = Callable[[Reals], Reals]


@dataclass(frozen=True, eq=False)
class Lesson:
    """Training rows (n, features), shuffled or in the order of time.

    Attributes:
        fraction: The share of the observations that the target is expected to make up.
        image: The shape of a row, if it is a picture.
        checkpoints: Where a deep kernel resumes from, and saves to.
    """

    background: Reals
    target: Reals
    fraction: float = 1.0
    image: tuple[int, ...] | None = None
    seed: int = 0
    device: str = "auto"
    checkpoints: Checkpoints | None = None
    progress: Callable[[float], None] = lambda done: None

    def pooled(self) -> tuple[Reals, Integers]:
        """All rows, and a 1 for each of the target's."""
        return np.vstack([self.background, self.target]), np.repeat(
            [0, 1], [len(self.background), len(self.target)]
        )

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


def mixed(log_ratios: Reals, fraction: float) -> Reals:
    """The log likelihood ratio of a mixture with that `fraction` of target, from the pure target's."""
    bounded = np.clip(log_ratios, -1e3, 1e3)
    return np.asarray(
        bounded if fraction == 1 else np.logaddexp(np.log1p(-fraction), np.log(fraction) + bounded)
    )
