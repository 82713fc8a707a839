import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from rxlearn.captures import open_capture
from rxlearn.dsp.tuning import tone
from rxlearn.frontend.finder import regions_in
from rxlearn.frontend.floor import estimate_floor
from rxlearn.frontend.patches import trains
from rxlearn.frontend.survey import Stretch, survey
from rxlearn.synthesis import impairments
from rxlearn.synthesis.ask import Ask
from rxlearn.synthesis.chirp import Chirp
from rxlearn.synthesis.fsk import Fsk
from rxlearn.synthesis.linear import Linear
from rxlearn.synthesis.ofdm import Ofdm

QPSK = Linear("qpsk", 0.04)


def view_of(samples):
    return survey(Stretch.of(open_capture(samples)))


def found(samples):
    return [region for region in regions_in(samples) if not region.plateau]


def middle(region):
    return (region.low + region.high) / 2


def test_survey_matches_welch(air):
    air.add(QPSK)
    view = view_of(air.samples)
    _, expected = signal.welch(
        air.samples[view.size // 4 :], nperseg=view.size, return_onesided=False, detrend=False
    )
    away_from_dc = np.abs(view.frequencies) > 0.01
    np.testing.assert_allclose(
        view.power.mean(axis=0)[away_from_dc], np.fft.fftshift(expected)[away_from_dc], rtol=0.05
    )


def test_dc_is_measured_beside_a_strong_signal_at_zero(air):
    air.add(Ask(2, 0.002), center=0.0001, level_db=40, bursts=[(0, 50_000)])
    assert Stretch.of(open_capture(air.samples + (2 - 1j))).dc == pytest.approx(2 - 1j, abs=0.02)


@pytest.mark.parametrize("bursts", [[(20_000, 100_000)], [(0, 1 << 17)]], ids=["burst", "steady"])
def test_floor_follows_a_tilt_under_a_signal(air, bursts):
    air.add(QPSK, bursts=bursts)
    view = view_of(impairments.apply_response(air.samples, 10 ** (0.4 * np.fft.fftfreq(1 << 17))))
    inner = np.abs(view.frequencies) < 0.45
    error_db = 10 * np.log10(estimate_floor(view).density[inner]) - 8 * view.frequencies[inner]
    assert np.abs(error_db).max() < 1.5


@pytest.mark.parametrize("seed", range(5))
def test_noise_has_no_regions(make_air, seed):
    assert found(make_air(4096 << seed, seed).samples + 0.5) == []


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.floats(-0.35, 0.35), st.floats(0.01, 0.15), st.floats(8, 45), st.integers(0, 30_000))
def test_a_burst_is_boxed_wherever_it_is(center, rate, level_db, start):
    rng = np.random.default_rng(start)
    samples = impairments.add_noise(np.zeros(1 << 16, np.complex64), 1, rng)
    wave = impairments.unit_power(Linear("qpsk", rate).transmit(30_000, rng)) * tone(center, 30_000)
    samples[start : start + 30_000] += wave * np.float32((rate * 10 ** (level_db / 10)) ** 0.5)
    [region] = found(samples)
    assert region.span == pytest.approx((start, start + 30_000), abs=1000)
    assert middle(region) == pytest.approx(center, abs=rate / 8)


def test_a_weak_signal_is_found_beside_a_strong_one(air):
    air.add(QPSK, center=-0.1, level_db=45, bursts=[(0, 1 << 17)])
    air.add(QPSK, center=0.02, level_db=6)
    assert [middle(region) for region in found(air.samples)] == pytest.approx([-0.1, 0.02], abs=0.005)


@pytest.mark.parametrize("passband", [0.12, 0.3])
def test_a_weak_burst_is_found_inside_filtered_noise(air, passband):
    air.add(Linear("bpsk", 0.02), center=0.03, width=0.02, level_db=5, bursts=[(60_000, 75_000)])
    gain = impairments.lowpass_response(np.fft.fftfreq(1 << 17), passband, 20) + 1e-3
    [region] = found(impairments.apply_response(air.samples, gain))
    assert region.span == pytest.approx((60_000, 75_000), abs=1000)


@pytest.mark.parametrize("bursts", [[(20_000, 100_000)], [(0, 1 << 17)]], ids=["burst", "steady"])
def test_far_apart_fsk_tones_are_one_signal(air, bursts):
    air.add(Fsk(2, 0.005, 40), center=0.13, level_db=15, bursts=bursts)
    [region] = found(air.samples)
    assert region.low < 0.03 and region.high > 0.23


def test_two_keyed_carriers_are_not_taken_for_fsk(air):
    for center in (0.05, 0.25):
        air.add(Ask(2, 0.005, edge=0.5), center=center, level_db=15, bursts=[(0, 1 << 17)])
    assert sorted(map(middle, found(air.samples))) == pytest.approx([0.05, 0.25], abs=0.005)


def test_a_slow_sweep_is_one_region(air):
    air.add(Chirp(0.3, 1 / 40_000, "sawtooth"), center=0.1, width=0.3, level_db=10)
    [region] = found(air.samples)
    assert (region.low, region.high) == pytest.approx((-0.05, 0.25), abs=0.02)


@pytest.mark.parametrize(("gap", "signals"), [(5, 1), (9, 1), (14, 3)])
def test_bursts_are_a_train_while_gaps_are_under_ten_lengths(air, gap, signals):
    air.add(QPSK, bursts=[(start, start + 3000) for start in 5000 + 3000 * (gap + 1) * np.arange(3)])
    assert len(found(air.samples)) == signals


def test_trains_measure_gaps_against_whole_packets():
    pulses = np.array([[0, 1], [3, 4], [6, 10], [100, 101], [500, 501]])
    assert trains(pulses, pulse_gap=2).tolist() == [[0, 101], [500, 501]]


def test_images_and_overload_products_are_not_signals(air):
    air.add(Fsk(2, 0.01, 1.0, "gaussian"), center=0.11, level_db=50)
    faulty = impairments.iq_imbalance(air.samples, 0.5, 3)
    [region] = found(impairments.digitise(faulty, np.abs(faulty).max() * 0.7, 8))
    assert region.low < 0.11 < region.high


def test_a_weaker_transmitter_that_bursts_in_step_is_kept(air):
    bursts = [(10_000, 40_000), (70_000, 100_000)]
    air.add(QPSK, center=-0.31, level_db=35, bursts=bursts)
    air.add(QPSK, center=0.13, level_db=23, bursts=bursts)
    assert [middle(region) for region in found(air.samples)] == pytest.approx([-0.31, 0.13], abs=0.005)


def test_a_signal_that_fills_the_band_is_offered_as_a_plateau(air):
    air.add(Ofdm(64, 60, 16, 1.05), center=0, width=1, bursts=[(0, 1 << 17)])
    widest = max(regions_in(air.samples), key=lambda region: region.high - region.low)
    assert widest.high - widest.low > 0.9 and widest.span == (0, 1 << 17)


def test_a_signal_across_the_band_edge_is_one_region(air):
    air.add(QPSK, center=0.495)
    assert [middle(region) % 1 for region in found(air.samples)] == pytest.approx([0.495], abs=0.005)


def test_real_input_shows_each_signal_once(air):
    air.add(QPSK)
    assert [middle(region) for region in found(air.samples.real)] == pytest.approx([0.2], abs=0.005)
