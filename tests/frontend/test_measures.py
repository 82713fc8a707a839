import numpy as np
import pytest

from rxlearn.dsp.constellations import constellation
from rxlearn.frontend.baseband import isolate
from rxlearn.frontend.edges import timed_trains
from rxlearn.frontend.finder import regions_in
from rxlearn.frontend.snr import snr_db
from rxlearn.frontend.symbol_rate import find_timing
from rxlearn.frontend.symbols import constellation_of
from rxlearn.synthesis import impairments
from rxlearn.synthesis.analog import Carrier
from rxlearn.synthesis.ask import Ask
from rxlearn.synthesis.chirp import Chirp
from rxlearn.synthesis.fsk import Fsk
from rxlearn.synthesis.linear import Linear
from rxlearn.synthesis.ofdm import Ofdm
from rxlearn.synthesis.payload import Framing


def listen(samples):
    regions = regions_in(samples)
    region = max(regions, key=lambda each: (not each.plateau, each.power * each.on_samples))
    return isolate(region), region


@pytest.mark.parametrize("rate", [0.002, 0.02, 0.25])
@pytest.mark.parametrize("level_db", [6, 20, 40])
def test_band_and_snr_match_theory(air, rate, level_db):
    # A raised-cosine spectrum of roll-off 0.35 holds 99% of its power in 1.167 symbol rates.
    air.add(Linear("qpsk", rate), center=0.13, width=1.167 * rate, level_db=level_db)
    look, _ = listen(air.samples)
    assert look.center == pytest.approx(0.13, abs=0.08 * rate)
    assert look.bandwidth == pytest.approx(1.167 * rate, rel=0.12)
    assert look.snr_db == pytest.approx(level_db, abs=1)


def test_a_carrier_is_placed_far_finer_than_a_bin(air):
    air.add(Carrier(), center=0.123456, width=0.001)
    assert listen(air.samples)[0].center == pytest.approx(0.123456, abs=2e-5)


def test_ends_are_found_far_finer_than_a_row(make_air):
    air = make_air(1 << 22)
    air.add(Linear("qpsk", 0.1), width=0.1, bursts=[(1_234_567, 1_300_001)])
    look, region = listen(air.samples)
    [train] = timed_trains(region, look)
    assert region.view.row_samples > 4000
    assert train.ravel().tolist() == pytest.approx([1_234_567, 1_300_001], abs=40)


@pytest.mark.parametrize(
    ("modulation", "transmitter"),
    [
        ("bpsk", Linear("bpsk", 0.031, "rectangular")),
        ("qpsk", Linear("qpsk", 0.0417, rolloff=0.2)),
        ("oqpsk", Linear("oqpsk", 0.033)),
        ("64qam", Linear("64qam", 0.11)),
        ("2fsk", Fsk(2, 0.003, 12)),
        ("2fsk", Fsk(2, 0.01, 2.5, manchester=True)),
        ("2fsk", Fsk(2, 0.021, 0.8, "gaussian", framing=Framing(0.3))),
        ("msk", Fsk(2, 0.043, 0.5, "gaussian", 0.3)),
        ("4fsk", Fsk(4, 0.04, 0.27, "rrc", 0.2)),
        ("ook", Ask(2, 0.013)),
        ("ook", Ask(2, 0.004, "manchester")),
        ("ook", Ask(2, 0.003, "pwm", long=3, edge=0.1)),
        ("ook", Ask(2, 0.005, "ppm", long=4, edge=0.1)),
        ("chirp", Chirp(0.1, 0.1 / 128)),
        ("chirp", Chirp(-0.2, 0.2 / 300, "sawtooth")),
        ("ofdm", Ofdm(64, 52, 16, 0.21)),
        ("ofdm", Ofdm(256, 180, 18, 0.4, pilot_spacing=6, scattered=True)),
    ],
)
def test_symbol_rate_counts_the_shortest_element(air, modulation, transmitter):
    air.add(transmitter, center=0.1, level_db=22)
    timing = find_timing(*listen(air.samples), modulation)
    assert timing.rate == pytest.approx(transmitter.symbol_rate, rel=0.005)


def test_noise_has_no_clock(air):
    look, region = listen(air.samples)
    assert [find_timing(look, region, name).rate for name in ("qpsk", "ofdm", "fm")] == [None] * 3


@pytest.mark.parametrize("name", ["bpsk", "qpsk", "16qam", "64qam"])
def test_symbols_land_on_the_constellation_through_an_echo(air, name):
    air.add(Linear(name, 0.05), level_db=35)
    look, _ = listen(air.samples + 0.2j * np.roll(air.samples, 17))
    symbols = constellation_of(look.active, 0.05 / look.ratio, name)
    errors = np.abs(symbols[:, None] - constellation(name)).min(axis=1)
    assert len(symbols) > 3000 and np.sqrt(np.mean(errors**2)) < 0.07


@pytest.mark.parametrize(
    ("modulation", "transmitter", "width"),
    [("qpsk", Linear("qpsk", 0.25), 0.29), ("ofdm", Ofdm(64, 52, 16, 0.36), 0.29)],
)
def test_snr_is_not_measured_against_a_stopband(air, modulation, transmitter, width):
    air.add(transmitter, center=0, width=width, level_db=8, bursts=[(0, 1 << 17)])
    gain = impairments.lowpass_response(np.fft.fftfreq(1 << 17), 0.165, 30) + 1e-3
    look, region = listen(impairments.apply_response(air.samples, gain))
    assert look.snr_db > 30
    assert snr_db(look, region, modulation, find_timing(look, region, modulation)) == pytest.approx(8, abs=2)
