import json
import re
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import rxlearn
from rxlearn import ReadOptions, RxlearnError, WantedSignal
from rxlearn.cli import main
from rxlearn.dsp.spectra import power
from rxlearn.dsp.tuning import tone
from rxlearn.separation import learning
from rxlearn.separation.block import Block
from rxlearn.separation.diffusion import DEVIATIONS, SCALES, SIGMAS, DiffusionPrior, white
from rxlearn.separation.linear import LinearSeparator
from rxlearn.separation.mixtures import Mixtures
from rxlearn.separation.rgs import QUICK, ScoreBased
from rxlearn.separation.trials import draw_trial
from rxlearn.separation.waveform import WaveformSeparator

QPSK = WantedSignal()
FREQUENCIES = np.fft.fftfreq(2**18)
# A narrow hump on one side of the wanted band, which a linear filter can partly avoid.
DENSITY = 0.01 + np.exp(-(((FREQUENCIES - 0.03) / 0.015) ** 2))
DENSITY /= DENSITY.mean()


def gaussian(seed):
    noise = white(np.random.default_rng(seed), DENSITY.shape)
    return np.fft.ifft(np.fft.fft(noise) * np.sqrt(DENSITY / 2)).astype(np.complex64)


@pytest.fixture(scope="module")
def wavenet(tmp_path_factory):
    folder, options = tmp_path_factory.mktemp("wavenet"), ReadOptions(rate_hz=1e6, frequency_hz=100e6)
    rxlearn.learn(gaussian(0), QPSK, method="wavenet", steps=400, output=folder, options=options)
    return folder


@pytest.fixture(scope="module")
def diffusion():
    return rxlearn.learn(gaussian(0), QPSK, method="alpha-rgs", learned_score=True, steps=400, iterations=16)


def test_on_gaussian_interference_a_network_approaches_lmmse(wavenet):
    curves = rxlearn.evaluate_interference(wavenet, gaussian(1), sinr_db=[-3], frames=2).curves
    network, lmmse, matched = (curve.ber[0] for curve in curves.values())
    assert network < max(1.3 * lmmse, 0.01)
    assert network < matched / 5
    assert sorted(path.name for path in wavenet.iterdir()) == [
        "model.json",
        "model.onnx",
        "weights.safetensors",
    ]


def test_a_network_synchronises_and_follows_a_retuned_receiver(wavenet, radio):
    signal = WantedSignal(offset=-0.2)
    bits, samples = radio.send(signal, 2000)
    heard = 1e-3 * radio.detune(samples + 0.8 * gaussian(1)[:32_000] * tone(-0.2, 32_000), 1e-4, 40, 5.3)
    result = rxlearn.demodulate(heard, signal, wavenet, options=ReadOptions(frequency_hz=100.2e6))
    assert result.route == ("wavenet",)
    assert radio.errors(signal, bits, result.bits, any_turn=True) < 0.01


@pytest.mark.parametrize(
    "signal", [QPSK, WantedSignal("16qam", 6.5, 0.3, 0.1), WantedSignal("ofdm-qpsk")], ids=str
)
def test_an_estimator_is_shown_the_aligned_convention(signal, radio):
    shown = []
    separator = WaveformSeparator("none", lambda samples, *_: shown.append(samples) or samples, np.ones(8))
    heard = 0.01 * radio.detune(radio.send(signal, 503)[1], 1e-4, 30, 2.4)
    reception = separator.receive(heard + radio.noise(len(heard), 1e-8), signal, None)
    symbols = Block(shown[0], signal, 0, None).plain()[1:-1]
    assert power(symbols - reception.sent())[8:-8].mean() < 3e-3


def test_the_linear_filter_answers_where_there_is_hardly_an_interferer(wavenet, radio):
    bits, samples = radio.send(QPSK, 500)
    result = rxlearn.demodulate(samples + 0.03 * gaussian(1)[:8000], QPSK, wavenet, aligned=True)
    assert (result.route, radio.errors(QPSK, bits, result.bits), result.notes) == (("lmmse",), 0, ())
    assert "not aligned" in rxlearn.demodulate(samples / 9, QPSK, wavenet, aligned=True).notes[0]


