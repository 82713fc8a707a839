import numpy as np
import pytest
import torch
from scipy import signal, stats

import rxlearn
from rxlearn.detection import binned, kernels, known
from rxlearn.detection.fitting import METHODS
from rxlearn.detection.layers import Layers
from rxlearn.detection.lesson import Lesson
from rxlearn.errors import RxlearnError
from rxlearn.experiments.detection_talk import l2_error
from rxlearn.networks.deep_kernel import DeepKernel
from rxlearn.synthesis.draws import noise
from rxlearn.synthesis.fsk import Fsk
from rxlearn.synthesis.linear import Linear
from rxlearn.training.power import power_criterion


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_a_target_keeps_its_level_and_survives_saving(method, rng, tmp_path):
    def rows(count, share):
        return rng.normal(1.5 * (rng.random((count, 1)) < share), size=(count, 3))

    detector = rxlearn.fit_detector(rows(1500, 0), rows(500, 1), method=method, fraction=0.4)
    found = detector.test(observed := rows(500, 0.4))
    assert (found.sigma > 5, found.nearer, found.resembles_neither) == (True, "target", False)
    assert found.fraction == pytest.approx(0.4, abs=0.15)
    assert found.log_p_target < np.log(1e-3)
    assert sum(detector.test(rows(20, 0)).p_value <= 0.1 for _ in range(60)) <= 14
    assert rxlearn.load_detector(detector.save(tmp_path)).test(observed) == found


def test_stages_keep_the_level_when_the_score_is_pure_overfitting(rng, monkeypatch):
    def memorise(lesson):
        return lambda rows: np.abs(rows - lesson.background[:, 0]).min(axis=1) ** 0.2

    monkeypatch.setitem(METHODS, "default", memorise)
    results = [rxlearn.detect(*rng.normal(size=(3, 600, 1))) for _ in range(120)]
    assert {each.tail for each in results} == {"exact permutation of rows, in 3 stages"}
    assert stats.kstest([each.p_value for each in results], "uniform").pvalue > 0.01


@pytest.mark.parametrize("method", ["default", "matched", "ratio"])
def test_on_gaussians_the_power_is_near_neyman_and_pearsons(method, rng):
    shift = np.full(4, 0.25)  # 100 observations give the best test 5 sigma.
    ratio = known.neyman_pearson(*(stats.multivariate_normal(each).logpdf for each in (0 * shift, shift)))
    method = {"matched": known.matched_filter(shift), "ratio": ratio}.get(method, method)
    detector = rxlearn.fit_detector(
        rng.normal(size=(6000, 4)), rng.normal(shift, size=(6000, 4)), method=method, fraction=1
    )
    sigmas = [detector.test(rng.normal(shift, size=(100, 4))).sigma for _ in range(60)]
    assert np.mean(sigmas) == pytest.approx(4.8, abs=0.45)


def test_the_glrt_finds_a_signal_of_either_sign_where_the_matched_filter_cannot(rng, tmp_path):
    def rows(count, size):
        return rng.normal(size * rng.choice([-1, 1], (count, 1)), size=(count, 6))

    sets = rows(100, 0.7), rows(2000, 0), rows(2000, 0.7)
    null, *family = (stats.multivariate_normal(np.full(6, each)).logpdf for each in (0, -1, -0.5, 0.5, 1))
    assert (
        rxlearn.detect(*sets, method="glrt").sigma
        > 8
        > 3
        > rxlearn.detect(*sets, method="matched-filter").sigma
    )
    own = rxlearn.fit_detector(*sets[1:], method=known.glrt([null], family))
    assert own.test(sets[0]).sigma > 8
    with pytest.raises(RxlearnError, match="cannot be saved"):
        own.save(tmp_path)


@pytest.mark.parametrize(
    ("examples", "observations", "error"),
    [(100, 100, 0.18), (300, 100, 0.05), (10_000, 30, 0.05), (10_000, 10, 0.172)],
)
def test_the_l2_test_has_its_known_errors(examples, observations, error, rng):
    assert l2_error(examples, observations, 20_000, rng) == pytest.approx(error, abs=0.008)


