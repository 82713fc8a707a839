import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rxlearn.dsp import decisions
from rxlearn.dsp.beam import beam_search
from rxlearn.dsp.constellations import constellation
from rxlearn.dsp.decisions import Belief
from rxlearn.priors.interface import white_likelihood
from rxlearn.synthesis.draws import noise

QPSK = constellation("qpsk")


def heard(name, variance, count=20_000):
    rng, points = np.random.default_rng(0), constellation(name)
    sent = points[rng.integers(len(points), size=count)]
    return sent, Belief(sent + noise(rng, count) * variance**0.5, np.full(count, variance, np.float32))


@settings(max_examples=50, deadline=None, derandomize=True, database=None)
@given(st.complex_numbers(max_magnitude=100), st.floats(1e-4, 1e3))
def test_qpsk_llrs_have_their_closed_form(value, variance):
    logs = decisions.log_likelihoods(Belief(np.array([value]), np.array([variance])), QPSK)
    expected = np.array([value.real, value.imag]) * 8**0.5 / variance
    assert decisions.bit_llrs(logs)[0] == pytest.approx(
        expected, abs=1e-5 * (1 + (1 + abs(value)) / variance)
    )


@pytest.mark.parametrize("name", ["bpsk", "qpsk", "8psk", "16qam"])
def test_a_point_s_number_is_its_bits(name):
    points = constellation(name)
    llrs = decisions.bit_llrs(decisions.log_likelihoods(Belief(points, np.full(len(points), 0.01)), points))
    assert ((llrs < 0) @ (1 << np.arange(llrs.shape[1])[::-1])).tolist() == list(range(len(points)))


def test_the_posterior_variance_is_the_error_made():
    sent, seen = heard("16qam", 0.1)
    decided = decisions.decide(seen, constellation("16qam"))
    assert np.mean(np.abs(decided.mean - sent) ** 2) == pytest.approx(decided.variance.mean(), rel=0.05)


@pytest.mark.parametrize(("name", "variance"), [("qpsk", 0.3), ("16qam", 0.02), ("bpsk", 0.01)])
def test_scale_and_noise_are_found(name, variance):
    _, seen = heard(name, variance)
    assert decisions.fit_scale(
        Belief(7 * seen.mean, seen.variance * 99), constellation(name)
    ) == pytest.approx(7, rel=0.04)
    found = decisions.rescaled(Belief(seen.mean, seen.variance / 2), constellation(name), 500)
    assert found.variance.mean() == pytest.approx(variance, rel=0.12)


@pytest.mark.parametrize(("name", "count"), [("qpsk", 5), ("16qam", 3), ("bpsk", 8)])
def test_the_beam_finds_what_trying_everything_finds(name, count):
    rng, points, sets = np.random.default_rng(1), constellation(name), 60
    waveforms = noise(rng, sets * count * 4).reshape(sets, count, 4)
    samples = (points[rng.integers(len(points), size=(sets, 1, count))] @ waveforms)[:, 0]
    samples += 0.4 * noise(rng, sets * 4).reshape(sets, 4)
    choices = np.array(list(itertools.product(range(len(points)), repeat=count)))
    costs = np.sum(np.abs(samples[:, None] - points[choices] @ waveforms) ** 2, axis=2) / 0.16
    joint, pull = white_likelihood(samples, waveforms, np.full(sets, 0.16))
    logs = beam_search(joint, pull, np.tile(points, (sets, count, 1)), np.ones((sets, count), bool))
    assert np.mean(logs.argmax(axis=2) == choices[costs.argmin(axis=1)]) > 0.98
    exact = np.stack(
        [costs.min(axis=1) - costs[:, choices[:, 0] == point].min(axis=1) for point in range(len(points))], 1
    )
    close = exact > -3
    assert np.mean(np.abs(logs[:, 0] - exact)[close] < 0.02) > 0.9


def test_the_beam_takes_an_undecided_symbol_for_noise():
    waveforms = np.array([[[1, 0], [1, 1]]], np.complex64)
    samples = np.array([[QPSK[2] + 0.3, 0.3]], np.complex64)
    joint, pull = white_likelihood(samples, waveforms, np.array([0.1]))
    logs = beam_search(joint, pull, np.tile(QPSK, (1, 2, 1)), np.array([[True, False]]))[0, 0]
    precision = np.linalg.inv(np.ones((2, 2)) + 0.1 * np.eye(2))
    costs = np.array([np.vdot(miss, precision @ miss).real for miss in samples - np.outer(QPSK, [1, 0])])
    assert logs == pytest.approx(costs.min() - costs, abs=1e-3)
