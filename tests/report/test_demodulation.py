import base64
import io

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from rxlearn.report import before_after
from rxlearn.report.demodulation import MOST_GAPS, MOST_PLOTTED


def top_of(plot, colour):
    """The highest value on the y axis at which the picture has a line of `colour`."""
    pixels = imread(io.BytesIO(base64.b64decode(plot.image.split(",")[1])))
    inked = (abs(pixels - [*to_rgb(colour), 1]) < 0.05).all(axis=-1)
    return plot.y.high - inked.any(axis=1).argmax() / len(pixels) * (plot.y.high - plot.y.low)


def test_the_facts_need_no_arrays(page, make_demodulation):
    result = make_demodulation()
    shown = page(result)
    assert "locked 1,000,000 samples 1 s at 1 MS/s" in shown.words
    assert (
        "Wanted signalqpsk at 16 samples a symbol, roll-off 0.5 Bits125,000 SINR-21.3 dB "
        "Expected error rate2.5e-4 Carrier offset12.5 kHz Symbol rate62.5 kBd Methoddefault "
        "Routepatches then polar Phasefrom the preamble Preambleat bit 0 Gapsnone"
    ) in shown.words
    assert [tag["alt"] for tag in shown.find("img")] == ["Spectrum", "Before", "After"]
    assert result.to_dict()["bits"] == 125_000
    assert "bit_count" not in result.to_dict()


def test_without_a_rate_figures_are_per_sample(page, make_demodulation):
    words = page(make_demodulation(sample_rate_hz=None, expected_ber=0.0)).words
    assert "under 1e-6 Carrier offset0.012500 /sample Symbol rate0.0625 /sample" in words
    assert "give --rate" in words


def test_without_a_lock_only_what_was_heard_is_shown(page, make_demodulation):
    shown = page(make_demodulation(locked=False))
    assert "no lock" in shown.words
    assert [tag["alt"] for tag in shown.find("img")] == ["Spectrum"]
    assert len(shown.find("dt")) == 2
    assert "None" not in shown.words


def test_doubts_are_noted(page, make_demodulation):
    gaps = tuple((1000 * n, 100) for n in range(MOST_GAPS + 3))
    words = page(make_demodulation(gaps=gaps, phase="ambiguous", notes=("it clips",))).words
    assert f"Gaps{len(gaps)}, with {100 * len(gaps):,} bits" in words
    for note in ("it clips", "placeholders: 0 to 99; 1,000 to 1,099;", "lists 3 more", "may be turned"):
        assert note in words


def test_both_spectra_share_axes_that_silence_does_not_stretch(make_demodulation):
    result = make_demodulation()
    plot = before_after.spectra(result, result.preview)
    assert top_of(plot, before_after.BEFORE) == pytest.approx(20, abs=1)
    assert top_of(plot, before_after.AFTER) == pytest.approx(-15, abs=1)
    assert plot.y.low > -50
    assert plot.band == pytest.approx((0.5125 - 0.75 / 16, 0.5125 + 0.75 / 16))


def test_each_constellation_has_its_own_scale_and_says_so(page, make_demodulation):
    result = make_demodulation()
    (before, _), (after, _) = before_after.constellations(result.preview)
    assert top_of(before, before_after.BEFORE) == pytest.approx(30.7, abs=1)
    assert top_of(after, before_after.AFTER) == pytest.approx(0.71, abs=0.05)
    words = page(result).words
    assert "Before zoomed out 20\N{MULTIPLICATION SIGN}" in words
    assert "After Q against I" in words


def test_a_batch_is_all_listed_but_plots_are_capped(page, make_demodulation):
    shown = page([make_demodulation(preview=None), *[make_demodulation(locked=False)] * 200])
    assert (len(shown.find("section")), len(shown.find("a"))) == (201, 201)
    assert len(shown.find("img")) == MOST_PLOTTED
    assert shown.words.count(f"only the first {MOST_PLOTTED} captures") == 200 - MOST_PLOTTED
    assert shown.words.count("with_preview=True") == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("count", "symbol", "images"), [(0, 0, 0), (1, 0, 2), (50, 0, 3), (50, np.nan, 1)])
def test_flat_or_empty_previews_are_no_trouble(page, make_demodulation, make_preview, count, symbol, images):
    silence, symbols = np.full(count, -300.0), np.full(count, symbol, complex)
    preview = make_preview(
        frequencies=np.linspace(-0.5, 0.5, count),
        heard_db=silence,
        cleaned_db=silence,
        before=symbols,
        after=symbols,
    )
    assert len(page(make_demodulation(preview=preview)).find("img")) == images
