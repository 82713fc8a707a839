import numpy as np
import pytest

from rxlearn.dsp.tuning import tone
from rxlearn.synthesis import impairments
from rxlearn.synthesis.draws import noise


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def mean_power(samples):
    return np.mean(np.abs(samples) ** 2)


def test_noise_is_white_circular_and_gaussian(rng):
    made = impairments.add_noise(np.zeros(400_000, np.complex64), 4.0, rng) / 2
    assert mean_power(made) == pytest.approx(1, rel=0.01)
    assert np.mean(np.abs(made) ** 4) == pytest.approx(2, rel=0.02)
    assert max(abs(np.mean(made**2)), abs(np.mean(made[1:] * made[:-1].conj()))) < 0.01


@pytest.mark.parametrize(("gain_db", "skew_degrees"), [(1, 0), (0, 5), (-0.5, 2)])
def test_image_rejection(gain_db, skew_degrees):
    lines = np.abs(np.fft.fft(impairments.iq_imbalance(tone(5 / 64, 64), gain_db, skew_degrees))) ** 2
    gain, cosine = 10 ** (gain_db / 20), np.cos(np.radians(skew_degrees))
    expected = (1 + 2 * gain * cosine + gain**2) / (1 - 2 * gain * cosine + gain**2)
    assert lines[5] / lines[-5] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("count", [1000, 1024, 4097])
def test_phase_noise_has_its_linewidth(count, rng):
    """A Lorentzian line of full width w has the correlation exp(-pi w lag)."""
    wave = impairments.phase_noise(np.ones((1500, count), np.complex64), 1e-3, rng)
    for lag in (100, 300):
        correlation = np.mean(wave[:, lag:] * wave[:, :-lag].conj()).real
        assert -np.log(correlation) / (np.pi * lag) == pytest.approx(1e-3, rel=0.06)


def test_eight_bit_noise_is_a_twelfth_of_a_step_squared(rng):
    wave = noise(rng, 100_000)
    rounded = impairments.digitise(wave, 5.0, 8)
    assert mean_power(rounded - wave / 5) == pytest.approx(2 * (2 / 256) ** 2 / 12, rel=0.02)
    assert len(np.unique(impairments.digitise(wave, 1.0, 8).real)) == 256


def test_clipping_acts_on_i_and_q_apart():
    wave = np.array([1 + 5j, -7 - 0.5j], np.complex64)
    np.testing.assert_allclose(impairments.digitise(wave, 2.0, None), [0.5 + 1j, -1 - 0.25j])


@pytest.mark.parametrize("turns", [0, 0.2, 0.45, 3, 40])
def test_echoes_have_their_delays_and_powers_at_any_doppler(turns, rng):
    clicks = np.zeros((3000, 400), np.complex64)
    clicks[:, ::10] = 1
    heard = impairments.multipath(clicks, np.array([2.0, 7.0]), np.array([0.5, 0.2]), turns / 400, rng)
    profile = np.mean(np.abs(heard.reshape(-1, 10)) ** 2, axis=0)
    np.testing.assert_allclose(profile, [1, 0, 0.25, 0, 0, 0, 0, 0.04, 0, 0], rtol=0.06)


@pytest.mark.parametrize("count", [512, 300_000])
def test_offset_drift_and_phase(count):
    offsets, time = np.array([[0.1], [-0.3]]), np.arange(count) - count / 2
    moved = impairments.shift(np.ones((2, count), np.complex64), offsets, 0.02, 1.0)
    expected = np.exp(1j * (1 + 2 * np.pi * (offsets * time + 0.02 / count * time**2 / 2)))
    np.testing.assert_allclose(moved, expected, atol=1e-3)


@pytest.mark.parametrize("frequency", [0.0, 0.25])
def test_a_spur(frequency):
    spur = impairments.add_spur(np.zeros(64, np.complex64), frequency, 0.5, np.pi / 2)
    np.testing.assert_allclose(spur, 0.5j * tone(frequency, 64), atol=1e-4)


def test_the_filter_is_3_db_down_at_its_cutoff():
    gain = impairments.lowpass_response(np.fft.fftfreq(64), 0.125, 4)
    passed = [mean_power(impairments.apply_response(tone(f, 64), gain)) for f in (0, -0.125, 0.25)]
    assert passed == pytest.approx([1, 1 / 2, 1 / 257], rel=1e-3)
