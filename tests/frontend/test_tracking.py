import numpy as np
import pytest

from rxlearn.dsp.tuning import tone
from rxlearn.frontend.tracking import follow, strongest_tone
from rxlearn.synthesis.draws import noise


def test_a_tone_under_noise_is_measured():
    found = strongest_tone(0.3j * tone(-0.12345, 4000) + noise(np.random.default_rng(0), 4000))
    assert found.frequency == pytest.approx(-0.12345, abs=2e-5)
    assert found.amplitude == pytest.approx(0.3j, abs=0.06)
    assert found.evidence == pytest.approx(0.09 * 4000, rel=0.25)


def test_noise_holds_no_evidence():
    rng = np.random.default_rng(0)
    assert max(strongest_tone(noise(rng, 1000)).evidence for _ in range(200)) < 12


@pytest.mark.parametrize(("wander", "error"), [(0, 0.02), (0.02, 0.12)])
def test_the_memory_suits_the_wander(wander, error):
    rng = np.random.default_rng(0)
    gains = np.exp(1j * np.cumsum(wander * rng.standard_normal(4000)))
    found = follow(gains + 0.5 * noise(rng, 4000), np.ones(4000, np.float32))
    assert np.sqrt(np.mean(np.abs(found - gains) ** 2)) < error