def test_a_network_is_for_one_signal_and_one_method(wavenet):
    with pytest.raises(RxlearnError, match="was trained for qpsk"):
        rxlearn.demodulate(gaussian(1)[:9000], WantedSignal("bpsk"), wavenet, aligned=True)
    with pytest.raises(RxlearnError, match="serves wavenet, lmmse, matched"):
        rxlearn.demodulate(gaussian(1)[:9000], QPSK, wavenet, method="unet")


def test_demodulating_with_a_network_needs_no_torch(wavenet):
    script = (
        "import sys, numpy as np, rxlearn; qpsk = rxlearn.WantedSignal();"
        "bits = np.random.default_rng(0).integers(2, size=400);"
        "heard = qpsk.modulate(bits) + 0.6 * np.exp(0.2j * np.arange(3200));"
        f"got = rxlearn.demodulate(heard, qpsk, {str(wavenet)!r}, aligned=True).bits;"
        "assert (got == bits).mean() > 0.98 and 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_fine_tuning_begins_from_the_old_weights_resumes_and_models_compare(wavenet, tmp_path, capsys):
    def interrupt(*_):
        if any(tmp_path.glob("b/.checkpoint*")):
            raise KeyboardInterrupt

    np.save(recording := tmp_path / "a.npy", gaussian(2)[:60_000])
    with pytest.raises(KeyboardInterrupt):
        rxlearn.learn(recording, start=wavenet, steps=2, output=tmp_path / "b", progress=interrupt)
    assert (
        main(["learn", str(recording), "--from", str(wavenet), "--steps", "2", "-o", str(tmp_path / "b")])
        == 0
    )
    assert re.search(r"226,600 parameters, after 2 steps .*, resumed from step 2", capsys.readouterr().out)
    trials = ["--sinr", "-3:-3", "--frames", "1", "--json"]
    assert main(["evaluate", str(wavenet), str(tmp_path / "b"), str(recording), *trials]) == 0
    curves = json.loads(capsys.readouterr().out)["curves"]
    assert list(curves) == [f"wavenet {wavenet}", f"wavenet {tmp_path / 'b'}", "lmmse", "matched"]
    old, new, *_ = (curve["ber"][0] for curve in curves.values())
    assert new == pytest.approx(old, abs=0.005)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"method": "unet"}, "name it"),
        ({"method": "basis", "learned_score": True}, "name it"),
        ({"steps": 5}, "for the networks"),
        ({"method": "unet", "omega": 1}, "are for alpha-rgs"),
        ({"method": "alpha-rgs", "iterations": 0}, "from 1 to"),
        ({"method": "alpha-rgs", "omega": -1}, "0 or more"),
        ({"method": "unet", "start": True}, "a small wavenet, and cannot become a small unet"),
        ({"size": "full", "start": True}, "cannot become a full wavenet"),
    ],
)
def test_a_request_that_makes_no_sense_is_refused(wavenet, given, message):
    with pytest.raises(RxlearnError, match=message):
        rxlearn.learn(np.zeros(9), **given | {"start": given.get("start") and wavenet})


def test_a_network_trains_on_the_early_part_alone(monkeypatch):
    samples = np.r_[np.ones(80_000), np.full(20_000, np.complex64(1e3))] * tone(0.1, 100_000)
    monkeypatch.setattr(learning, "train_network", lambda _, early, *__: sys.exit(np.ptp(np.abs(early[0]))))
    with pytest.raises(SystemExit) as spread:
        rxlearn.learn(samples, QPSK, method="unet")
    assert spread.value.code < 1e-6


