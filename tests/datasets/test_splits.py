import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from rxlearn.datasets import from_arrays, split_dataset
from rxlearn.synthesis.draws import noise


def parts(dataset, share=0.2):
    return list(vars(split_dataset(dataset, share)).values())


@pytest.mark.parametrize(("hop", "by_recording"), [(64, False), (32, False), (16, False), (16, True)])
def test_overlapping_windows_never_straddle_a_split(hop, by_recording):
    rng = np.random.default_rng(0)
    covered = sliding_window_view(np.arange(4 * 200 * hop).reshape(4, -1), 64, axis=1)[:, ::hop]
    cell, time = np.indices(covered.shape[:2]).reshape(2, -1)
    order = rng.permutation(len(cell))
    covered, cell, time = covered.reshape(-1, 64)[order], cell[order], time[order]
    windows = noise(rng, 4 * 200 * hop)[covered] * rng.uniform(1, 9, (len(cell), 1))
    training, validation, test = split = parts(
        from_arrays(windows, cell % 2, cell // 2, times=time, recordings=cell if by_recording else None)
    )
    for one, other in itertools.combinations(split, 2):
        assert not np.intersect1d(covered[one], covered[other]).size
    assert time[training].max() < time[validation].min() < time[test].min()
    assert np.bincount(cell[test]) / np.bincount(cell) == pytest.approx([0.2] * 4, abs=0.01)


def test_shuffled_or_repeated_windows_do_not_leak_either():
    rng = np.random.default_rng(0)
    covered = rng.permutation(np.tile(sliding_window_view(np.arange(40_000), 64)[::32], (2, 1)))
    split = parts(from_arrays(noise(rng, 40_000)[covered], covered[:, 0] // 20_000), 0.1)
    for one, other in itertools.combinations(split, 2):
        assert not np.intersect1d(covered[one], covered[other]).size
    assert min(map(len, split)) > 100


def test_a_quiet_8_bit_recording_is_not_taken_for_repeats():
    windows = np.round(noise(np.random.default_rng(0), 4000, 128))
    assert sum(map(len, parts(from_arrays(windows, np.arange(4000) // 2000)))) == 4000 - 4


@settings(deadline=None, derandomize=True, max_examples=60)
@given(st.integers(0, 999), st.integers(6, 30), st.integers(2, 4), st.floats(0.05, 0.6))
def test_recordings_stay_whole_even_when_they_hold_several_classes(seed, count, classes, share):
    rng = np.random.default_rng(seed)
    recordings = np.repeat(np.arange(count), classes * rng.integers(1, 20, count))
    labels = np.arange(len(recordings)) % classes
    dataset = from_arrays(noise(rng, len(labels), 4), labels, recordings=recordings)
    training, validation, test = parts(dataset, share)
    assert not set(recordings[test]) & set(recordings[np.r_[training, validation]])
    assert not set(training) & set(validation)
    assert set(labels[test]) == set(labels[training]) == set(range(classes))


def test_a_class_with_few_recordings_is_split_by_time():
    dataset = from_arrays(np.ones((200, 4), complex), np.arange(200) // 100, recordings=np.arange(200) // 50)
    training, validation, test = (set(each % 50) for each in parts(dataset))
    assert (training, validation, test) == (set(range(34)), set(range(35, 39)), set(range(40, 50)))
