"""`learn`, `demodulate` and `evaluate`."""

import json
import subprocess
import sys

import h5py
import numpy as np
import pytest

import rxlearn
from rxlearn.captures import write_sigmf
from rxlearn.cli import main

QPSK = rxlearn.WantedSignal()
SIGNAL = ("--signal", "qpsk", "--sps", "16")


@pytest.fixture
def run(capsys, tmp_path, monkeypatch, gmsk_model):
    monkeypatch.chdir(tmp_path)
    gmsk_model.save("model")

    def run(*arguments):
        status = main([*map(str, arguments)])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def bits(run, radio, record):
    """Those in `mix.sigmf-meta`, which lie 15 dB under the interferer."""
    bits, samples = radio.send(QPSK, 1500)
    write_sigmf("mix", samples + 5.6 * record("gmsk", 24_000, 1), rate_hz=1e6)
    return bits


def test_learn_then_demodulate_then_evaluate(run, bits, radio, record, tmp_path):
    write_sigmf("alone", record("gmsk")[:100_000], rate_hz=1e6)
    status, out, _ = run(
        "learn",
        "alone.sigmf-meta",
        "--signal",
        "qpsk",
        "--symbol-rate",
        "62.5k",
        "--size",
        "small",
        "-o",
        "new",
    )
    assert status == 0
    assert int(out.split("Expect a gain of ")[1].split(" dB")[0].split()[-1]) > 15
    status, out, _ = run(
        "demodulate",
        "mix.sigmf-meta",
        "--interference",
        "new",
        "--aligned",
        "-o",
        "out",
        "--report",
        "r.html",
    )
    assert (status, "3,000 bits" in out) == (0, True)
    assert radio.errors(QPSK, bits, np.fromfile("out/mix.bits", np.uint8)) < 0.01
    assert (tmp_path / "r.html").read_text().count("data:image") >= 3
    status, out, _ = run(
        "evaluate",
        "new",
        "alone.sigmf-meta",
        "--sinr",
        "-15:-12",
        "--frames",
        1,
        "--json",
        "--report",
        "e.html",
    )
    curves = json.loads(out)["curves"]
    assert curves["default"]["ber"][0] < 0.01 < curves["lmmse"]["ber"][0]
    assert "lmmse" in (tmp_path / "e.html").read_text().lower()


def test_a_batch_gives_a_line_for_each_input_in_order(run, bits, radio, tmp_path):
    names = [f"noise{number}.cf32" for number in range(7)]
    for name in names:
        radio.noise(8000, 1).tofile(name)
    (tmp_path / "out").mkdir()
    (tmp_path / "out/noise0.bits").write_bytes(b"stale")
    names[3:3] = ["mix.sigmf-meta", "missing.cf32"]
    status, out, err = run("demodulate", *names, *SIGNAL, "--interference", "model", "-o", "out", "--json")
    records = [json.loads(line) for line in out.splitlines()]
    assert (status, err.count("\n")) == (1, 1)
    assert [record["file"] for record in records] == names
    assert [record.get("locked") for record in records] == [False] * 3 + [True, None] + [False] * 4
    assert records[3]["symbol_rate_hz"] == pytest.approx(62_500, rel=1e-4)
    assert {path.name.split(".")[0] for path in (tmp_path / "out").iterdir()} == {"mix"}


def test_an_option_replaces_that_part_of_the_model_s_signal(run, bits):
    _, out, _ = run(
        "demodulate", "mix.sigmf-meta", "--interference", "model", "--offset", "-2k", "-o", "out", "--json"
    )
    assert json.loads(out)["signal"] == {"modulation": "qpsk", "sps": 16, "rolloff": 0.5, "offset": -0.002}


@pytest.mark.parametrize("command", ["learn", "demodulate"])
def test_help_describes_the_reading_options_but_the_one_that_is_refused(run, command):
    out = run(command, "--help")[1]
    assert ("Exchange I and Q" in out, "--band" in out) == (True, False)


