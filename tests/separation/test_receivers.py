"""Every separator against theory, and the wanted signals against their definitions."""

import numpy as np
import pytest
from scipy import signal as filters
from scipy.special import erfc

import rxlearn
from rxlearn import RxlearnError, WantedSignal
from rxlearn.dsp.decisions import bit_llrs
from rxlearn.separation.linear import LinearSeparator

SIGNALS = [
    WantedSignal("bpsk", 5.3, 0.35, 0.11),
    WantedSignal("qpsk"),
    WantedSignal("qpsk", 2, 0.25),
    WantedSignal("8psk", 37.5, 1.0, -0.3),
    WantedSignal("16qam", 8, 0.2),
    WantedSignal("ofdm-qpsk"),
]


def root_raised_cosine(times, rolloff):
    """The textbook pulse in time, of unit energy a symbol."""
    times = times + 1e-7
    top = np.sin(np.pi * times * (1 - rolloff)) + 4 * rolloff * times * np.cos(np.pi * times * (1 + rolloff))
    return top / (np.pi * times * (1 - (4 * rolloff * times) ** 2))


@pytest.mark.parametrize("signal", SIGNALS[:-1], ids=str)
def test_symbol_k_is_a_root_raised_cosine_at_sps_times_k_and_a_half(radio, signal):
    bits, samples = radio.send(signal, 300)
    times = np.arange(len(samples))
    pulses = root_raised_cosine(times[:, None] / signal.sps - np.arange(300) - 0.5, signal.rolloff)
    expected = pulses @ signal.points[signal.indices(bits)] * np.exp(2j * np.pi * signal.offset * times)
    assert np.mean(np.abs(samples - expected) ** 2) < 2e-4


def test_ofdm_is_the_challenge_s(radio):
    bits, samples = radio.send(WantedSignal("ofdm-qpsk"), 10)
    grid = np.zeros((10, 64), complex)
    grid[:, np.r_[-28:0, 1:29]] = ((1 - 2.0 * bits.reshape(10, 56, 2)) @ [1, 1j]) / 2**0.5
    bodies = np.fft.ifft(grid, norm="ortho")
    assert np.allclose(samples, np.hstack([bodies[:, -16:], bodies]).ravel(), atol=1e-5)


