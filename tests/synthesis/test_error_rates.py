"""The transmitters and the noise, through textbook receivers written here, against closed forms."""

import math

import numpy as np
import pytest
from scipy import signal, stats

from rxlearn.dsp.constellations import constellation
from rxlearn.synthesis.fsk import Fsk
from rxlearn.synthesis.impairments import add_noise, unit_power
from rxlearn.synthesis.linear import Linear

Q = stats.norm.sf
SYMBOLS, ROLLOFF = 60_000, 0.35


def square_qam(order):
    """Exact for Gray coding: the chance of each decision on one axis, times the bits it costs."""
    side = math.isqrt(order)
    levels, gray = np.arange(1 - side, side, 2), np.arange(side) ^ (np.arange(side) >> 1)
    edges = np.concatenate([[-np.inf], levels[:-1] + 1, [np.inf]])

    def rate(esn0):
        chances = np.diff(stats.norm.cdf(edges, levels[:, None], np.sqrt((order - 1) / 3 / esn0)))
        return (chances * np.bitwise_count(gray[:, None] ^ gray)).sum() / side / math.log2(side)

    return rate


def root_raised_cosine(time):
    time = time + 1e-7  # steps off the removable singularities
    top = np.sin(np.pi * time * (1 - ROLLOFF)) + 4 * ROLLOFF * time * np.cos(np.pi * time * (1 + ROLLOFF))
    return top / (np.pi * time * (1 - (4 * ROLLOFF * time) ** 2))


def assert_error_rate(sent, decided, order, expected):
    bits = len(sent) * math.log2(order)
    assert expected * bits > 500
    assert np.bitwise_count(sent ^ decided).sum() / bits == pytest.approx(expected, rel=0.08)


@pytest.mark.parametrize("sps", [3, 8])
@pytest.mark.parametrize(
    ("name", "esn0_db", "theory"),
    [
        ("bpsk", 2, lambda esn0: Q(np.sqrt(2 * esn0))),
        ("qpsk", 6, lambda esn0: Q(np.sqrt(esn0))),
        ("8psk", 11, lambda esn0: 2 / 3 * Q(np.sqrt(2 * esn0) * np.sin(np.pi / 8))),
        ("16qam", 13, square_qam(16)),
        ("64qam", 19, square_qam(64)),
    ],
)
def test_matched_filter(name, esn0_db, theory, sps):
    rng, points, esn0 = np.random.default_rng(1), constellation(name), 10 ** (esn0_db / 10)
    sent = rng.integers(len(points), size=SYMBOLS)
    wave = unit_power(Linear(name, 1 / sps, "rrc", ROLLOFF).shape(points[sent], SYMBOLS * sps))
    taps = root_raised_cosine(np.arange(-12 * sps, 12 * sps + 1) / sps) / sps
    heard = signal.oaconvolve(add_noise(wave, sps / esn0, rng), taps, "same")[::sps]
    decided = np.abs(heard[:, None] - points).argmin(axis=1)
    assert_error_rate(sent, decided, len(points), theory(esn0))


@pytest.mark.parametrize(
    ("order", "index", "continuous"), [(2, 1, True), (2, 2, False), (4, 1, True), (8, 1, True)]
)
def test_noncoherent_fsk(order, index, continuous):
    rng, sps, esn0 = np.random.default_rng(2), 16, 5.0
    sent = rng.integers(order, size=SYMBOLS)
    wave = Fsk(order, 1 / sps, index, continuous_phase=continuous).shape(sent, SYMBOLS * sps)
    tones = np.exp(-2j * np.pi * np.outer(np.arange(sps), np.arange(order) - (order - 1) / 2) * index / sps)
    decided = np.abs(add_noise(wave, sps / esn0, rng).reshape(-1, sps) @ tones).argmax(axis=1)
    wrong = sum(
        (-1) ** (k + 1) * math.comb(order - 1, k) / (k + 1) * math.exp(-esn0 * k / (k + 1))
        for k in range(1, order)
    )
    assert_error_rate(sent, decided, order, wrong * order / 2 / (order - 1))
