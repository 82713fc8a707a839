import re

import pytest

from rxlearn.report.axes import log_axis
from rxlearn.report.sheet import Curves, Series, Sheet
from rxlearn.separation.evaluation import Curve


def placed(shown, name, side):
    """Where each tag of a class lies in its frame, in percent."""
    styles = [tag["style"] for tag in shown.find(name) if "style" in tag]
    return [float(re.search(rf"{side}: (\S+)%", style)[1]) for style in styles]


def test_the_recordings_the_scores_and_every_number_are_listed(page, make_evaluation):
    shown = page(make_evaluation(recordings=("runs/later.cf32", "b.cf32"), sinr_db=(-6.0, -2.5, 0.0)))
    words = shown.words
    assert shown.find("h1")[0]["title"] == "runs/later.cf32, b.cf32"
    assert "later.cf32 and 1 more 10,000 bits a level qpsk at 16" in words
    cells = "".join(words.split())
    assert "default<-6.0-32.70lmmse-1.5-8.00matchednever-1.30" in cells
    assert "-61.0e-21.0e-14.0e-1-2.51.0e-42.0e-23.0e-1+005.0e-32.0e-1" in cells
    assert "-6-14.0-4.00.0-2.5-34.0-8.0-1.0+0-100.0-12.0-3.0" in cells


def test_error_rates_lie_on_a_log_axis_with_the_target(page, make_evaluation):
    shown = page(make_evaluation())
    assert "1e-4 1e-3 1e-2 1e-1 SINR in dB the target, 0.01" in shown.words
    heights = placed(shown, "y", "bottom")
    assert heights[1] == pytest.approx((heights[0] + heights[2]) / 2, abs=0.02)
    assert placed(shown, "target", "bottom") == [heights[2]]


def test_a_perfect_level_is_marked_on_the_floor(page, make_evaluation):
    shown = page(make_evaluation())
    assert "-50 -40 -30 -20 -10 0 SINR in dB" in shown.words
    heights = placed(shown, "y", "bottom")
    assert placed(shown, "floored", "bottom") == [heights[0], heights[4]]
    assert placed(shown, "floored", "left") == [placed(shown, "x", "left")[-1]] * 2


def test_floored_points_are_explained_only_when_there_are_some(page, make_evaluation):
    result = make_evaluation()
    shown = page(result)
    assert "no errors in 10,000 bits" in shown.words
    assert "lower than the -50 dB" in shown.words
    assert [tag["title"] for tag in shown.find("floored") if "title" in tag] == ["default"] * 2
    shown = page(make_evaluation(curves={"matched": result.curves["matched"]}))
    assert not shown.find("floored")
    assert "no errors" not in shown.words


def test_a_method_keeps_its_colour_beside_others(page, make_evaluation):
    def colours(curves):
        keys = [tag["style"] for tag in page(make_evaluation(curves=curves)).find("i") if "class" not in tag]
        return dict(zip(curves, keys, strict=False))

    usual = make_evaluation().curves
    more = colours({"unet": usual["default"]} | usual)
    assert len(set(more.values())) == 4
    assert colours(usual).items() < more.items()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("bits", "ber"), [(32, 0.0), (32, 1.0), (100, 0.0), (10**9, 0.0)])
def test_a_single_level_stays_inside_the_axes(page, make_evaluation, bits, ber):
    curve = Curve((ber,), (-100.0,), None, -50.0)
    shown = page(make_evaluation(sinr_db=(0.0,), bits=bits, curves={"other": curve}))
    places = [("target", "bottom"), ("floored", "bottom"), ("floored", "left")]
    assert all(0 < at < 100 for each in places for at in placed(shown, *each))


def test_counts_on_a_log_axis_are_labelled_as_counts(page):
    curves = Curves("Found", "examples", [Series("a", [10, 10_000], [1, 2])], log_x=True)
    assert "10 100 1,000 10,000" in page(Sheet("a", "b", curves=[curves])).words
    assert [label for _, label in log_axis(3, 96, "").ticks] == ["5", "10", "20", "50"]
