import itertools

import numpy as np
import pytest

from rxlearn.dsp.constellations import constellation

GRAY = {"bpsk": 2, "qpsk": 4, "8psk": 8, "16qam": 16, "64qam": 64, "256qam": 256}


@pytest.mark.parametrize(("name", "order"), (GRAY | {"32qam": 32, "16apsk": 16, "32apsk": 32}).items())
def test_distinct_points_at_unit_power(name, order):
    points = constellation(name)
    assert len(np.unique(points.round(3))) == len(points) == order
    assert np.mean(np.abs(points) ** 2) == pytest.approx(1, abs=1e-6)
    assert abs(points.mean()) < 1e-6


@pytest.mark.parametrize("name", GRAY)
def test_nearest_neighbours_differ_in_one_bit(name):
    points = constellation(name)
    distances = np.abs(points[:, None] - points) + 9 * np.eye(len(points))
    first, second = np.nonzero(distances < 1.01 * distances.min())
    assert (np.bitwise_count(first ^ second) == 1).all()


def test_16qam_follows_3gpp_38_211():
    expected = [
        (1 - 2 * b0) * (2 - (1 - 2 * b2)) + 1j * (1 - 2 * b1) * (2 - (1 - 2 * b3))
        for b0, b1, b2, b3 in itertools.product((0, 1), repeat=4)
    ]
    np.testing.assert_allclose(constellation("16qam") * np.sqrt(10), expected, atol=1e-6)


def test_psk_conventions():
    np.testing.assert_allclose(constellation("bpsk"), [1, -1], atol=1e-6)
    np.testing.assert_allclose(constellation("qpsk") * 2**0.5, [1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j], atol=1e-6)
    assert constellation("8psk")[0] == pytest.approx(1)
