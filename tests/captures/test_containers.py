"""NumPy, MATLAB and BLUE files, and damage to every container."""

import contextlib
import struct
import tarfile

import h5py
import numpy as np
import pytest
import soundfile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.io import savemat

from rxlearn.captures import ReadOptions, open_capture
from rxlearn.errors import RxlearnError


def write_blue(path, iq):
    header = bytearray(512)
    keywords_block = 1 + -(-iq.nbytes // 512)
    fields = (b"BLUEEEEIEEEI", 0, keywords_block, 24, 512, iq.nbytes, 1000, b"CF", 631152000)
    struct.pack_into("<12si8xiiddi2s2xd", header, 0, *fields)
    struct.pack_into("<dd", header, 256, 0, 1 / 48000)
    keyword = struct.pack("<ihbcd8s", 24, 16, 7, b"D", 145.8e6, b"RF_FREQ")
    path.write_bytes((header + iq.tobytes()).ljust(512 * keywords_block, b"\0") + keyword)


def test_npy(tmp_path, iq):
    for index, array in enumerate((iq, np.stack([iq.real, iq.imag]), np.stack([iq.real, iq.imag]).T)):
        np.save(tmp_path / f"{index}.npy", array)
        assert_array_equal(open_capture(tmp_path / f"{index}.npy").read(), iq)


def test_npy_is_never_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}, {}]))
    with pytest.raises(RxlearnError, match="Python objects"):
        open_capture(tmp_path / "a.npy")


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("dtype", ["c8", "c16", "f8"])
def test_matlab(tmp_path, iq, compressed, dtype):
    samples = (iq.real if dtype == "f8" else iq).astype(dtype)
    savemat(tmp_path / "a.mat", {"note": "text", "Fs": 1e6, "x": samples}, do_compression=compressed)
    capture = open_capture(tmp_path / "a.mat")
    assert capture.rate_hz == 1e6
    assert_array_equal(capture.read(), samples)


def test_matlab_matrices(tmp_path, iq):
    columns = np.stack([iq.real, iq.imag], axis=1)
    savemat(tmp_path / "a.mat", {"pairs": columns, "antennas": np.stack([iq * 2, iq]), "setup": {"gain": 3}})
    for options in (ReadOptions(variable="pairs"), ReadOptions(variable="antennas", channel=1)):
        assert_array_equal(open_capture(tmp_path / "a.mat", options).read(), iq)


def test_matlab_with_several_arrays(tmp_path, iq):
    savemat(tmp_path / "a.mat", {"sent": iq * 2, "received": iq})
    with pytest.raises(RxlearnError, match="--variable, one of sent, received"):
        open_capture(tmp_path / "a.mat")
    assert_array_equal(open_capture(tmp_path / "a.mat", ReadOptions(variable="received")).read(), iq)


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_matlab_7_3(tmp_path, iq, compression):
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        pairs = iq.view([("real", "f4"), ("imag", "f4")])[None]
        file.create_dataset("x", data=pairs, compression=compression).attrs["MATLAB_class"] = b"single"
        file.create_dataset("note", data=np.ones((9, 1), "u2")).attrs["MATLAB_class"] = np.bytes_("char")
        file["fc"] = [[433e6]]
    with (tmp_path / "a.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    capture = open_capture(tmp_path / "a.mat")
    assert capture.frequency_at(0) == 433e6
    assert_array_equal(capture.read(), iq)


def test_blue(tmp_path, iq):
    write_blue(tmp_path / "a.tmp", iq)
    capture = open_capture(tmp_path / "a.tmp")
    assert (capture.rate_hz, capture.frequency_at(0), capture.time_at(0).year) == (48000, 145.8e6, 1970)
    assert_array_equal(capture.read(), iq)
    assert "its header says cf32_le" in open_capture(tmp_path / "a.tmp", ReadOptions(format="ci8")).notes[0]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", ["wav", "npy", "mat", "blue", "sigmf-meta", "sigmf"])
@settings(
    derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(st.dictionaries(st.integers(0, 280), st.integers(0, 255), max_size=3), st.none() | st.integers(0, 600))
def test_a_damaged_file_is_read_or_refused(tmp_path, pair, iq, suffix, changes, length):
    path, iq = tmp_path / f"rec.{suffix}", iq[:64]
    path.unlink(missing_ok=True)
    meta = pair(iq.tobytes(), [{"sample_start": 0, "header_bytes": 8, "frequency": 1e6}], num_channels=1)
    if suffix == "wav":
        soundfile.write(path, iq.view("f4").reshape(-1, 2), 8000)
    elif suffix == "npy":
        np.save(path, iq)
    elif suffix == "mat":
        savemat(path, {"x": iq})
    elif suffix == "blue":
        write_blue(path, iq)
    elif suffix == "sigmf":
        with tarfile.open(path, "w", format=tarfile.USTAR_FORMAT) as archive:
            for file in (meta, meta.with_suffix(".sigmf-data")):
                archive.add(file, file.name)
    content = bytearray(path.read_bytes())
    for position, value in changes.items():
        content[position % len(content)] = value
    path.write_bytes(content[:length])
    with contextlib.suppress(RxlearnError):
        assert np.isfinite(open_capture(path).read()).all()
