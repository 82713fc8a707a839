"""Planted signals for the front end's and the classifier's tests."""

import numpy as np
import pytest

from rxlearn.synthesis.draws import noise
from rxlearn.synthesis.emitters import emit


class Air:
    """Unit white noise to which known signals are added."""

    def __init__(self, length=1 << 17, seed=0):
        self.rng = np.random.default_rng(seed)
        self.samples = noise(self.rng, length)

    def add(self, transmitter, center=0.2, width=0.05, level_db=20, bursts=((20_000, 100_000),)):
        """`level_db` is the SNR in `width`. Returns the truth about the signal."""
        return emit(self.samples, "planted", list(bursts), center, width, level_db, self.rng, transmitter)


@pytest.fixture
def make_air():
    return Air


@pytest.fixture
def air():
    return Air()
