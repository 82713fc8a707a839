import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rxlearn.captures import ReadOptions, open_capture
from rxlearn.dsp.units import format_hertz, format_seconds, parse_hertz, parse_seconds
from rxlearn.errors import RxlearnError

quick = settings(derandomize=True, max_examples=200, deadline=None, database=None)
TUNED = {"rate_hz": 1e6, "frequency_hz": 100e6}


@pytest.mark.parametrize("text", ["2400000", "2.4e6", "2.4M", "2.4m", "2400k", "2.4 MHz", "2.4Msps"])
def test_spellings_of_a_rate(text):
    assert parse_hertz(text) == 2_400_000


def test_units_for_people():
    assert parse_seconds("20ms") == 0.02
    assert [format_hertz(value) for value in (0, -12_500, 999_999)] == ["0 Hz", "-12.5 kHz", "1 MHz"]
    assert [format_seconds(value) for value in (0.02, 7200)] == ["20 ms", "7200 s"]


@quick
@given(st.integers(-(10**11), 10**11))
def test_frequencies_survive_printing(hertz):
    assert parse_hertz(format_hertz(hertz, 12)) == hertz


@quick
@given(st.sampled_from(["start", "duration", "band", "format"]), st.text("0123456789.:-+ekMms", max_size=9))
def test_any_text_is_read_or_refused(option, text):
    with contextlib.suppress(RxlearnError):
        assert len(open_capture(np.ones(100, np.complex64), ReadOptions(**TUNED, **{option: text}))) > 0


@pytest.mark.parametrize(
    ("options", "band"),
    [
        ({"band": "-100k:200k", **TUNED}, (-0.1, 0.2)),
        ({"band": "99.9M:100.2M", **TUNED}, (-0.1, 0.2)),
        ({"band": "100.4M:101M", **TUNED}, (0.4, 0.5)),
        ({"band": (-0.1, 0.2)}, (-0.1, 0.2)),
    ],
)
def test_bands(iq, options, band):
    assert open_capture(iq, ReadOptions(**options)).band == pytest.approx(band)


@pytest.mark.parametrize(
    ("options", "hint"),
    [
        ({"start": "1s"}, "give --rate"),
        ({"start": "1.5"}, "whole number"),
        ({"start": -1}, "negative"),
        ({"start": 3000}, "past the end"),
        ({"duration": 0}, "less than one"),
        ({"band": "1k:2k"}, "give --rate"),
        ({"band": "2k:1k"}, "LOW:HIGH"),
        ({"band": "90M:91M", **TUNED}, "99.5 MHz to 100.5 MHz"),
        ({"band": "90M:91M", "rate_hz": 1e6}, "give --frequency"),
        ({"rate_hz": 0}, "--rate"),
        ({"rate_hz": float("nan")}, "--rate"),
        ({"channel": 1}, "only channel 0"),
        ({"format": "cq7"}, "cu8, ci8"),
    ],
)
def test_bad_options_say_what_helps(iq, options, hint):
    with pytest.raises(RxlearnError, match=hint):
        open_capture(iq, ReadOptions(**options))
