import numpy as np
import pytest

from rxlearn.errors import RxlearnError
from rxlearn.runtime.calibration import TEMPERATURE_RANGE, expected_calibration_error, fit_temperature


@pytest.mark.parametrize("planted", [0.3, 1.0, 4.0])
def test_a_planted_temperature_is_recovered(planted):
    rng = np.random.default_rng(0)
    honest = 2 * rng.standard_normal((20_000, 6))
    labels = np.argmax(honest + rng.gumbel(size=honest.shape), axis=1)  # A draw from softmax(honest).
    assert fit_temperature(planted * honest + 1000, labels) == pytest.approx(planted, rel=0.03)


def test_three_right_in_four_gives_odds_of_three():
    assert fit_temperature([[2.0, 0.0]] * 4, [0, 0, 0, 1]) == pytest.approx(2 / np.log(3))


def test_all_right_and_all_wrong_end_at_the_limits():
    assert (fit_temperature(np.eye(2), [0, 1]), fit_temperature(np.eye(2), [1, 0])) == TEMPERATURE_RANGE


def test_gaps_of_opposite_sign_add_by_their_share_of_examples():
    confidence = [0.9] * 6 + [0.25] * 2 + [1.0] * 2
    correct = [1, 1, 1, 0, 0, 0, 1, 0, 1, 1]
    assert expected_calibration_error(confidence, correct) == pytest.approx(0.6 * 0.4 + 0.2 * 0.25)


@pytest.mark.parametrize("excess", [0.0, 0.2])
def test_planted_overconfidence_is_measured(excess):
    rng = np.random.default_rng(0)
    confidence = rng.uniform(0.3, 1, 100_000)
    correct = rng.random(confidence.size) < confidence - excess
    assert expected_calibration_error(confidence, correct) == pytest.approx(excess, abs=0.01)


@pytest.mark.parametrize(
    ("function", "first", "second"),
    [
        (fit_temperature, np.zeros((0, 2)), []),
        (fit_temperature, [[0, np.nan]], [0]),
        (fit_temperature, [[0, 1]], [-1]),
        (fit_temperature, [[0, 1]], [0, 1]),
        (expected_calibration_error, [], []),
        (expected_calibration_error, [np.nan], [True]),
        (expected_calibration_error, [90], [True]),
    ],
)
def test_bad_input_is_refused(function, first, second):
    with pytest.raises(RxlearnError, match="calibration needs"):
        function(first, second)
