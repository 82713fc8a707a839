import json
import pickle
import shutil
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rxlearn
from rxlearn.captures import write_sigmf
from rxlearn.classification import pipeline
from rxlearn.classification.model import SHIPPED
from rxlearn.dsp.modulations import FAMILY_OF, MODULATIONS
from rxlearn.synthesis import impairments
from rxlearn.synthesis.analog import Am, Carrier, Fm, Programme, Ssb
from rxlearn.synthesis.ask import Ask
from rxlearn.synthesis.chirp import Chirp
from rxlearn.synthesis.fsk import Fsk
from rxlearn.synthesis.linear import Linear
from rxlearn.synthesis.oddities import Oddity
from rxlearn.synthesis.ofdm import Ofdm

VOICE = Programme("speech", 1 / 100_000)
LINEAR = [name for name in MODULATIONS if FAMILY_OF[name] in ("psk", "qam")]
PLANTED = {
    **{name: Linear(name, 0.05) for name in LINEAR},
    "ook": Ask(2, 0.005, "pwm", edge=0.1),
    "4ask": Ask(4, 0.02, edge=0.4),
    "2fsk": Fsk(2, 0.01, 4),
    "msk": Fsk(2, 0.04, 0.5, "gaussian"),
    "4fsk": Fsk(4, 0.02, 1),
    "8fsk": Fsk(8, 0.01, 1),
    "ofdm": Ofdm(64, 52, 16, 0.1),
    "chirp": Chirp(0.1, 0.1 / 256),
    "am": Am(VOICE, 0.8),
    "ssb": Ssb(VOICE, upper=True),
    "fm": Fm(VOICE, 5000),
    "carrier": Carrier(),
    "unknown": Oddity("scrawl", 0.1),
}


@pytest.mark.parametrize("modulation", MODULATIONS)
def test_every_modulation_is_named(air, modulation):
    air.add(PLANTED[modulation], level_db=32)
    [signal] = rxlearn.classify(air.samples).signals
    assert (signal.family, signal.modulation) == (FAMILY_OF[modulation], modulation)
    assert signal.confidence > 0.8
    assert sum(signal.probabilities.values()) == pytest.approx(1, abs=0.01)


def test_a_textbook_bpsk_that_owes_nothing_to_the_simulator():
    rng = np.random.default_rng(0)
    chips = rng.choice([-1, 1], 2000).repeat(20)
    audio = np.r_[np.zeros(9000), chips * np.cos(2 * np.pi * 0.25 * np.arange(40_000))]
    [signal] = rxlearn.classify(audio + 0.2 * rng.standard_normal(49_000), rate_hz=48_000).signals
    assert signal.modulation == "bpsk"
    assert (signal.center_hz, signal.symbol_rate_hz) == pytest.approx((12_000, 2400), rel=0.03)
    assert signal.start == pytest.approx(9000, abs=40)


@pytest.mark.parametrize("passband", [0.1, 0.3, 0.5])
@pytest.mark.parametrize("length", [1000, 1 << 14, 1 << 19])
def test_noise_is_not_named(make_air, length, passband):
    gain = impairments.lowpass_response(np.fft.fftfreq(length), passband, 12)
    samples = impairments.apply_response(make_air(length).samples, gain) + 0.4
    assert rxlearn.classify(impairments.digitise(samples, 30, 8)).signals == ()


def test_ofdm_that_fills_the_band_is_not_noise(air):
    air.add(Ofdm(128, 120, 9, 1.1), center=0, width=1, level_db=12, bursts=[(0, 1 << 17)])
    [signal] = rxlearn.classify(air.samples).signals
    assert signal.family == "ofdm" and signal.bandwidth > 0.9


@pytest.mark.parametrize("modulation", ["ook", "2fsk"])
def test_an_overloaded_receiver_does_not_change_the_answer(air, modulation):
    air.add(PLANTED[modulation], center=0.06, level_db=50, bursts=[(20_000, 50_000), (70_000, 100_000)])
    signals = rxlearn.classify(impairments.digitise(air.samples, 25, 8)).signals
    assert [signal.modulation for signal in signals] == [modulation]


