import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from rxlearn.dsp.tuning import PASSBAND, phasor, resample, tone, tune, tune_blocks

repeatable = settings(derandomize=True, deadline=None, max_examples=40)
frequencies = st.floats(-0.5, 0.5)


@repeatable
@given(frequencies, st.integers(0, 3000), st.integers(0, 10**9))
def test_a_tone_keeps_its_phase_far_into_a_file(frequency, count, start):
    made = tone(frequency, count, start)
    assert made.dtype == np.complex64
    np.testing.assert_allclose(made, np.exp(2j * np.pi * frequency * (start + np.arange(count))), atol=1e-5)


def test_phasor_of_large_angles():
    radians = np.linspace(-1e8, 1e8, 1001)
    np.testing.assert_allclose(phasor(radians), np.exp(1j * radians), atol=1e-6)


@repeatable
@given(frequencies, st.floats(0.05, 3), st.floats(-0.99, 0.99))
def test_tuning_moves_a_tone_with_no_delay_or_loss(center, ratio, place):
    offset = place * PASSBAND / 2 * min(ratio, 1)
    tuned = tune(tone(center + offset, 20_000), center, ratio)
    assert abs(len(tuned) - 20_000 * ratio) <= 1
    middle = slice(len(tuned) // 3, 2 * len(tuned) // 3)
    np.testing.assert_allclose(tuned[middle], tone(offset / ratio, len(tuned))[middle], atol=0.01)


def test_resampling_does_not_alias():
    assert np.abs(resample(tone(0.06, 20_000), 0.1)[300:-300]).max() < 1e-4


@repeatable
@given(frequencies, st.floats(0.05, 3) | st.just(1.0), st.lists(st.integers(0, 5000), max_size=6))
def test_blocks_equal_the_whole(center, ratio, cuts):
    samples = np.random.default_rng(0).standard_normal(10_000, np.float32).view(np.complex64)
    joined = np.concatenate(list(tune_blocks(np.split(samples, sorted(cuts)), center, ratio)))
    np.testing.assert_allclose(joined, tune(samples, center, ratio), atol=1e-4)
