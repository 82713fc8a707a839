from collections import Counter
from dataclasses import astuple

import numpy as np
import pytest

from rxlearn.dsp.modulations import MODULATIONS
from rxlearn.errors import RxlearnError
from rxlearn.synthesis import BUILT_IN_RECIPES, load_recipe, simulate_grid, simulate_windows

NO_CONVERTER = {"dc": 0, "spur": 0, "clipping_db": 0, "bits": 0}


def simulate(count, name="clean", seed=0, **keys):
    return simulate_windows(load_recipe(name, **{"snr_db": [100]} | keys), count, np.random.default_rng(seed))


def carriers(count=128, **impairments):
    return simulate(count, modulations=["carrier"], impairments=impairments).samples


def spectrum(samples):
    return np.abs(np.fft.fft(samples * np.hanning(samples.shape[-1]))) ** 2


@pytest.mark.parametrize("length", [64, 1001])
@pytest.mark.parametrize("name", BUILT_IN_RECIPES)
def test_every_class_comes_at_unit_power(name, length):
    recipe = load_recipe(name, length=length, per_stream=4)
    batch = simulate_windows(recipe, 101, np.random.default_rng(0))
    assert (batch.samples.shape, batch.samples.dtype) == ((101, length), np.complex64)
    np.testing.assert_allclose(np.mean(np.abs(batch.samples) ** 2, axis=1), 1, rtol=1e-4)
    assert set(batch.labels) == set(range(len(recipe.modulations)))
    assert set(batch.snr_db) <= set(recipe.snr_db)
    assert len(set(zip(batch.streams, batch.labels, strict=True))) == len(set(batch.streams)) == 26


def test_a_seed_decides_the_batch():
    first, again, other = (simulate(96, "all", seed, per_stream=4) for seed in (1, 1, 2))
    np.testing.assert_equal(astuple(first), astuple(again))
    assert not np.allclose(first.samples, other.samples)


@pytest.mark.parametrize("snr_db", [-12, 0, 25])
def test_the_label_is_each_windows_power_ratio(snr_db):
    """One seed at the two extreme SNRs shows the signal and the noise alone; regress on them."""
    faults = NO_CONVERTER | {"probability": 1, "filter_cutoff": [0.08, 0.3], "iq_gain_db": 3}
    signal, noise, mixed = (
        simulate(48, "all", per_stream=2, packet_edges=0.3, snr_db=[snr], impairments=faults)
        for snr in (100, -100, snr_db)
    )
    for parts, row in zip(np.stack([signal.samples, noise.samples], axis=-1), mixed.samples, strict=True):
        gains, residue, *_ = np.linalg.lstsq(parts, row)
        assert residue[0] < 1e-4
        assert 20 * np.log10(abs(gains[0] / gains[1])) == pytest.approx(snr_db, abs=0.01)
    assert (mixed.snr_db == snr_db).all()


def test_the_label_agrees_with_a_blind_measurement():
    batch = simulate(
        64, modulations=["carrier"], snr_db=[0, 10, 20], impairments={"filter_cutoff": [0.1, 0.2]}
    )
    measured = np.abs(batch.samples.mean(axis=1)) ** 2 / batch.samples.var(axis=1)
    assert np.abs(np.median(10 * np.log10(measured) - batch.snr_db)) < 0.15


@pytest.mark.parametrize("length", [64, 512])
@pytest.mark.parametrize("modulation", [name for name in MODULATIONS if name != "carrier"])
def test_no_window_is_silence_or_a_bare_tone(modulation, length):
    rows = simulate(128, modulations=[modulation], length=length, framing=True, per_stream=8).samples
    strongest_tone = np.abs(np.fft.fft(rows, 16 * length)).max(axis=1) ** 2 / length**2
    assert strongest_tone.max() < 0.9995


def test_pauses_in_speech_are_left_out():
    """A pause holds only hiss, whose spectrum is far flatter than a voice's."""
    batch = simulate(320, modulations=["ssb"], bandwidth=[0.5, 0.5], length=256)
    ranked = np.sort(spectrum(batch.samples), axis=1)
    assert np.mean(ranked[:, -16:].sum(axis=1) / ranked.sum(axis=1) > 0.6) > 0.85


