"""Each transmitter's spectrum against its closed form, measured with SciPy."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy import signal, special

from rxlearn.dsp.modulations import MODULATIONS
from rxlearn.synthesis.analog import Am, Fm, Programme, Ssb
from rxlearn.synthesis.ask import Ask
from rxlearn.synthesis.chirp import Chirp
from rxlearn.synthesis.fsk import Fsk
from rxlearn.synthesis.linear import Linear
from rxlearn.synthesis.ofdm import Ofdm
from rxlearn.synthesis.transmitters import draw_transmitter

COUNT = 1 << 19


def send(transmitter, count=COUNT):
    return transmitter.transmit(count, np.random.default_rng(0))


def welch(wave, size=512):
    """Frequencies, and a density that integrates to 1."""
    frequency, density = signal.welch(wave, nperseg=size, detrend=False, return_onesided=False)
    return frequency, density / density.mean()


def assert_shape(wave, theory, rate, floor):
    """`theory` is the density against cycles a symbol. Compare where it is within `floor` of its peak."""
    frequency, density = welch(wave)
    expected = theory(frequency / rate + 1e-9) / rate
    shown = expected > floor * expected.max()
    np.testing.assert_allclose(density[shown], expected[shown], rtol=0.15)


@dataclass(frozen=True)
class Whistle:
    """A programme of one tone of 1/64 cycles a sample, which is 1 kHz."""

    hertz = 1 / 64_000

    def play(self, count, rng):
        return np.cos(2 * np.pi * np.arange(count) / 64).astype(np.complex64)


@pytest.mark.parametrize("rolloff", [0.25, 0.9])
@pytest.mark.parametrize("name", ["qpsk", "oqpsk", "pi4dqpsk", "32apsk"])
def test_root_raised_cosine_pulses(name, rolloff):
    def theory(f):
        return np.cos(np.pi / 2 / rolloff * np.clip(np.abs(f) - (1 - rolloff) / 2, 0, rolloff)) ** 2

    wave = send(Linear(name, 1 / 5.3, "rrc", rolloff))
    assert_shape(wave, theory, 1 / 5.3, 0.1)
    frequency, density = welch(wave)
    assert density[np.abs(frequency) * 5.3 > (1 + rolloff) / 2 + 0.05].max() < 1e-4


def test_oqpsk_staggers_and_pi4dqpsk_turns():
    staggered = send(Linear("oqpsk", 1 / 8, "rc"), 8000)[400:-400]
    np.testing.assert_allclose(np.abs([staggered[::8].real, staggered[4::8].imag]), 0.5**0.5, atol=0.01)
    turning = send(Linear("pi4dqpsk", 1 / 8, "rc"), 8000)[400:-400:8]
    np.testing.assert_allclose((turning[1:] / turning[:-1]) ** 4, -1, atol=0.05)


def test_msk():
    def theory(f):
        return 16 / np.pi**2 * (np.cos(2 * np.pi * f) / (1 - 16 * f**2)) ** 2

    wave = send(Fsk(2, 1 / 8, 0.5))
    assert_shape(wave, theory, 1 / 8, 0.003)
    np.testing.assert_allclose(np.abs(wave), 1, atol=1e-5)


@pytest.mark.parametrize(("bt", "symbol_rates"), [(0.25, 0.86), (0.5, 1.04)])
def test_gmsk_holds_99_percent_in_the_published_band(bt, symbol_rates):
    frequency, density = welch(send(Fsk(2, 1 / 8, 0.5, "gaussian", bt)), 4096)
    assert density[np.abs(frequency) * 16 < symbol_rates].sum() / 4096 == pytest.approx(0.99, abs=0.002)


def test_rectangular_ook_is_half_carrier_and_half_sinc():
    wave = send(Ask(2, 1 / 12.5))
    assert abs(wave.mean()) ** 2 / np.mean(np.abs(wave) ** 2) == pytest.approx(0.5, abs=0.02)
    assert_shape(wave - wave.mean(), lambda f: np.sinc(f) ** 2, 1 / 12.5, 0.03)


@pytest.mark.parametrize("order", [2, 4, 8])
def test_fsk_tone_spacing(order):
    frequency, density = welch(send(Fsk(order, 1 / 64, 4), 1 << 17), 1024)
    peaks = signal.find_peaks(density, height=density.max() / 3, distance=20)[0]
    np.testing.assert_allclose(np.sort(frequency[peaks]) * 16, np.arange(order) - (order - 1) / 2, atol=0.02)


def test_ofdm_fills_its_carriers_and_repeats_its_prefix():
    ofdm = Ofdm(size=256, used=160, prefix=64, clock=0.5)
    wave = send(ofdm)
    frequency, density = welch(wave)
    edge = 0.5 * 80 / 256
    np.testing.assert_allclose(
        density[(np.abs(frequency) < 0.95 * edge) & (np.abs(frequency) > 0.01)], 0.5 / edge, rtol=0.2
    )
    assert density[np.abs(frequency) > 1.05 * edge].sum() / 512 < 0.005
    echo = np.abs(signal.correlate(wave, wave)[COUNT - 1 :][:2000])
    assert 100 + echo[100:].argmax() == 512
    assert echo[512] / echo[0] == pytest.approx(64 / 320, rel=0.05)
    assert ofdm.symbol_rate == 1 / 640


@pytest.mark.parametrize("index", [0.5, 2.405, 5])
def test_fm_lines_follow_bessel_and_carson(index):
    orders = np.arange(-12, 13)
    lines = np.abs(np.fft.fft(send(Fm(Whistle(), 1000 * index), 64), norm="forward"))[orders]
    np.testing.assert_allclose(lines, np.abs(special.jv(orders, index)), atol=0.002)
    assert np.sum(lines[np.abs(orders) <= index + 1] ** 2) > 0.98


def test_am_sidebands_are_half_the_depth():
    lines = np.abs(np.fft.fft(send(Am(Whistle(), 0.6), 64), norm="forward"))
    np.testing.assert_allclose(lines[[-2, -1, 0, 1, 2]], [0, 0.3, 1, 0.3, 0], atol=1e-5)


@pytest.mark.parametrize("upper", [True, False])
def test_ssb_rejects_the_other_sideband(upper):
    hertz = 1 / 20_000
    frequency, density = welch(send(Ssb(Programme("speech", hertz, (300, 3000)), upper), 1 << 16), 2048)
    audio_hz = (frequency if upper else -frequency) / hertz + 1650
    assert density[audio_hz < -50].sum() < 1e-5 * density[audio_hz > 0].sum()
    assert density[(audio_hz > 150) & (audio_hz < 3500)].sum() / 2048 > 0.98


@pytest.mark.parametrize("span", [0.4, -0.25])
def test_chirp_slope(span):
    wave = send(Chirp(span, 1 / 500, "sawtooth"), 2000)
    for sweep in wave.reshape(4, 500):
        frequency = np.angle(sweep[1:] * sweep[:-1].conj()) / (2 * np.pi)
        np.testing.assert_allclose(frequency, span * (np.arange(1, 500) / 500 - 0.5), atol=1e-5)


@pytest.mark.parametrize("modulation", MODULATIONS)
def test_drawn_transmitters_send_the_length_asked_for(modulation):
    rng = np.random.default_rng(3)
    for _ in range(25):
        count, bandwidth = int(rng.integers(500, 6000)), rng.uniform(0.03, 0.9)
        wave = draw_transmitter(modulation, bandwidth, count, rng).transmit(count, rng)
        assert (wave.shape, wave.dtype) == ((count,), np.complex64)
        assert np.isfinite(wave).all()
