import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rxlearn.captures import ReadOptions, open_capture
from rxlearn.errors import RxlearnError


def test_arrays_of_every_layout(iq):
    columns = np.stack([iq.real, iq.imag], axis=1)
    for array in (iq, iq.astype(">c16"), iq[:, None], iq[None], columns, columns.T, np.repeat(iq, 2)[::2]):
        capture = open_capture(array)
        assert (capture.name, capture.path, capture.is_real) == ("array", None, False)
        assert_array_equal(capture.read(), iq)
    assert open_capture(iq.real).is_real
    assert_array_equal(open_capture(iq.real).read(), iq.real)


@pytest.mark.parametrize(
    ("array", "cause"),
    [(np.zeros(0), "empty"), (np.zeros((3, 50)), "--channel"), (np.zeros((3, 3, 3)), "shape")],
)
def test_arrays_that_are_not_one_capture(array, cause):
    with pytest.raises(RxlearnError, match=cause):
        open_capture(array)


def test_reads_are_fresh_relative_and_clipped(iq):
    capture = open_capture(iq, ReadOptions(rate_hz=1000, start="0.1s", duration=200))
    assert (capture.offset, len(capture), capture.total) == (100, 200, len(iq))
    capture.read(0, 10)[:] = 0
    assert_array_equal(capture.read(-5, 10), iq[100:105])
    assert_array_equal(capture.read(190, 50), iq[290:300])
    assert len(capture.read(500, 10)) == 0
    assert_array_equal(np.concatenate(list(capture.blocks(size=64))), iq[100:300])


def test_swap_iq(iq):
    assert_array_equal(open_capture(iq, ReadOptions(swap_iq=True)).read(), iq.imag + 1j * iq.real)


def test_threads_read_the_same_as_one(iq):
    capture = open_capture(np.tile(iq, 100))
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(lambda start: capture.read(start, 50_000), range(0, len(capture), 50_000)))
    assert_array_equal(np.concatenate(parts), capture.read())


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_non_finite_sample_is_named(iq, value):
    iq.imag[1234] = value
    capture = open_capture(iq, ReadOptions(start=1000))
    capture.read(0, 234)
    with pytest.raises(RxlearnError, match="array: sample 1234 is not finite"):
        capture.read()


@pytest.mark.parametrize(("dtype", "scale"), [("c8", 1e-30), ("c8", 1e30), ("c16", 1e-200), ("c16", 1e200)])
def test_extreme_scales_can_be_squared(iq, dtype, scale):
    capture = open_capture((iq.astype("c16") * scale).astype(dtype))
    assert 0.01 < np.mean(np.abs(capture.read()) ** 2) < 2
    assert_allclose(capture.read() / (capture.gain * scale), iq, rtol=1e-5)


def test_scale_is_found_in_a_burst_between_the_probes(iq):
    samples = np.zeros(1_000_000, np.complex64)
    samples[5000:8000] = iq * 1e-30
    assert np.abs(open_capture(samples).read()).max() > 0.1


def test_realness(iq):
    assert open_capture(iq.real + 0j).is_real
    assert not open_capture(np.zeros(100, np.complex64)).is_real
    assert not open_capture(iq.real + 1e-3j * iq.imag).is_real
    twins = open_capture(iq.real + 1j * (iq.real + 3e-3 * iq.imag))
    assert twins.is_real
    assert not twins.read().imag.any()
    assert not open_capture(iq.real + 1j * (iq.real + 3e-2 * iq.imag)).is_real


def test_a_huge_file_takes_constant_memory(tmp_path):
    path = tmp_path / "huge.cu8"
    with path.open("wb") as file:
        file.write(bytes(range(256)))
        file.truncate(10 << 30)
    tracemalloc.start()
    capture = open_capture(path)
    assert len(capture.read(len(capture) - 10, 100)) == 10
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(capture) == 5 << 30
    assert peak < 10e6


def test_import_needs_only_numpy():
    heavy = "{'scipy', 'sigmf', 'h5py', 'soxr', 'jsonschema', 'torch'}"
    code = f"import sys, rxlearn.captures; print(*{heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