@pytest.mark.parametrize("augment", [False, True])
def test_mixtures_have_the_sinr_asked_for(augment):
    inputs, wanted = Mixtures([gaussian(0)], QPSK, (-10, -10), augment)(np.random.default_rng(0), 64, 1024)
    assert 2 * np.mean(wanted**2) == pytest.approx(1, rel=0.02)
    assert 2 * np.mean((inputs["samples"] - wanted) ** 2) == pytest.approx(10, rel=0.08)


@pytest.mark.parametrize("step", [10, 25, 45])
def test_a_score_learned_on_gaussian_data_matches_the_analytic_one(diffusion, step):
    noisy = gaussian(1) + DEVIATIONS[step] * white(np.random.default_rng(2), DENSITY.shape)
    analytic = -np.fft.ifft(np.fft.fft(noisy) / (DENSITY / 2 + DEVIATIONS[step] ** 2))[:20_000]
    clean = DiffusionPrior(diffusion.neural.network).clean(
        np.tile(noisy[:20_000], (1, 2, 1)), np.full((1, 2), step)
    )
    learned = (clean[0, 0] - noisy[:20_000]) / DEVIATIONS[step] ** 2
    assert power(learned - analytic).mean() < 0.02 * power(analytic).mean()


def test_an_unbroken_training_does_not_claim_to_have_resumed(diffusion):
    assert (diffusion.neural.network.build.steps, diffusion.neural.resumed_from) == (400, 0)


def test_a_prior_that_learned_qpsk_draws_its_constellation(diffusion):
    interferer, wanted = diffusion.sample(8000)
    misses = power(Block(wanted, QPSK, 0, None).plain() - QPSK.points)
    assert misses.min(axis=1).mean() < 0.03
    assert np.bincount(misses.argmin(axis=1), minlength=4).min() > 0.15 * len(misses)
    assert power(interferer).mean() == pytest.approx(1, abs=0.35)


def test_alpha_rgs_gets_past_the_matched_filter_and_survives_saving(diffusion, tmp_path):
    diffusion.save(tmp_path)
    curves = rxlearn.evaluate_interference(tmp_path, gaussian(1)[:24_000], sinr_db=[-6], frames=1).curves
    assert curves["alpha-rgs"].ber[0] < curves["matched"].ber[0]
    # Each method has its own calibration, so even a poor one knows how poor it is.
    trial = draw_trial([gaussian(1)[:12_000]], QPSK, -3, [0])
    for method in ("basis", "reverse-diffusion"):
        result = rxlearn.demodulate(trial.mixture, QPSK, tmp_path, method=method, aligned=True)
        assert result.expected_ber == pytest.approx(np.mean(result.bits != trial.bits), rel=0.6)


def test_with_exact_scores_alpha_rgs_matches_lmmse_and_needs_its_omega():
    def exact_noise(noisy, _, steps):
        density = np.interp(np.fft.fftfreq(noisy.shape[-1]), FREQUENCIES, DENSITY, period=1)
        variances = SCALES[steps, None] ** 2 * density / 2 + SIGMAS[steps, None] ** 2
        return np.fft.ifft(np.fft.fft(noisy) * SIGMAS[steps, None] / variances).astype(np.complex64)

    network = SimpleNamespace(run=exact_noise, build=SimpleNamespace(sources=1))
    trial = draw_trial([gaussian(1)], QPSK, -9, [0], 0.5)
    usual, plain = (
        trial.error_rate(
            trial.receive(WaveformSeparator("", ScoreBased(network, descent).alpha_rgs, DENSITY))
        )
        for descent in (replace(QUICK, iterations=100), replace(QUICK, iterations=100, omega=0.1))
    )
    assert usual < 1.1 * trial.error_rate(trial.receive(LinearSeparator(DENSITY))) < plain / 1.2


def test_closed_form_scores_dig_out_what_lmmse_cannot(gmsk_model, record):
    curves = rxlearn.evaluate_interference(
        gmsk_model, record("gmsk", 100_000, 1), methods=["fast-rgs"], sinr_db=[-15], frames=1
    ).curves
    assert curves["fast-rgs"].ber[0] < 0.01 < 0.2 < curves["lmmse"].ber[0]
