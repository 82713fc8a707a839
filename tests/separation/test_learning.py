import json
from dataclasses import replace

import numpy as np
import pytest

import rxlearn
from rxlearn import ReadOptions, RxlearnError, WantedSignal
from rxlearn.dsp.tuning import tone
from rxlearn.separation import learning
from rxlearn.separation.candidates import find_emitters
from rxlearn.separation.plan import Plan, Step, reach_db
from rxlearn.separation.planning import Bench
from rxlearn.separation.recordings import MOST_SAMPLES, read_recordings
from rxlearn.separation.refiner_fitting import with_refiner
from rxlearn.training.settings import TrainingSettings

QPSK = WantedSignal()


def test_the_gain_that_it_promises_holds_on_a_later_recording(gmsk_model, record):
    result = rxlearn.evaluate_interference(
        gmsk_model, record("gmsk", 100_000, 1), sinr_db=range(-33, 7, 3), frames=1
    )
    assert list(result.curves) == ["default", "lmmse", "matched"]
    default, lmmse, _ = result.curves.values()
    assert gmsk_model.gain_db > 18
    assert lmmse.reach_db - default.reach_db == pytest.approx(gmsk_model.gain_db, abs=4)
    assert default.mse_score_db < lmmse.mse_score_db - 10


@pytest.fixture(scope="module")
def for_any_signal(record):
    return rxlearn.learn(record("qpsk") * tone(0.02, 200_000), size="small")


@pytest.mark.parametrize(
    ("signal", "sinr_db"),
    [
        (WantedSignal("bpsk", 6.5, 0.35), -21),
        (WantedSignal("16qam", 20, 0.3, 0.03), -18),
        (WantedSignal("ofdm-qpsk"), -15),
    ],
    ids=str,
)
def test_one_model_serves_any_wanted_signal(for_any_signal, record, signal, sinr_db):
    later = record("qpsk", 60_000, 1) * tone(0.02, 60_000)
    curves = rxlearn.evaluate_interference(for_any_signal, later, signal, sinr_db=[sinr_db], frames=1).curves
    assert curves["lmmse"].ber[0] > 0.04
    assert curves["default"].ber[0] < 0.005


def test_noise_gives_no_gain_and_no_loss(radio):
    model = rxlearn.learn(radio.noise(200_000, 1), QPSK, size="small")
    assert abs(model.gain_db) < 1
    assert model.plan.reach_db == pytest.approx(7.33 - 12.04, abs=1)


def test_priors_never_see_the_held_out_stretch(record, monkeypatch):
    samples, fitted_on = record("gmsk")[:50_000], []
    monkeypatch.setattr(learning, "fitters", lambda samples, *_: fitted_on.append(samples) or [])
    rxlearn.learn(samples, QPSK, size="small")
    assert np.allclose(fitted_on[0], samples[:40_000], rtol=0.02)


def test_a_long_recording_is_sampled_evenly_and_split_by_time():
    read = read_recordings(
        np.linspace(1, 2, 3 * MOST_SAMPLES, dtype=np.float32) * np.complex64(2 + 1j), ReadOptions()
    )
    early, late = (np.concatenate(part).imag for part in read.split())
    assert len(read) == MOST_SAMPLES
    assert early.max() <= late.min()
    assert late.max() / early.min() == pytest.approx(2)


def test_emitters_that_stand_apart_are_found_strongest_first():
    frequencies = np.fft.fftfreq(1024)
    spectrum = 1e-3 + (np.abs(frequencies - 0.2) < 0.02) + 3.0 * (np.abs(frequencies + 0.1) < 0.05)
    found = [(each.center, each.width) for each in find_emitters(spectrum)]
    assert np.allclose(found, [(-0.1, 0.1), (0.2, 0.04)], atol=0.006)


def test_reach_is_where_the_error_rate_stays_low():
    assert reach_db([-9, -6, -3, 0], [0, 0.1, 0.001, 0]) == pytest.approx(-4.5)
    assert reach_db([-3, 0], [0, 0]) == -3
    assert reach_db([-3, 0], [0, 0.1]) is None