def test_the_l2_score_is_the_statistic_but_for_a_constant(rng):
    lesson = Lesson(*(rng.integers(each, size=(200, 1)) * 1.0 for each in (9, 6)))
    scorer, sets = binned.fit_l2(lesson), rng.integers(9, size=(2, 50, 1)) * 1.0
    statistics = [
        binned.l2_statistic(*map(scorer.cells.counts, (lesson.background, lesson.target, each)))
        for each in sets
    ]
    assert np.diff(statistics) == pytest.approx(2 * np.diff([scorer(each).mean() for each in sets]))


def test_the_witness_and_the_power_criterion_are_those_of_their_definitions(rng):
    lesson = Lesson(rng.normal(size=(900, 2)), rng.normal(1, size=(700, 2)))
    witness, points = kernels.fit_mmd_o(lesson), rng.normal(size=(40, 2))
    scale, width = witness.kernel.scale, witness.kernel.widths[1]

    def gram(left, right):
        return np.exp(-(((scale(left)[:, None] - scale(right)) / width) ** 2).sum(axis=2)).astype(float)

    exact = gram(points, lesson.target).mean(axis=1) - gram(points, lesson.background).mean(axis=1)
    np.testing.assert_allclose(witness(points), exact, atol=2e-3)
    x, y = lesson.background[:30], lesson.target[:30]
    terms = gram(x, x) + gram(y, y) - gram(x, y) - gram(y, x)
    variance = 4 / 30**3 * np.sum(terms.sum(axis=1) ** 2) - 4 / 30**4 * terms.sum() ** 2
    expected = terms[~np.eye(30, dtype=bool)].mean() / np.sqrt(variance + 1e-8)
    assert power_criterion(gram(np.r_[x, y], np.r_[x, y])) == pytest.approx(expected)


def test_stored_layers_answer_as_torch_does():
    network, pictures = DeepKernel((3, 9, 12), False).phi, torch.randn(5, 3, 9, 12)
    arrays = [each.detach().numpy() for each in network.parameters()]
    np.testing.assert_allclose(
        Layers(arrays[::2], arrays[1::2])(pictures.numpy()), network(pictures).detach(), atol=1e-5
    )


@pytest.mark.parametrize("method", ["default", "mmd-g"])
def test_a_texture_is_found_in_pictures(method, rng):
    def pictures(count, grain):
        return signal.lfilter([1, grain], np.hypot(1, grain), rng.normal(size=(count, 10, 12, 3)), axis=2)

    assert (
        rxlearn.detect(
            pictures(60, 0.9), pictures(500, 0), pictures(500, 0.9), method=method, fraction=1
        ).sigma
        > 5
    )


def test_rows_that_follow_each_other_are_noticed_and_sorted_ones_are_not(rng):
    def series(count, shift):
        return signal.lfilter([0.44], [1, -0.9], rng.normal(size=(count, 2)), axis=0) + shift

    detector = rxlearn.fit_detector(series(30_000, 0), series(5000, 1), method="matched-filter")
    assert "blocks" in detector.test(series(2000, 1)).tail
    assert np.mean([detector.test(series(500, 0)).p_value <= 0.05 for _ in range(100)]) < 0.12
    rows = rng.normal(size=(900, 2)).cumsum(axis=1)
    unordered = rxlearn.fit_detector(rows[np.argsort(rows[:, 0])], rows + 1, method="l2")
    assert unordered.test(np.r_[rng.normal(size=(150, 2)), rng.normal(5, size=(50, 2))]).tail.endswith("rows")
    with pytest.raises(RxlearnError, match="its neighbouring rows agree"):
        unordered.test(series(200, 0))


def test_a_drifting_background_is_refused_unless_the_target_is_far_from_it(rng):
    def series(count, shift):
        return signal.lfilter([0.1], [1, -0.995], rng.normal(size=(count + 500, 2)), axis=0)[500:] + shift

    with pytest.raises(RxlearnError, match="too few to calibrate"):
        rxlearn.fit_detector(series(4000, 0), series(1000, 1), method="matched-filter")
    detector = rxlearn.fit_detector(series(4000, 0), series(1000, 30), method="matched-filter")
    assert detector.test(series(100, 30)).sigma > 5
    assert {detector.test(series(100, 0)).p_value for _ in range(20)} == {1}


