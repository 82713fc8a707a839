import struct
from datetime import UTC, datetime

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

from rxlearn.captures import ReadOptions, open_capture
from rxlearn.errors import RxlearnError

SAMPLES = np.random.default_rng(0).integers(-30000, 30000, (2048, 2)).astype("<i2")
EXPECTED = (SAMPLES[:, 0] + 1j * SAMPLES[:, 1]) / 32768


def chunk(tag, body, size=None):
    return tag + struct.pack("<I", len(body) if size is None else size) + body + bytes(len(body) % 2)


def wav(tmp_path, *chunks):
    fmt = chunk(b"fmt ", struct.pack("<HHIIHH", 1, 2, 48000, 192000, 4, 16))
    (tmp_path / "a.WAV").write_bytes(b"RIFF\0\0\0\0WAVE" + chunk(b"JUNK", b"odd") + fmt + b"".join(chunks))
    return tmp_path / "a.WAV"


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
@pytest.mark.parametrize(("form", "endian"), [("WAV", None), ("WAV", "BIG"), ("WAVEX", None), ("RF64", None)])
def test_agrees_with_soundfile(tmp_path, form, endian, subtype, channels):
    soundfile.write(tmp_path / "a.wav", SAMPLES[1:, :channels] / 32768, 8000, subtype, endian, form)
    expected = soundfile.read(tmp_path / "a.wav", always_2d=True)[0] @ [1, 1j][:channels]
    capture = open_capture(tmp_path / "a.wav")
    assert (capture.rate_hz, capture.is_real, capture.notes) == (8000, channels == 1, ())
    assert_allclose(capture.read(), expected, atol=1.5 / 128 if subtype == "PCM_U8" else 1e-7)


@pytest.mark.parametrize("size", [0, 400, 10**6, 0xFFFFFFFF])
def test_wrong_size_reads_to_the_end(tmp_path, size):
    capture = open_capture(wav(tmp_path, chunk(b"data", SAMPLES.tobytes(), size)))
    assert_array_equal(capture.read(), EXPECTED)
    assert "the header says" in capture.notes[0]


def test_size_wrapped_past_4_gib(tmp_path):
    path = wav(tmp_path, chunk(b"data", SAMPLES.tobytes()))
    with path.open("r+b") as file:
        file.seek(1 << 32, 2)
        file.write(chunk(b"LIST", bytes(400)))
    assert len(open_capture(path)) == (1 << 30) + len(SAMPLES)


def test_kiwi_chunks_join(tmp_path):
    parts = (chunk(b"kiwi", bytes(10)) + chunk(b"data", part.tobytes()) for part in np.split(SAMPLES, 8))
    capture = open_capture(wav(tmp_path, *parts))
    assert_array_equal(capture.read(), EXPECTED)
    assert_array_equal(capture.read(250, 600), EXPECTED[250:850])


def test_auxi_after_the_samples(tmp_path):
    auxi = struct.pack("<8H16xI32x", 2024, 1, 3, 31, 12, 0, 5, 250, 7_100_000)
    capture = open_capture(wav(tmp_path, chunk(b"data", SAMPLES.tobytes()), chunk(b"auxi", auxi)))
    assert (len(capture), capture.frequency_at(0)) == (len(SAMPLES), 7.1e6)
    assert capture.time_at(480) == datetime(2024, 1, 31, 12, 0, 5, 260_000, UTC)


@pytest.mark.parametrize("gains", [(1, 1), (1, -1), (1, 0.001), (0, 1)])
def test_one_signal_in_stereo_is_real(tmp_path, gains):
    soundfile.write(tmp_path / "a.wav", np.outer(EXPECTED.real, gains), 8000, "FLOAT")
    capture = open_capture(tmp_path / "a.wav")
    assert capture.is_real
    assert_array_equal(capture.read(), EXPECTED.real)


def test_channels(tmp_path):
    stereo = wav(tmp_path, chunk(b"data", SAMPLES.tobytes()))
    assert_array_equal(open_capture(stereo, ReadOptions(channel=1)).read(), EXPECTED.imag)
    soundfile.write(tmp_path / "four.wav", np.hstack([SAMPLES // 2, SAMPLES]), 8000)
    with pytest.raises(RxlearnError, match="--channel"):
        open_capture(tmp_path / "four.wav")
    second = open_capture(tmp_path / "four.wav", ReadOptions(channel=1, format="ci16_le"))
    assert_array_equal(second.read(), EXPECTED)