def test_samples_per_symbol_and_clock_offset():
    keys = {"length": 4096, "per_stream": 1, "samples_per_symbol": [8, 8]}
    batch = simulate(24, modulations=["qpsk"], impairments={"clock_offset_ppm": 10_000}, **keys)
    assert 0.005 < np.abs(batch.symbol_rate * 8 - 1).max() <= 0.01
    # The clock shows as a line in the spectrum of the signal's changes.
    lines = np.abs(np.fft.rfft(np.abs(np.diff(batch.samples)) ** 2, 1 << 15))[:, 3900:4300].argmax(axis=1)
    assert np.median(np.abs((3900 + lines) / (1 << 15) - batch.symbol_rate)) < 5e-5


def test_only_keyed_signals_have_a_symbol_rate():
    batch = simulate(96, per_stream=4, samples_per_symbol=[5, 6])
    names = np.array(MODULATIONS)[batch.labels]
    assert np.isnan(batch.symbol_rate[np.isin(names, ["am", "ssb", "fm", "carrier"])]).all()
    sps = 1 / batch.symbol_rate[np.isin(names, load_recipe("digital").modulations)]
    assert 5 <= sps.min() < sps.max() <= 6


def test_packet_edges_silence_up_to_half_a_window():
    on = np.abs(simulate(200, modulations=["carrier"], packet_edges=0.5).samples) > 0.5
    assert on.mean(axis=1).min() > 0.49
    assert (np.mean(~on[:, 0]), np.mean(~on[:, -1])) == pytest.approx((0.25, 0.25), abs=0.1)


def test_a_clean_carrier_is_constant():
    assert np.abs(np.diff(carriers())).max() < 1e-3


def test_carrier_offsets_span_their_range():
    offsets = np.fft.fftfreq(1024)[spectrum(carriers(carrier_offset=0.1)).argmax(axis=1)]
    assert (offsets.min(), offsets.max()) == pytest.approx((-0.1, 0.1), abs=0.01)


@pytest.mark.parametrize(
    ("key", "slight", "severe"),
    [
        ("carrier_drift", 1e-12, 1e-5),
        ("echo_gain", 1e-9, 1),
        ("echo_delay", 3.01, 4),
        ("doppler", 1e-9, 4e-4),
        ("linewidth", 1e-12, 1e-4),
        ("filter_cutoff", [0.5, 0.5], [0.1, 0.1]),
        ("iq_gain_db", 1e-9, 2),
        ("iq_skew_degrees", 1e-9, 10),
        ("dc", 1e-9, 0.3),
        ("spur", 1e-9, 0.3),
        ("clipping_db", 1e-9, 6),
        ("bits", 16, 4),
    ],
)
def test_each_impairment_acts(key, slight, severe):
    """Both strengths make the same random draws, so only the impairment differs."""
    first, second = (
        simulate(32, modulations=["qpsk"], snr_db=[10], impairments={"echoes": 3, "echo_gain": 1, key: value})
        for value in (slight, severe)
    )
    assert np.abs(first.samples - second.samples).max() > 0.03


def test_probability_is_the_share_of_windows_touched():
    levels = [len(np.unique(row.real)) for row in carriers(200, carrier_offset=0.3, bits=8, probability=0.3)]
    assert np.mean(np.array(levels) <= 256) == pytest.approx(0.3, abs=0.1)


def test_a_grid_fills_every_cell_and_repeats_no_window():
    recipe = load_recipe("clean", modulations=["16qam", "ofdm"], snr_db=[80, 90, 100], per_cell=7, length=128)
    samples, labels, snr_db, streams, _ = map(
        np.concatenate, zip(*map(astuple, simulate_grid(recipe, np.random.default_rng(0))), strict=True)
    )
    assert list(Counter(zip(labels, snr_db, strict=True)).values()) == [7] * 6
    assert np.bincount(streams).tolist() == [16, 16, 5, 5]
    assert (np.abs(samples @ samples.conj().T) / 128 - np.eye(42)).max() < 0.99


def test_an_empty_batch_is_refused():
    with pytest.raises(RxlearnError, match="at least 1"):
        simulate(0)
