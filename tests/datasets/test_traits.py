import numpy as np
import pytest

from rxlearn.datasets.traits import common_symbol_rate, symmetries
from rxlearn.synthesis import load_recipe, simulate_windows
from rxlearn.synthesis.draws import noise


@pytest.mark.parametrize(
    ("names", "expected"),
    [("BPSK CPFSK", 1 / 8), ("CPFSK AM-DSB", 1 / 8), ("QAM16 QAM64", 1 / 8), ("AM-DSB WBFM", None)],
)
def test_the_symbol_rate_is_found_and_not_its_double(names, expected):
    recipes = (
        load_recipe("radioml2016", modulations=[name], snr_db=[20], per_stream=4) for name in names.split()
    )
    classes = [simulate_windows(each, 400, np.random.default_rng(0)).samples for each in recipes]
    found = common_symbol_rate(
        [each / np.sqrt(np.mean(np.abs(each) ** 2, axis=1, keepdims=True)) for each in classes]
    )
    assert found == (expected and pytest.approx(expected, rel=0.03))


def simulated(modulation, **keys):
    keys = {"length": 128, "snr_db": [10]} | keys
    return simulate_windows(
        load_recipe("radioml2016", modulations=[modulation], **keys), 800, np.random.default_rng(0)
    ).samples


@pytest.mark.parametrize("sps", [3, 5.3, 8, 12])
def test_the_symbol_rate_of_short_windows(sps):
    classes = [simulated(name, samples_per_symbol=[sps, sps]) for name in ("QPSK", "QAM16", "AM-DSB")]
    assert common_symbol_rate(classes) == pytest.approx(1 / sps, rel=0.006)


def test_noise_has_no_symbol_rate():
    assert common_symbol_rate([noise(np.random.default_rng(0), 800, 128)]) is None


def test_a_class_is_mirrored_only_in_ways_that_leave_it_the_same():
    time, rng = np.arange(128), np.random.default_rng(0)
    keyed = simulated("QPSK")
    chirp = np.exp(2j * np.pi * (2e-3 * (time - 64) ** 2 + rng.uniform(-0.2, 0.2, (800, 1)) * time))
    assert symmetries(keyed).tolist() == [True, True, True, True]
    assert symmetries(keyed * np.exp(0.3j * time)).tolist() == [True, False, False, True]
    assert symmetries(chirp).tolist() == [True, False, True, False]
    assert symmetries(keyed * np.exp(-time / 60)).tolist() == [True, True, False, False]
