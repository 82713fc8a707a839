import pytest

from rxlearn.report import curves
from rxlearn.separation.evaluation import Curve


def test_the_scores_and_every_number_are_listed(page, make_evaluation):
    words = page(make_evaluation(recordings=("runs/later.cf32", "b.cf32"))).words
    assert "later.cf32 and 1 more 10,000 bits a level qpsk at 16" in words
    assert "default ≤ -6.0 dB -32.7 dB lmmse -1.5 dB -8.0 dB matched not reached -1.3 dB" in words
    assert "-6 1.0e-2 1.0e-1 4.0e-1 -3 1.0e-4 2.0e-2 3.0e-1 0 0 5.0e-3 2.0e-1" in words
    assert "-6 -14.0 -4.0 0.0 -3 -34.0 -8.0 -1.0 0 -100.0 -12.0 -3.0" in words


def test_error_rates_lie_on_a_log_axis_with_the_target(make_evaluation):
    chart = curves.bit_errors(make_evaluation())
    heights = {label: share for share, label in chart.plot.y.ticks}
    assert list(heights) == ["1e-4", "1e-3", "1e-2", "1e-1", "1"]
    assert chart.target == pytest.approx(heights["1e-2"])
    own = [mark for mark in chart.marks if mark.method == "default"]
    assert [mark.y for mark in own] == pytest.approx([heights["1e-2"], heights["1e-4"], heights["1e-4"]])
    assert [mark.floored for mark in own] == [False, False, True]
    across = {label: share for share, label in chart.plot.x.ticks}
    assert [mark.x for mark in own] == pytest.approx([across["-6"], across["-3"], across["0"]])


def test_a_perfect_level_does_not_flatten_the_squared_errors(make_evaluation):
    chart = curves.squared_errors(make_evaluation())
    (mark,) = (mark for mark in chart.marks if mark.floored)
    assert mark.y == pytest.approx(chart.plot.y.share(curves.MSE_FLOOR_DB))
    assert chart.plot.y.low > -60


def test_floored_points_are_explained_only_when_there_are_some(page, make_evaluation):
    result = make_evaluation()
    shown = page(result)
    assert "no errors in 10,000 bits" in shown.words
    assert [tag["title"] for tag in shown.find("floored") if "title" in tag] == ["default"] * 2
    assert len(shown.find("mark")) == 16
    shown = page(make_evaluation(curves={"matched": result.curves["matched"]}))
    assert not shown.find("floored")
    assert "no errors" not in shown.words


def test_each_method_has_its_colour_in_the_legend(page, make_evaluation):
    result = make_evaluation()
    shown, colours = page(result), curves.colours(result)
    assert len(set(colours.values())) == 3
    assert all(colours[tag["title"]] in tag["style"] for tag in shown.find("mark"))
    keys = [tag["style"] for tag in shown.find("i") if "class" not in tag]
    assert keys[:3] == [f"--family: {colour}" for colour in colours.values()]
    assert "Bit error rate default lmmse matched" in shown.words


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("bits", "ber"), [(32, 0.0), (32, 1.0), (10**9, 0.0)])
def test_a_single_level_stays_inside_the_axes(make_evaluation, bits, ber):
    curve = Curve((ber,), (-100.0,), None, -50.0)
    result = make_evaluation(sinr_db=(0.0,), bits=bits, curves={"other": curve})
    rates, errors = curves.bit_errors(result), curves.squared_errors(result)
    assert 0 < rates.target < 1
    assert all(0 < mark.x < 1 and 0 < mark.y <= 1 for mark in rates.marks + errors.marks)
