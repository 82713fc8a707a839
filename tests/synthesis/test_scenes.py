import numpy as np
import pytest

from rxlearn.synthesis.emitters import emit
from rxlearn.synthesis.scenes import draw_scene

LENGTH = 1 << 16


@pytest.mark.parametrize("bursts", [[(0, LENGTH)], [(5000, 15_000), (30_000, 40_000)]])
@pytest.mark.parametrize("modulation", ["qpsk", "64qam", "msk", "ofdm", "chirp", "fm"])
def test_an_emission_states_its_band_and_its_snr_while_on(modulation, bursts):
    scene = np.zeros(LENGTH, np.complex64)
    emission = emit(scene, modulation, bursts, 0.2, 0.1, 15, np.random.default_rng(4))
    spectrum = np.abs(np.fft.fft(scene)) ** 2 / LENGTH
    inside = spectrum[np.abs(np.fft.fftfreq(LENGTH) - emission.center) <= emission.bandwidth / 2].sum()
    assert inside / spectrum.sum() == pytest.approx(0.99, abs=0.008)
    # Noise of density 1 has a power equal to the bandwidth.
    airtime = sum(stop - start for start, stop in bursts)
    assert 10 * np.log10(inside / airtime / emission.bandwidth) == pytest.approx(emission.snr_db, abs=0.2)


@pytest.mark.parametrize("seed", range(8))
def test_a_seed_decides_a_scene(seed):
    first, second = (draw_scene(np.random.default_rng(seed)) for _ in range(2))
    assert first.samples.dtype == np.complex64
    assert np.isfinite(first.samples).all()
    np.testing.assert_array_equal(first.samples, second.samples)
    assert [e.bursts for e in first.emissions] == [e.bursts for e in second.emissions]
