import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from rxlearn.dsp import spectra
from rxlearn.dsp.tuning import tone


@pytest.mark.parametrize("size", [64, 512])
def test_white_noise_has_its_power_in_every_bin(size):
    samples = np.random.default_rng(0).standard_normal(1 << 19, np.float32).view(np.complex64)
    np.testing.assert_allclose(spectra.density(samples, size), 2, rtol=0.2)
    assert spectra.density(samples, size).mean() == pytest.approx(2, rel=0.01)


@settings(derandomize=True, deadline=None)
@given(st.floats(-0.45, 0.45), st.sampled_from([64, 256, 1024]))
def test_a_tone_keeps_its_power_and_place(frequency, size):
    density = spectra.density(3 * tone(frequency, 16_000), size)
    assert density.mean() == pytest.approx(9, rel=0.02)
    assert abs(spectra.frequencies(size)[density.argmax()] - frequency) <= 0.51 / size


def test_occupied_band_of_known_shapes():
    flat = np.repeat([0.0, 1.0, 0.0], [100, 200, 50])
    assert spectra.occupied(flat) == pytest.approx((101, 299))
    bell = stats.norm.pdf(np.arange(1000) + 0.5, 400, 50)
    assert spectra.occupied(bell, 0.9) == pytest.approx(stats.norm.interval(0.9, 400, 50), abs=0.05)
    assert spectra.occupied(np.zeros(8)) == (0, 8)


def test_decibels_and_powers_of_two():
    assert spectra.decibels(100.0) == pytest.approx(20)
    assert -1000 < spectra.decibels(0.0) < -200
    assert [spectra.power_of_two(limit) for limit in (0, 1, 7.9, 8, 1025)] == [1, 1, 4, 8, 1024]
