import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rxlearn.dsp import bands
from rxlearn.dsp.pulse_train import PulseTrain
from rxlearn.dsp.tuning import tone
from rxlearn.synthesis.draws import noise

quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)


@quick
@given(st.sampled_from([4, 16, 64]), st.integers(2, 20), st.integers(0, 99))
def test_cells_give_the_samples_back(size, frames, seed):
    samples = noise(np.random.default_rng(seed), size * frames)
    assert np.allclose(bands.from_cells(bands.to_cells(samples, size)), samples, atol=1e-5)


def test_white_noise_has_its_power_in_every_band_and_cell():
    cut = bands.Band(0.3, 8).cut(bands.spectrum_of(3 * noise(np.random.default_rng(0), 2**17)))
    assert np.mean(np.abs(bands.to_cells(cut, 16)) ** 2, axis=0) == pytest.approx(9, rel=0.1)


def test_a_band_moves_its_centre_to_zero_even_across_the_edge():
    cut = bands.Band(0.5, 4).cut(bands.spectrum_of(tone(-0.5 + 1 / 32, 1024)))
    assert np.allclose(cut, 2 * tone(1 / 8, 256), atol=1e-4)


def test_toeplitz_is_the_covariance_of_a_one_pole_process():
    pole = 0.8 * np.exp(0.5j)
    density = 1 / np.abs(1 - pole * np.exp(-2j * np.pi * np.fft.fftfreq(1024))) ** 2
    assert bands.toeplitz_of(density, 6)[:, 0] == pytest.approx(pole ** np.arange(6) / (1 - 0.64), abs=1e-4)


@quick
@given(st.integers(0, 12), st.integers(1, 30))
def test_averaged_is_a_circular_moving_mean(reach, count):
    values = np.arange(count, dtype=np.float32) ** 2
    expected = np.mean([np.roll(values, shift) for shift in range(-reach, reach + 1)], axis=0)
    assert bands.averaged(values, reach) == pytest.approx(expected, rel=1e-5)


@quick
@given(st.integers(0, 99))
def test_a_pulse_train_is_the_plain_fourier_sum(seed):
    rng, bins = np.random.default_rng(seed), np.arange(-40, 40)
    times, amplitudes = rng.uniform(-5, 505, 30), noise(rng, 30)
    # Pulses have nothing at the very edge of their band, where the spline is least exact.
    taper = np.cos(np.pi * bins / 80) ** 2
    spectrum, tones = noise(rng, 80) * taper, np.exp(2j * np.pi * np.outer(times, bins) / 500) / 500**0.5
    train = PulseTrain(times, bins, 500)
    assert np.allclose(train.read(spectrum), tones @ spectrum, atol=1e-3)
    assert np.allclose(train.write(amplitudes) * taper, amplitudes @ tones.conj() * taper, atol=2e-3)