@pytest.mark.parametrize("aligned", [True, False])
@pytest.mark.parametrize("signal", [SIGNALS[0], SIGNALS[1], SIGNALS[2], SIGNALS[-1]], ids=str)
def test_the_matched_filter_meets_theory_in_white_noise(radio, signal, aligned):
    bits, samples = radio.send(signal, 40_000 // signal.bits_per_symbol)
    energy = 1 if signal.is_ofdm else signal.sps
    noise = energy / (2.5 * np.log2(len(signal.points)))
    heard = samples if aligned else radio.detune(samples, 1e-3 / signal.period, 30, 0.3)
    result = rxlearn.demodulate(heard + radio.noise(len(heard), noise), signal, aligned=aligned)
    theory = erfc(2.5**0.5) / 2
    assert radio.errors(signal, bits, result.bits, not aligned) == pytest.approx(theory, rel=0.2)
    assert result.expected_ber == pytest.approx(theory, rel=0.25)
    assert result.sinr_db == pytest.approx(10 * np.log10(signal.aligned_power / noise), abs=0.5)


def test_lmmse_is_the_closed_form(radio):
    signal, count = SIGNALS[1], 40_960
    _, samples = radio.send(signal, count // 16)
    heard = (
        samples
        + filters.lfilter([0.25], [1, -0.97 * np.exp(0.1j)], radio.noise(count, 1))
        + radio.noise(count, 0.5)
    )
    frequencies = np.fft.fftfreq(count)
    spectrum = np.abs(0.25 / (1 - 0.97 * np.exp(0.1j - 2j * np.pi * frequencies))) ** 2 + 0.5
    pulse = np.fft.fft(root_raised_cosine(((np.arange(count) - 8 + count / 2) % count - count / 2) / 16, 0.5))
    top, bottom = (
        (pulse.conj() * each / spectrum).reshape(16, -1).mean(axis=0) for each in (np.fft.fft(heard), pulse)
    )
    expected = (np.fft.ifft(top / (1 + bottom)) / np.mean(bottom / (1 + bottom)))[20:-20]
    seen = (
        LinearSeparator(spectrum[::20].astype(np.float32))
        .receive(heard.astype(np.complex64), signal, 0)
        .seen()
    )
    assert np.mean(np.abs(seen[20:-20, 0] - expected) ** 2) < 2e-3


@pytest.mark.parametrize("method", ["default", "lmmse", "matched"])
class TestEverySeparator:
    @pytest.mark.parametrize("start", [0, None])
    @pytest.mark.parametrize("signal", SIGNALS, ids=str)
    def test_a_clean_signal_comes_back(self, radio, gmsk_model, method, signal, start):
        bits, samples = radio.send(signal, 120 if signal.is_ofdm else 1000)
        heard = samples + radio.noise(len(samples), 1e-3)
        reception = gmsk_model.separator(method).receive(
            heard if start == 0 else 0.01j * heard, signal, start
        )
        assert radio.errors(signal, bits, (bit_llrs(reception.logs) < 0).ravel(), start is None) < 0.002

    @pytest.mark.parametrize("signal", SIGNALS, ids=str)
    def test_nothing_locks_without_the_signal(self, radio, record, gmsk_model, method, signal):
        tone = np.exp(2j * np.pi * (signal.offset + 1e-4) * np.arange(30_000)).astype(np.complex64)
        for samples in (
            radio.noise(30_000, 1),
            record("fm")[:30_000],
            tone + radio.noise(30_000, 0.1),
            0 * tone,
        ):
            assert gmsk_model.separator(method).receive(samples, signal, None) is None

    @pytest.mark.parametrize("scale", [0, 1e-6, 1e4])
    def test_any_level_gives_finite_llrs(self, radio, gmsk_model, method, scale):
        reception = gmsk_model.separator(method).receive(radio.noise(5000, scale**2), SIGNALS[1], 0)
        assert np.isfinite(bit_llrs(reception.logs)).all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("64qam",), "choose from"),
        (("qpsk", 1.2), "from 1.5"),
        (("qpsk", float("nan")), "samples a symbol"),
        (("qpsk", 16, 0), "roll-off"),
        (("qpsk", 16, 0.5, 0.7), "offset"),
    ],
)
def test_a_signal_that_cannot_be_is_refused(arguments, cause):
    with pytest.raises(RxlearnError, match=cause):
        WantedSignal(*arguments)


def test_the_challenge_s_pulse_is_read_from_its_sidelobes_where_the_recording_is_silent(radio):
    signal, lowpass = SIGNALS[1], filters.firwin(301, 0.3, window=("kaiser", 12))
    interferer = filters.fftconvolve(radio.noise(150_000, 1), lowpass, "valid").astype(np.complex64)
    model = rxlearn.learn(interferer[:100_000], signal, size="small")
    bits, _ = radio.send(signal, 2560)
    impulses = np.zeros(40_960, complex)
    impulses[8::16] = signal.points[signal.indices(bits)]
    cut = np.convolve(impulses, root_raised_cosine(np.arange(-64, 65) / 16, 0.5), "same")
    rates = [
        radio.errors(
            signal,
            bits,
            rxlearn.demodulate(each + 5 * interferer[-40_960:], signal, model, aligned=True).bits,
        )
        for each in (cut, signal.modulate(bits))
    ]
    assert rates[0] < 0.01
    # Another pulse has no such sidelobes, and gets what the matched filter would.
    assert rates[1] == pytest.approx(erfc((16 / 25 / 2) ** 0.5) / 2, rel=0.15)