def test_the_plan_comes_true(rng):
    def rows(count, share):
        return rng.normal(1.0 * (rng.random((count, 1)) < share), size=(count, 2))

    examples = (rows(8000, 0), rows(4000, 1))
    how = {"method": "neyman-pearson", "fraction": 0.2, "staged": True}
    plan, detector = rxlearn.plan_detection(*examples, 4, **how), rxlearn.fit_detector(*examples, **how)
    sigmas = [detector.test(rows(plan.given.observations, 0.2)).sigma for _ in range(80)]
    assert np.median(sigmas) == pytest.approx(4, abs=0.5)
    assert plan.points[0].observations > plan.given.observations > plan.points[-1].observations
    assert plan.examples_for(plan.given.observations).background <= 8000
    assert plan.examples_for(5) is None
    needs = [each.observations for each in plan.points if each.measured]
    assert needs == sorted(needs, reverse=True)


def heard(count, present, rng):
    wanted = Linear("qpsk", 1 / 16).transmit(count, rng) * present * 10 ** (-22 / 20)
    return (
        Fsk(2, 1 / 8, 0.5, "gaussian", 0.3).transmit(count, rng) + 0.3 * noise(rng, count) + wanted
    ).astype(np.complex64)


def test_a_signal_under_another_is_found_at_any_gain_and_phase(tmp_path):
    rng = np.random.default_rng(1)  # One background in 200 seems to drift, which costs power. Seed 0's does.
    background = heard(2**18, False, rng)
    detector = rxlearn.load_detector(rxlearn.fit_detector(background, heard(2**17, True, rng)).save(tmp_path))
    present = heard(2**14, True, rng)
    sigmas = [detector.test(present * np.complex64(gain)).sigma for gain in (1, 1e-4j, -300)]
    assert sigmas == pytest.approx([sigmas[0]] * 3, abs=0.02)
    assert sigmas[0] > 7
    assert max(detector.test(5 * heard(2**13, False, rng)).sigma for _ in range(20)) < 3.3
    for bad, cause in (
        (2j * background[150_001:160_000], "repeats samples"),
        (present[:100], "a test takes from"),
    ):
        with pytest.raises(RxlearnError, match=cause):
            detector.test(bad)


def test_a_target_in_short_bursts_is_found_and_plain_noise_is_like_the_background(rng):
    def bursts(count):
        return noise(rng, count) + 3 * np.exp(0.7j * np.arange(count)) * (np.arange(count) % 3200 < 320)

    detector = rxlearn.fit_detector(noise(rng, 96_000), bursts(32_000))
    assert detector.test(bursts(32_000)).sigma > 6
    assert not any(detector.test(noise(rng, 32_000)).resembles_neither for _ in range(4))


def test_recordings_that_each_have_a_mark_of_their_own_are_calibrated_on_new_ones(rng):
    def recording(present):
        mark = 0.4 * np.exp(1j * rng.uniform(-3, 0) * np.arange(2048))
        return rxlearn.open_capture(noise(rng, 2048) + mark + present * 0.3 * np.exp(0.5j * np.arange(2048)))

    examples = [[recording(present) for _ in range(count)] for present, count in ((False, 300), (True, 40))]
    detector = rxlearn.fit_detector(*examples, method="matched-filter")
    assert np.mean([detector.test(recording(False)).p_value <= 0.05 for _ in range(100)]) < 0.12
    assert np.mean([detector.test(recording(True)).p_value <= 0.05 for _ in range(20)]) > 0.7


def test_windows_of_i_and_q_ignore_gain(rng):
    def windows(count, level):
        return noise(rng, 64 * count).reshape(count, 64) + level * np.exp(
            0.5j * np.arange(64) + 7j * rng.random((count, 1))
        )

    detector = rxlearn.fit_detector(windows(300, 0), 3 * windows(300, 0.4), method="matched-filter")
    assert detector.test(3 * windows(50, 0)).sigma < 3 < 6 < detector.test(windows(50, 0.4)).sigma