def test_a_plan_s_reach_looks_past_a_hole():
    rates = [0.1, 0.001, 0, 0, 0.02, 0]
    plan = Plan(QPSK, tuple(Step(3 * place, (), ber=rate) for place, rate in enumerate(rates)))
    assert (plan.reach_db, plan.holes_db, plan.lmmse_reach_db) == (pytest.approx(1.5), [12], None)


def test_the_network_is_kept_where_it_mends_errors_and_survives_saving(radio, tmp_path):
    # Noise on I alone: the Gaussian prior takes it for circular, but the network learns which axis to trust.
    samples = (radio.noise(400_000, 1).real * 2**0.5).astype(np.complex64) * tone(1e-4, 400_000)
    model = rxlearn.learn(samples, QPSK, method="lmmse", size="small")
    bench = Bench([samples[320_000:]], model.default.spectrum, QPSK, 3, 0)
    settings = TrainingSettings(steps=200, learning_rate=5e-3, precision="32")
    refined = with_refiner(model.default, bench, [samples[:320_000]], settings, lambda done: None)
    replace(model, method="default", default=refined).save(tmp_path)
    level = next(step.sinr_db for step in refined.plans[0].steps if step.refine)
    curves = rxlearn.evaluate_interference(tmp_path, samples[320_000:], sinr_db=[level], seed=5).curves
    assert curves["default"].ber[0] < 0.9 * curves["lmmse"].ber[0]


def test_a_saved_model_gives_the_same_llrs(for_any_signal, gmsk_model, radio, record, tmp_path):
    for model, name in ((gmsk_model, "gmsk"), (for_any_signal, "qpsk")):
        heard = radio.send(QPSK, 1000)[1] + 9 * record(name)[:16_000]
        model.save(tmp_path)
        kept, loaded = (rxlearn.demodulate(heard, QPSK, each, aligned=True) for each in (model, tmp_path))
        assert np.array_equal(kept.llrs, loaded.llrs)


def test_a_receiver_tuned_elsewhere_hears_the_interferer_moved(gmsk_model, radio, record):
    signal = gmsk_model.signal_at(1e6, 100.2e6)
    assert signal == WantedSignal(offset=-0.2)
    bits, samples = radio.send(signal, 2000)
    heard = samples + 8 * record("gmsk", 32_000, 1) * tone(-0.2, 32_000)
    result = rxlearn.demodulate(
        heard, signal, gmsk_model, aligned=True, options=ReadOptions(frequency_hz=100.2e6)
    )
    assert radio.errors(signal, bits, result.bits) < 0.01


def test_a_recording_tuned_elsewhere_is_evaluated_with_the_signal_still_under_it(gmsk_model, record):
    later, options = record("gmsk", 32_000, 1) * tone(-0.2, 32_000), ReadOptions(frequency_hz=100.2e6)
    result = rxlearn.evaluate_interference(gmsk_model, later, sinr_db=[-18], frames=1, options=options)
    assert result.signal == WantedSignal(offset=-0.2)
    assert result.curves["default"].ber[0] < 0.01 < 0.2 < result.curves["matched"].ber[0]


@pytest.mark.parametrize(
    "damage",
    [
        lambda card: card["arguments"].pop("plans"),
        lambda card: card["arguments"].update(priors=["os.system"]),
        lambda card: card["arguments"].update(priors=["polar"] * 9),
        lambda card: card["arguments"]["plans"][0].update(steps=[]),
        lambda card: card["arguments"]["plans"][0]["steps"][0].update(route=[99]),
        lambda card: card["arguments"]["plans"][0]["steps"][0].update(calibration=[1]),
        lambda card: card["arguments"]["plans"][0]["signal"].update(sps="many"),
        lambda card: card["preprocessing"].update(rate_hz="fast"),
        lambda card: card.update(architecture="wavelet"),
    ],
)
def test_a_damaged_card_is_refused(gmsk_model, tmp_path, damage):
    gmsk_model.save(tmp_path)
    card = json.loads((tmp_path / "model.json").read_text())
    damage(card)
    (tmp_path / "model.json").write_text(json.dumps(card))
    with pytest.raises(RxlearnError, match="damaged model"):
        rxlearn.load_interference(tmp_path)
