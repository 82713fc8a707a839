import itertools

import numpy as np
import pytest

from rxlearn import RxlearnError
from rxlearn.classification.results import Preview
from rxlearn.report import labels, plots, write_report
from rxlearn.report.classification import MOST_CARDS


def test_a_box_lies_where_its_signal_does(page, make_result, make_signal):
    (box,) = page(make_result(make_signal(start=100_000))).find("box")
    assert box["style"].startswith("inset: 35.00% 40.00% 60.00% 10.00%")


def test_the_page_is_self_contained_and_its_links_arrive(page, make_result, make_signal):
    shown = page([make_result(make_signal()), make_result(file="b.cu8")])
    assert len(shown.find("section")) == 2
    assert "no signals found" in shown.text
    assert [tag["src"][:11] for tag in shown.tags if "src" in tag] == ["data:image/"] * 4
    anchors = {f"#{tag['id']}" for tag in shown.tags if "id" in tag}
    assert {tag["href"] for tag in shown.tags if "href" in tag} <= anchors


def test_markup_stays_text(page, make_result, make_signal):
    hostile = '"><script>alert(1)<script> $\\nope$ {{ 7 * 7 }}'
    shown = page([make_result(make_signal(), file=hostile + "\udcff", notes=(hostile,))] * 2)
    assert not shown.find("script")
    assert shown.text.count(hostile) == 6


def test_a_crowd_is_all_listed_but_cards_are_capped(page, make_result, make_signal):
    signals = [make_signal(9000 * n, 500, preview=None) for n in range(100)]
    shown = page(make_result(*signals))
    assert (len(shown.find("box")), len(shown.find("tr")), len(shown.find("article"))) == (
        100,
        101,
        MOST_CARDS,
    )
    assert f"strongest {MOST_CARDS} signals" in shown.text


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["frequency", "amplitude", "constellation"])
@pytest.mark.parametrize("count", [0, 1, 50])
def test_flat_or_empty_previews_are_no_trouble(page, make_result, make_signal, kind, count):
    preview = Preview(np.linspace(0.1, 0.2, count), np.zeros(count), kind, np.zeros(count), 1.0)
    shown = page(make_result(make_signal(preview=preview), overview=None, sample_rate_hz=None))
    assert len(shown.find("img")) == (2 if count > 1 else 0)


def test_a_capture_that_retunes_is_drawn_in_offsets(page, make_result, make_signal):
    assert "from each tuning" not in page(make_result(make_signal())).text
    assert "from each tuning" in page(make_result(make_signal(frequency_hz=868e6))).text


def test_only_a_web_page_is_replaced(tmp_path, make_result):
    with pytest.raises(RxlearnError, match=r"\.html"):
        write_report(make_result(), tmp_path / "capture.cu8")
    assert not list(tmp_path.iterdir())


def test_labels_never_overlap_or_leave_the_picture():
    corners = np.random.default_rng(0).random((99, 2)) * [1, 0.2]
    boxes = [labels.Box(x, y, x + 0.01, y + 0.01) for x, y in corners]
    places = labels.place(boxes, [2] * len(boxes), (640, 500))
    assert all(places[:10])
    placed = [place for place in places if place]
    assert not any(one.overlaps(other) for one, other in itertools.combinations(placed, 2))
    assert all(min(each.left, each.top) >= 0 and max(each.right, each.bottom) <= 1 + 1e-9 for each in placed)


def test_digital_silence_does_not_set_the_colours():
    heard = np.random.default_rng(0).normal(-60, 2, (100, 100))
    assert plots.colour_range(np.r_[heard, np.full((900, 100), -300.0)]) == plots.colour_range(heard)
    low, high = plots.colour_range(np.full((4, 4), -300.0))
    assert -300 < low < high
