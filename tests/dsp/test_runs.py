import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rxlearn.dsp import runs

masks = st.lists(st.booleans(), min_size=1, max_size=60).map(np.array)
repeatable = settings(derandomize=True, deadline=None)


@repeatable
@given(masks, st.integers(0, 4))
def test_runs_agree_with_a_regular_expression(mask, bridge):
    text = "".join(map(str, mask.astype(int)))
    expected = [list(match.span()) for match in re.finditer(f"1(0{{0,{bridge}}}1)*", text)]
    assert runs.runs(mask, bridge).tolist() == expected


@repeatable
@given(masks)
def test_painting_undoes_runs(mask):
    np.testing.assert_array_equal(runs.painted(runs.runs(mask), len(mask)), mask)


@repeatable
@given(masks, st.integers(0, 5))
def test_dilation(mask, reach):
    expected = [mask[max(at - reach, 0) : at + reach + 1].any() for at in range(len(mask))]
    assert runs.dilated(mask, reach).tolist() == expected


def test_smoothing_is_centred():
    ramp = np.arange(50.0)
    np.testing.assert_allclose(runs.smooth(ramp, 6)[3:-3], ramp[3:-3])


def test_intervals():
    assert (runs.overlap((0, 4), (3, 9)), runs.overlap((0, 1), (3, 9))) == (1, -2)
    assert runs.likeness((0, 4), (2, 6)) == pytest.approx(1 / 3)
