import contextlib
import json
from datetime import UTC, datetime

import numpy as np
import pytest
import sigmf
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

from rxlearn.captures import Annotation, ReadOptions, annotate, extract, open_capture, write_sigmf
from rxlearn.errors import RxlearnError

pytestmark = pytest.mark.filterwarnings("error:Found undeclared extensions")
NOON = datetime(2024, 1, 31, 12, tzinfo=UTC)
FOUND = Annotation(100, 200, -0.1, 0.2, "qpsk", extra={"confidence": np.float32(0.5)})


def validated(path):
    sigmf.fromfile(path).validate()
    metadata = json.loads(path.read_text())
    sigmf.validate.validate(metadata)
    return metadata


def labels(path):
    return [entry.get("core:label") for entry in validated(path)["annotations"]]


def test_write_streams_blocks(tmp_path, iq):
    path = write_sigmf(tmp_path / "v1.5", np.split(iq, 3), rate_hz=1e6, frequency_hz=1e8, time=NOON)
    assert path.name == "v1.5.sigmf-meta"
    assert validated(path)["captures"][0]["core:datetime"] == "2024-01-31T12:00:00.000000Z"
    assert_array_equal(sigmf.fromfile(path).read_samples(), iq)


def test_a_failed_extract_leaves_nothing(tmp_path, iq):
    iq[-1] = np.nan
    with pytest.raises(RxlearnError):
        extract(open_capture(iq), tmp_path / "out.sigmf-meta")
    assert not list(tmp_path.iterdir())


def test_extract_a_stretch_keeps_its_metadata(pair, iq, tmp_path):
    captures = [
        {"sample_start": 0, "frequency": 1e8, "datetime": "2024-01-31T11:59:59Z"},
        {"sample_start": 1500, "frequency": 2e8},
    ]
    notes = [{"sample_start": 0, "sample_count": 10}, {"sample_start": 900, "sample_count": 300}]
    capture = open_capture(pair(iq.tobytes(), captures, notes, sample_rate=1000, author="someone"))
    path = extract(capture, tmp_path / "out.sigmf-meta", start=1000, count=1000)
    metadata, cut = validated(path), open_capture(path)
    assert_array_equal(cut.read(), iq[1000:2000])
    assert (cut.time_at(0), cut.retunes, cut.frequency_at(500)) == (NOON, (500,), 2e8)
    assert metadata["global"]["core:author"] == "someone"
    assert metadata["annotations"] == [{"core:sample_start": 0, "core:sample_count": 200}]


def test_extract_a_band_centres_filters_and_decimates(tmp_path):
    seconds = np.arange(600_000) / 1e6
    samples = np.exp(2j * np.pi * 212e3 * seconds) + np.exp(2j * np.pi * 230e3 * seconds)
    capture = open_capture(samples, ReadOptions(rate_hz=1e6, frequency_hz=1e8, band="200k:220k"))
    cut = open_capture(extract(capture, tmp_path / "out"))
    assert (cut.rate_hz, cut.frequency_at(0), len(cut)) == (22_300, 100.21e6, 13_380)
    expected = np.exp(2j * np.pi * 2e3 * np.arange(len(cut)) / cut.rate_hz)
    assert_allclose(cut.read()[200:-200], expected[200:-200], atol=1e-3)


def test_real_input_stays_real(tmp_path, iq):
    path = extract(open_capture(iq.real), tmp_path / "out")
    assert validated(path)["global"]["core:datatype"] == "rf32_le"


def test_inputs_are_never_outputs(pair, iq, tmp_path):
    path = pair(iq.tobytes())
    (tmp_path / "alias").symlink_to(tmp_path)
    for output in (path, path.with_suffix(".sigmf-data"), tmp_path / "alias" / "rec"):
        with pytest.raises(RxlearnError, match="inputs never change"):
            extract(open_capture(path), output)
        with pytest.raises(RxlearnError, match="inputs never change"):
            annotate(open_capture(path), [FOUND], output)


def test_a_cut_does_not_stand_in_for_an_upper_case_input(pair, iq, tmp_path):
    source = pair(iq.tobytes()).rename(tmp_path / "rec.SIGMF-META")
    (tmp_path / "rec.sigmf-data").rename(tmp_path / "rec.SIGMF-DATA")
    with contextlib.suppress(RxlearnError):  # Where case does not count, the output is the input.
        extract(open_capture(source), tmp_path / "rec", count=10)
    assert_array_equal(open_capture(source).read(), iq)


@pytest.mark.parametrize("folder", [".", "elsewhere"])
@pytest.mark.parametrize("name", ["rec.sigmf-meta", "a.cf32", "a.wav", "a.npy"])
def test_annotations_open_again_with_their_samples(pair, iq, tmp_path, name, folder):
    pair(iq.tobytes())
    iq.tofile(tmp_path / "a.cf32")
    np.save(tmp_path / "a.npy", iq)
    soundfile.write(tmp_path / "a.wav", iq.view("f4").reshape(-1, 2), 8000, "FLOAT")
    capture = open_capture(tmp_path / name, ReadOptions(rate_hz=1000, frequency_hz=1e6))
    for _ in range(2):
        path = annotate(capture, [FOUND], tmp_path / folder / "out.sigmf-meta")
    (entry,) = validated(path)["annotations"]
    assert (entry["core:freq_lower_edge"], entry["core:freq_upper_edge"]) == (999_900, 1_000_200)
    assert entry["rxlearn:confidence"] == 0.5
    assert_array_equal(open_capture(path).read(), iq)
    assert_array_equal(sigmf.fromfile(path).read_samples(), iq)


def test_what_sigmf_cannot_describe_is_metadata_only(tmp_path, iq):
    soundfile.write(tmp_path / "a.wav", iq.real, 8000, "PCM_24")
    for source in (iq, tmp_path / "a.wav"):
        path = annotate(open_capture(source), [FOUND], tmp_path / "out")
        assert validated(path)["global"]["core:metadata_only"]


def test_rerun_replaces_only_its_own(pair, iq, tmp_path):
    source = pair(iq.tobytes(), annotations=[{"sample_start": 500, "label": "theirs"}], **{"lab:room": 3})
    before, path = source.read_bytes(), tmp_path / "out.sigmf-meta"
    edited = validated(annotate(open_capture(source), [FOUND], path))
    edited["annotations"].append({"core:sample_start": 900, "core:label": "added"})
    edited["global"]["core:author"] = "someone"
    path.write_text(json.dumps(edited))

    annotate(open_capture(source), [Annotation(0, 10, label="bpsk")], path)
    assert labels(path) == ["bpsk", "theirs", "added"]
    assert {"lab:room": 3, "core:author": "someone"}.items() <= validated(path)["global"].items()
    assert source.read_bytes() == before


def test_invalid_input_metadata_is_mended(pair, iq, tmp_path):
    notes = [{"sample_start": "700", "label": "late"}, {"sample_start": 5, "label": "early", "comment": 7}]
    source = pair(iq.tobytes(), [{"datetime": "noon"}], notes, datatype="CF32", version=1, sample_rate=0)
    for _ in range(2):
        path = annotate(open_capture(source), [FOUND], tmp_path / "out")
    assert labels(path) == ["early", "qpsk", "late"]
    assert validated(path)["annotations"][0]["rxlearn:invalid_comment"] == 7


def test_another_recording_is_not_overwritten(pair, iq):
    other = pair(iq[::-1].tobytes(), name="other")
    with pytest.raises(RxlearnError, match="another recording"):
        annotate(open_capture(pair(iq.tobytes())), [FOUND], other)
