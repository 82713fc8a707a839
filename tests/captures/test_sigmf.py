import tarfile
import zipfile
from datetime import UTC, datetime

import numpy as np
import pytest
import sigmf
from numpy.testing import assert_allclose, assert_array_equal

from rxlearn.captures import ReadOptions, open_capture, sigmf_archive, sigmf_metadata
from rxlearn.errors import RxlearnError


@pytest.mark.parametrize("order", ["_le", "_be"])
@pytest.mark.parametrize("number", ["f32", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"])
@pytest.mark.parametrize("mode", "rc")
def test_every_datatype(pair, iq, mode, number, order):
    kind, bits = number[0], int(number[1:])
    values = (iq.view(np.float32) if mode == "c" else iq.real).astype(float)
    if kind != "f":
        values = np.round((values + (kind == "u")) * 2.0 ** (bits - 1))
    data = values.astype(f"{'<' if order == '_le' else '>'}{kind}{bits // 8}").tobytes()
    capture = open_capture(pair(data, datatype=mode + number + order))
    assert capture.is_real == (mode == "r")
    assert_allclose(capture.read(), iq if mode == "c" else iq.real, atol=max(5 * 2.0**-bits, 1e-6))


def test_agrees_with_the_sigmf_library(pair, iq):
    path = pair((iq.view(np.float32) * 32768).astype("<i2").tobytes(), datatype="ci16_le")
    for name in (path, path.with_suffix(".sigmf-data"), path.with_suffix("")):
        assert_array_equal(open_capture(name).read(), sigmf.fromfile(path).read_samples())


@pytest.mark.parametrize(("offset", "base"), [(0, 0), (5000, 5000), (5000, 0)])
def test_segments_with_headers(pair, iq, offset, base):
    captures = [
        {"sample_start": base, "header_bytes": 7, "frequency": 1e8, "datetime": "2024-01-31T12:00:00Z"},
        {"sample_start": base + 1000, "header_bytes": 3, "frequency": 1e8},
        {"sample_start": base + 2000, "frequency": 2e8, "datetime": "2024-01-31T13:00:00.000000000Z"},
    ]
    data = b"header!" + iq[:1000].tobytes() + b"two" + iq[1000:].tobytes() + b"the trailer"
    path = pair(data, captures, dataset="rec.dat", trailing_bytes=11, offset=offset, sample_rate=1000)
    capture = open_capture(path, ReadOptions(start=500))
    assert_array_equal(capture.read(), iq[500:])
    assert capture.retunes == (1500,)
    assert (capture.frequency_at(1499), capture.frequency_at(1500)) == (1e8, 2e8)
    assert capture.time_at(500) == datetime(2024, 1, 31, 12, 0, 1, tzinfo=UTC)
    assert capture.time_at(1500) == datetime(2024, 1, 31, 13, tzinfo=UTC)


def test_channels(pair, iq):
    path = pair(iq.tobytes(), num_channels=3)
    assert "--channel" in open_capture(path).notes[0]
    assert_array_equal(open_capture(path, ReadOptions(channel=2)).read(), iq[2::3])


def test_slightly_invalid_metadata(tmp_path, iq):
    iq.tofile(tmp_path / "A.SIGMF-DATA")
    (tmp_path / "A.SIGMF-META").write_text(
        '{"global": {"core:datatype": "CF32", "core:sample_rate": "1e6", "core:description": "a,}",},'
        '"captures": {"core:frequency": 0, "core:datetime": "noon"}, "annotations": null}',
        encoding="utf-8-sig",
    )
    capture = open_capture(tmp_path / "A.SIGMF-META")
    assert (len(capture), capture.rate_hz, capture.frequency_at(0)) == (len(iq), 1e6, None)
    assert capture.recording.metadata["global"]["core:description"] == "a,}"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "not valid JSON"),
        ('{"global": 1}', "not SigMF"),
        ('{"global": {}}', "give --format"),
        ('{"global": {"core:datatype": "cq9"}}', "cu8, ci8"),
        ('{"global": {"core:datatype": "cu8", "core:num_channels": -1}}', "core:num_channels"),
        ('{"global": ' + "[" * 100 + "]" * 100 + "}", "nests deeper"),
        ('{"global": ' + "[" * 100_000, "nests deeper"),
    ],
    ids=lambda value: value[:20],
)
def test_broken_metadata(pair, iq, text, cause):
    path = pair(iq.tobytes())
    path.write_text(text)
    with pytest.raises(RxlearnError, match=cause):
        open_capture(path)


def test_metadata_size_is_limited(pair, iq, monkeypatch):
    monkeypatch.setattr(sigmf_metadata, "MAX_METADATA_BYTES", 50)
    with pytest.raises(RxlearnError, match="over the limit"):
        open_capture(pair(iq.tobytes()))


def test_dataset_must_be_in_the_same_folder(tmp_path, iq):
    iq.tofile(tmp_path / "private.dat")
    path = tmp_path / "inner" / "a.sigmf-meta"
    path.parent.mkdir()
    path.write_text('{"global": {"core:datatype": "cf32_le", "core:dataset": "../private.dat"}}')
    with pytest.raises(RxlearnError, match="same folder"):
        open_capture(path)


@pytest.mark.parametrize("packing", ["", "gz", "xz", "zip"])
def test_archives(pair, iq, tmp_path, monkeypatch, packing):
    meta = pair(iq.tobytes(), sample_rate=1e6)
    path = tmp_path / f"rec.sigmf.{packing}".rstrip(".")
    with zipfile.ZipFile(path, "w") if packing == "zip" else tarfile.open(path, f"w:{packing}") as archive:
        for file in (meta.with_suffix(".sigmf-data"), meta):
            (archive.write if packing == "zip" else archive.add)(file, f"rec/{file.name}")
    capture = open_capture(path)
    assert (capture.rate_hz, capture.files) == (1e6, (path,))
    assert_array_equal(capture.read(), iq)
    if packing:
        monkeypatch.setattr(sigmf_archive, "MAX_EXPANDED_BYTES", 1000)
        with pytest.raises(RxlearnError, match="unpack it first"):
            open_capture(path)


@pytest.mark.parametrize("value", ["n/a", -1e99, [1e6], 0, None])
def test_a_value_that_cannot_be_used_is_noted_once(pair, iq, value):
    captures = [{"sample_start": start, "frequency": value, "datetime": value} for start in (0, 9)]
    capture = open_capture(pair(iq.tobytes(), captures, sample_rate=value))
    assert (capture.rate_hz, capture.frequency_at(0), capture.time_at(0)) == (None, None, None)
    keys = ["core:sample_rate", "core:frequency", "core:datetime"] if value else []
    assert [note.split()[0] for note in capture.notes] == keys


def test_a_format_that_contradicts_the_metadata_is_noted(pair, iq):
    options = ReadOptions(format="ci16_le")
    assert "its metadata says cf32_le" in open_capture(pair(iq.tobytes()), options).notes[0]
    for datatype in ("CI16", "floats", None):
        assert open_capture(pair(iq.tobytes(), datatype=datatype), options).notes == ()