def test_fields_in_hertz_seconds_and_utc(air, tmp_path):
    air.add(PLANTED["qpsk"], center=-0.2, level_db=30)
    air.add(PLANTED["2fsk"], bursts=[(60_000, 120_000)])
    noon = datetime(2024, 5, 1, 12, tzinfo=UTC)
    path = write_sigmf(tmp_path / "scene.sigmf-meta", air.samples, rate_hz=1e6, frequency_hz=433e6, time=noon)
    result = rxlearn.classify(path, start=10_000)
    assert [signal.modulation for signal in result.signals] == ["qpsk", "2fsk"]
    first = json.loads(json.dumps(result.to_dict()))["signals"][0]
    assert first["frequency_hz"] == pytest.approx(432.8e6, abs=2e3)
    assert first["symbol_rate_hz"] == pytest.approx(50e3, rel=1e-3)
    assert (first["start_s"], first["duration_s"]) == pytest.approx((0.02, 0.08), abs=1e-4)
    assert (datetime.fromisoformat(first["utc"]) - noon).total_seconds() == pytest.approx(0.02, abs=1e-4)
    assert pickle.loads(pickle.dumps(result)) == result


@pytest.mark.parametrize("band", [(0.0, 0.4), (0.17, 0.23), (0.195, 0.2)])
def test_a_band_chooses_signals_without_changing_them(air, band):
    air.add(PLANTED["qpsk"], center=0.2, level_db=25)
    air.add(PLANTED["2fsk"], center=-0.2, bursts=[(60_000, 120_000)])
    assert rxlearn.classify(air.samples, band=band).signals == rxlearn.classify(air.samples).signals[:1]


@pytest.mark.parametrize("gain", [1e-12, -1j, 1e12])
def test_gain_and_phase_do_not_matter(air, gain):
    air.add(PLANTED["8psk"])
    [plain], [scaled] = (rxlearn.classify(air.samples * np.complex64(each)).signals for each in (1, gain))
    assert scaled.modulation == plain.modulation
    assert (scaled.start, scaled.snr_db) == pytest.approx((plain.start, plain.snr_db), abs=0.2)


def test_stretches_leave_no_seams(make_air, monkeypatch):
    air = make_air(1 << 19)
    air.add(PLANTED["qpsk"], bursts=[(100_000, 450_000)])
    monkeypatch.setattr(pipeline, "LONGEST_STRETCH", 1 << 17)
    [signal] = rxlearn.classify(air.samples).signals
    assert (signal.start, signal.count) == pytest.approx((100_000, 350_000), abs=100)


def test_a_burst_among_digital_silence(air):
    samples = np.zeros(1 << 17, np.complex64)
    samples[50_000:70_000] = PLANTED["2fsk"].transmit(20_000, air.rng)
    [signal] = rxlearn.classify(samples).signals
    assert signal.modulation == "2fsk"
    assert (signal.start, signal.count) == pytest.approx((50_000, 20_000), abs=300)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.integers(64, 6000),
    st.sampled_from(["zeros", "constant", "tone", "impulse", "step", "square", "sparse", "noise"]),
    st.floats(-0.5, 0.5),
    st.booleans(),
)
@pytest.mark.filterwarnings("error")
def test_degenerate_input_gives_a_sane_result(length, kind, frequency, real):
    time, rng = np.arange(length), np.random.default_rng(length)
    shapes = {
        "zeros": 0 * time,
        "constant": 1 + 0 * time,
        "tone": np.exp(2j * np.pi * frequency * time),
        "impulse": time == int((frequency + 0.5) * (length - 1)),
        "step": time > length // 3,
        "square": np.sign(np.sin(frequency * time)),
        "sparse": rng.random(length) < 0.01,
        "noise": rng.standard_normal((length, 2)) @ [1, 1j],
    }
    samples = (shapes[kind] * (1 + 0.5j)).astype(np.complex64)
    result = rxlearn.classify(samples.real if real else samples, with_previews=True)
    json.dumps(result.to_dict(), allow_nan=False)
    for signal in result.signals:
        assert 0 <= signal.start < signal.start + signal.count <= length
        assert abs(signal.center) <= 0.5 and 0 < signal.bandwidth <= 1 and 0 <= signal.confidence <= 1


def test_too_few_samples_are_refused():
    with pytest.raises(rxlearn.RxlearnError, match="too few"):
        rxlearn.classify(np.ones(10, np.complex64))


def test_a_model_for_another_task_is_refused(air, tmp_path):
    folder = shutil.copytree(SHIPPED, tmp_path / "model")
    card = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(card | {"task": "separation"}))
    with pytest.raises(rxlearn.RxlearnError, match="not a model that names signals"):
        rxlearn.classify(air.samples, model=folder)


def test_the_shipped_model_is_small():
    assert sum(file.stat().st_size for file in SHIPPED.iterdir()) < 5e6