def test_no_lock_is_a_result(run, bits):
    status, out, _ = run("demodulate", "mix.sigmf-meta", *SIGNAL, "-o", "out")
    assert (status, "no lock" in out) == (0, True)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("learn mix.sigmf-meta -o out", "too few to learn from"),
        ("learn zeros.cf32 -o out", "all zeros"),
        ("learn mix.sigmf-meta slow.sigmf-meta -o out", "different sample rates"),
        ("learn text.h5 -o out", "not HDF5"),
        ("learn text.h5 --duration 1000 -o out", "leave out --start, --duration"),
        ("learn mix.sigmf-meta --band 0:1k -o out", "--band does not apply"),
        ("learn mix.sigmf-meta --device bogus -o out", "device 'bogus' is not available"),
        ("learn zeros.cf32 --sps 16 -o out", "name the wanted signal"),
        ("demodulate slow.sigmf-meta --interference model -o out", "the model was learned at 1 MS/s"),
        ("demodulate mix.sigmf-meta --interference broken -o out", "damaged model"),
        ("demodulate mix.sigmf-meta -o out", "name the wanted signal"),
        ("demodulate mix.sigmf-meta --signal qpsk -o out", "--sps or --symbol-rate"),
        ("demodulate zeros.cf32 --signal qpsk --symbol-rate 9600 -o out", "give --rate"),
        ("demodulate mix.sigmf-meta --signal qpsk --sps 4000 -o out", "fewer than 16 symbols"),
        ("demodulate mix.sigmf-meta --signal qpsk --sps 16 --method lmmse -o out", "needs --interference"),
        ("demodulate mix.sigmf-meta --signal 16QAM --sps 16 --differential -o out", "is for PSK"),
        ("demodulate mix.sigmf-meta --interference model --preamble 1ACF -o out", "neither bits"),
        ("demodulate mix.sigmf-meta mix.cf32 --interference model -o out", "would both write"),
        ("demodulate mix.sigmf-meta mix.clean.sigmf-meta --interference model -o .", "it is an input"),
        ("demodulate mix.sigmf-meta --interference model --submission us -o out", "SET_testmixture"),
        ("demodulate A_testmixture_QPSK_B.npy --submission us -o out", "not a numeric .npy"),
        ("demodulate A_testmixture_QPSK_B.npy --submission us --start 5 -o out", "reads all of it"),
        ("evaluate model slow.sigmf-meta", "the model was learned at"),
        ("evaluate model mix.sigmf-meta --sinr low", "not a range"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(run, bits, gmsk_model, radio, tmp_path, command, cause):
    write_sigmf("slow", radio.noise(40_000, 1), rate_hz=48e3)
    np.zeros(40_000, np.complex64).tofile("zeros.cf32")
    (tmp_path / "text.h5").write_text("words")
    with (tmp_path / "A_testmixture_QPSK_B.npy").open("wb") as file:
        np.savez(file, np.ones((2, 2000), np.complex64))
    gmsk_model.save("broken")
    weights = tmp_path / "broken/weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:-9])
    before = sorted(tmp_path.rglob("*"))
    status, out, err = run(*command.split())
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert cause in err
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("name", "signal"), [("QPSK", QPSK), ("OFDMQPSK", rxlearn.WantedSignal("ofdm-qpsk"))]
)
def test_the_challenge_s_files_go_in_and_its_submission_comes_out(run, radio, record, name, signal):
    with h5py.File("Comm_raw_data.h5", "w") as file:
        file["dataset"] = record("gmsk").reshape(10, -1)
    assert run("learn", "Comm_raw_data.h5", "--method", "lmmse", "--size", "small", "-o", "linear")[0] == 0
    bits, wanted = map(
        np.array, zip(*(radio.send(signal, round(10_240 / signal.period)) for _ in range(3)), strict=True)
    )
    np.save(f"Set1_testmixture_{name}_Comm.npy", wanted + 0.05 * record("gmsk", 30_720, 1).reshape(3, -1))
    assert (
        run(
            "demodulate",
            f"Set1_testmixture_{name}_Comm.npy",
            "--interference",
            "linear",
            "--submission",
            "us",
            "-o",
            "out",
        )[0]
        == 0
    )
    assert np.array_equal(np.load(f"out/us_Set1_estimated_bits_{name}_Comm.npy"), bits)
    assert np.mean(np.abs(np.load(f"out/us_Set1_estimated_soi_{name}_Comm.npy") - wanted) ** 2) < 1e-3


def test_learning_and_demodulating_need_no_torch(run, bits, record):
    record("qpsk")[:40_000].tofile("alone.cf32")
    script = (
        "import sys; sys.modules['torch'] = None; from rxlearn.cli import main; "
        "signal = '--signal qpsk --sps 32 '; "
        "sys.exit(main(f'learn alone.cf32 {signal} --minutes 0.02 --device cpu -o new'.split()) "
        "or main(f'demodulate mix.sigmf-meta --interference new --aligned -o out'.split()))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
    assert len(np.fromfile("out/mix.bits", np.uint8)) == 1500
