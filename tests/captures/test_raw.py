import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from rxlearn.captures import ReadOptions, open_capture
from rxlearn.captures.names import read_name
from rxlearn.errors import RxlearnError


@pytest.mark.parametrize(
    ("name", "format", "frequency_hz", "rate_hz", "time"),
    [
        ("g001_433.92M_250k.cu8", "cu8", 433.92e6, 250e3, None),
        ("G001_868M_1000K.CS16", "ci16_le", 868e6, 1e6, None),
        ("g002_1024k.cu8", "cu8", None, 1024e3, None),
        ("rtlsdr_868.625M_2M4_x.cu8", "cu8", 868.625e6, 2.4e6, None),
        ("meter_868.3M_1M024.cu8", "cu8", 868.3e6, 1.024e6, None),
        ("meter_1M6_x.cu8", "cu8", None, None, None),
        ("meter_868M_2M4x.cu8", "cu8", None, None, None),
        ("gqrx_20240131_120000_145800000_1800000_fc.raw", "cf32_le", 145.8e6, 1.8e6, "2024-01-31 12:00:00"),
        ("baseband_137100000Hz_17-31-42_10-11-2026.wav", None, 137.1e6, None, None),
        ("SDRSharp_20170830_073907Z_145825000Hz_IQ.wav", None, 145.825e6, None, "2017-08-30 07:39:07"),
        ("SDRSharp_20170830_073907Z_145825000Hz_AF.wav", None, None, None, None),
        ("HDSDR_20140419_185856Z_8500kHz_RF.wav", None, 8.5e6, None, "2014-04-19 18:58:56"),
        ("HackRF-20240131_120000-2_475GHz-2MSps-2MHz.complex16s", "ci8", 2.475e9, 2e6, None),
        ("RTL-SDR-433_920MHz-1MSps-1MHz.complex16u", "cu8", 433.92e6, 1e6, None),
        ("20171127T104156Z_77500_STATION_iq.wav", None, 77_500, None, "2017-11-27 10:41:56"),
        ("2023-01-01_12-00-00_6000000SPS_1701300000Hz.cs16", "ci16_le", 1701.3e6, 6e6, None),
        ("signal.1.92M.dat", None, None, None, None),
        ("signal_1.92M.complex32s", "ci16_le", None, None, None),
    ],
)
def test_names(name, format, frequency_hz, rate_hz, time):
    facts = read_name(name)
    assert (facts.format, facts.frequency_hz, facts.rate_hz) == (format, frequency_hz, rate_hz)
    assert (facts.time and facts.time.isoformat(" ")) == (time and f"{time}+00:00")


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from(["gqrx_", "g1_", "99999999_999999", "0", "1.5", "M", "k", "Hz", "_", "_fc"])))
def test_any_name_is_safe(parts):
    assert read_name("".join(parts) + ".cu8").rate_hz != 0


def test_options_beat_the_name(tmp_path, iq):
    path = tmp_path / "g001_433.92M_250k.cu8"
    iq.tofile(path)
    capture = open_capture(path, ReadOptions(format="cf32_le", rate_hz=1e6))
    assert (len(capture), capture.rate_hz, capture.frequency_at(0)) == (len(iq), 1e6, 433.92e6)
    assert capture.sources == {"format": "option", "rate": "option", "frequency": "file name"}
    assert capture.notes == ("read as cf32_le because of --format, but its name says cu8",)
    assert open_capture(path, ReadOptions(format="CU8_LE")).notes == ()


@pytest.mark.parametrize("zero", [127, 127.4, 128])
def test_unsigned_bytes_leave_no_dc(tmp_path, zero):
    np.random.default_rng(0).normal(zero, 3, 200_000).round().astype(np.uint8).tofile(tmp_path / "a.cu8")
    assert abs(open_capture(tmp_path / "a.cu8").read().mean()) < 0.05 / 128


def test_half_a_sample_is_noted(tmp_path, iq):
    (tmp_path / "a.cfile").write_bytes(iq.tobytes()[:-5])
    capture = open_capture(tmp_path / "a.cfile")
    assert_allclose(capture.read(), iq[:-1])
    assert capture.notes == ("3 bytes left over after the last whole sample",)
    assert (capture.rate_hz, capture.frequency_at(0), capture.time_at(0)) == (None, None, None)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.cu8", None, "no such file"),
        ("a.cu8", b"", "empty"),
        ("a.cf32", b"\1\2\3", "no whole sample"),
        ("a.bin", bytes(range(256)), "give --format"),
        *((f"a.{suffix}", bytes(range(256)), "give --format") for suffix in ("data", "iq", "dat", "raw")),
        ("a.wav", bytes(range(256)), "no WAV header"),
        ("a.sigmf-data", bytes(range(256)), "a.sigmf-meta is missing"),
        ("a.cu8", b"\n\n<!DOCTYPE html><html></html>", "web page"),
        ("a.cu8", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("a.wav", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("a.sigmf-meta", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("a.cu8", b"404: Not Found", "text"),
        ("a.cu8", gzip.compress(bytes(100), mtime=0), "unpack"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_get_one_line(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(RxlearnError, match=f"{name}: .*{cause}") as caught:
        open_capture(tmp_path / name)
    assert "\n" not in str(caught.value)
