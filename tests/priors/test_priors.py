"""Each prior on the kind of interferer that it is for, where the linear receiver fails."""

import functools

import numpy as np
import pytest
from scipy import fft

from rxlearn import WantedSignal
from rxlearn.dsp.bands import Band, spectrum_of
from rxlearn.dsp.spectra import density
from rxlearn.dsp.tuning import resample, tone
from rxlearn.priors.keyed_fitting import fit_keyed
from rxlearn.priors.multicarrier_fitting import fit_multicarrier
from rxlearn.priors.patch_fitting import fit_patches
from rxlearn.priors.patches import flattened, outer_products
from rxlearn.priors.polar import Polar
from rxlearn.separation.default import PriorSeparator
from rxlearn.separation.linear import LinearSeparator
from rxlearn.separation.plan import Plan, Step
from rxlearn.separation.trials import draw_trial
from rxlearn.synthesis.draws import noise

QPSK = WantedSignal()


def cut(samples, band):
    return band.cut(spectrum_of(samples[: len(samples) // 64 * 64]))


def spectrum(samples):
    return fft.ifftshift(density(samples, 1024)).astype(np.float32)


def error_rate(prior, recorded, later, sinr_db, signal=QPSK):
    separator = PriorSeparator(spectrum(recorded), (prior,), (Plan(signal, (Step(0, (0,)),)),))
    trial = draw_trial([later], signal, sinr_db, [1])
    return trial.error_rate(trial.receive(separator if prior else LinearSeparator(spectrum(recorded))))


@pytest.fixture(scope="module")
def fitted(record):
    rng, narrow, half = np.random.default_rng(0), Band(0, 4), Band(0, 2)
    fits = {
        "gmsk": lambda samples: fit_patches(cut(samples, narrow), narrow, 12, 128, rng),
        "qpsk": lambda samples: fit_keyed(cut(samples, half), half),
        "ofdm": lambda samples: fit_multicarrier(samples, Band()),
        "fm": lambda samples: Polar.fit(cut(samples, narrow), narrow, 128, rng),
    }
    return functools.cache(lambda name: fits[name](record(name)))


def later(record, name):
    # The same programme goes on, for FM; the others get new data.
    return record(name, 260_000)[200_000:] if name == "fm" else record(name, 60_000, 1)


@pytest.mark.parametrize(
    ("name", "sinr_db"),
    [("gmsk", -21), ("gmsk", -6), ("qpsk", -27), ("qpsk", -3), ("ofdm", -27), ("ofdm", -12), ("fm", -21)],
)
def test_a_prior_recovers_what_the_linear_receiver_cannot(fitted, record, name, sinr_db):
    assert error_rate(None, record(name), later(record, name), sinr_db) > 0.03
    assert error_rate(fitted(name), record(name), later(record, name), sinr_db) < 0.01


@pytest.mark.parametrize("name", ["gmsk", "qpsk", "ofdm", "fm"])
def test_the_interferer_may_move_and_fade(fitted, record, name):
    samples = later(record, name)
    fading = 10 ** (0.1 * np.sin(2 * np.pi * np.arange(len(samples)) / 50_000))
    moved = (samples * tone(0.0012, len(samples)) * fading).astype(np.complex64)
    assert error_rate(fitted(name), record(name), moved, -18) < 0.01


@pytest.mark.parametrize("name", ["gmsk", "qpsk", "ofdm", "fm"])
def test_silence_where_the_interferer_should_be_is_no_fault(fitted, record, name):
    samples = later(record, name).copy()
    samples[len(samples) // 2 :] = 0
    assert error_rate(fitted(name), record(name), samples, -18) < 0.02


def test_the_keyed_prior_finds_the_transmitter(fitted):
    prior = fitted("qpsk")
    assert len(prior.points) == 4
    assert prior.sps * prior.band.decimation == pytest.approx(10, rel=1e-4)


def test_the_ofdm_prior_finds_the_numerology(fitted):
    prior = fitted("ofdm")
    assert (prior.size, prior.period, prior.ratio) == (64, 80, 1)
    assert prior.levels[0] < 0.01
    assert 48 <= prior.regular.sum() <= 52


def test_ofdm_at_another_clock_behind_an_echo_is_cancelled(record):
    def heard(samples):
        echoed = np.convolve(samples, np.array([0.9, 0, 0.4j], np.complex64), "same")
        return resample(echoed, 1.37) * tone(0.004, round(len(samples) * 1.37))

    recorded = heard(record("ofdm"))
    assert error_rate(fit_multicarrier(recorded, Band()), recorded, heard(later(record, "ofdm")), -21) < 0.01


@pytest.mark.parametrize("fit", [fit_keyed, fit_multicarrier])
def test_structure_is_not_found_where_there_is_none(record, fit):
    assert fit(noise(np.random.default_rng(0), 100_000), Band()) is None
    assert fit(record("fm"), Band()) is None


def test_outer_products_give_quadratic_forms():
    rng = np.random.default_rng(0)
    patches, root = noise(rng, 30).reshape(5, 6), noise(rng, 36).reshape(1, 6, 6)
    matrix = root @ root.conj().transpose(0, 2, 1)
    expected = [np.vdot(patch, matrix[0] @ patch).real for patch in patches]
    assert (outer_products(patches) @ flattened(matrix).T)[:, 0] == pytest.approx(expected, rel=1e-4)
