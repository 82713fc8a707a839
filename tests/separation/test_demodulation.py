import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rxlearn
from rxlearn import RxlearnError, WantedSignal
from rxlearn.separation.ambiguity import parse_preamble
from rxlearn.separation.outputs import output_paths

QPSK, FAST = WantedSignal(), WantedSignal("qpsk", 4.1, 0.35)
MARKER = "0x1ACFFC1D5A"


def marked(radio, signal, symbols, *places):
    bits, _ = radio.send(signal, symbols)
    for place in places:
        bits[place * signal.bits_per_symbol :][:40] = parse_preamble(MARKER)
    return bits, signal.modulate(bits)


@pytest.mark.parametrize(
    "signal", [FAST, WantedSignal("16qam", 7.77, 0.35, 0.2), WantedSignal("ofdm-qpsk")], ids=str
)
def test_an_aligned_capture_of_many_blocks_has_no_seams(radio, signal):
    bits, samples = radio.send(signal, int(200_000 / signal.period))
    result = rxlearn.demodulate(samples + radio.noise(len(samples), 0.005), signal, aligned=True)
    assert np.array_equal(result.bits, bits)
    assert np.abs(result.cleaned - samples)[200:-200].max() < 0.02


@pytest.mark.parametrize("signal", [FAST, WantedSignal("8psk", 6), WantedSignal("ofdm-qpsk")], ids=str)
def test_clock_carrier_and_gain_are_tracked_through_a_long_capture(radio, signal):
    bits, samples = radio.send(signal, int(400_000 / signal.period))
    heard = radio.detune(samples, 0.03 / signal.period, ppm=80, delay=1.7)
    steps = np.arange(len(heard)) / len(heard)
    heard = heard * np.exp(2j * np.pi * 20 * steps**2) * 10 ** (0.15 * np.sin(9 * steps))
    result = rxlearn.demodulate(1e-3 * (heard + radio.noise(len(heard), 0.01)), signal)
    assert radio.errors(signal, bits, result.bits, any_turn=True) == 0
    assert (result.phase, result.gaps) == ("ambiguous", ())
    assert result.sps == pytest.approx(signal.period * (1 + 80e-6), rel=1e-5)
    assert result.carrier == pytest.approx(0.03 / signal.period + 20 / len(heard), abs=2e-5)


def test_it_synchronises_far_under_an_interferer(radio, record, gmsk_model):
    bits, samples = marked(radio, QPSK, 6000, 100)
    heard = radio.detune(samples, 3e-4, ppm=20, delay=5.5)
    heard += 8 * record("gmsk", 100_000, 1)[: len(heard)]
    assert not rxlearn.demodulate(heard, QPSK).locked
    result = rxlearn.demodulate(heard, QPSK, gmsk_model, preamble=MARKER)
    assert radio.errors(QPSK, bits, result.bits[: len(bits)]) < 0.01
    assert result.sinr_db == pytest.approx(-18, abs=1)


@pytest.mark.parametrize("phase", np.arange(4) * np.pi / 2 + 0.4)
@pytest.mark.parametrize("name", ["bpsk", "qpsk", "8psk", "16qam", "ofdm-qpsk"])
def test_a_preamble_settles_the_phase(radio, name, phase):
    signal = WantedSignal(name, 4)
    bits, samples = marked(radio, signal, 600, 77)
    result = rxlearn.demodulate(
        radio.detune(samples, phase=phase) + radio.noise(len(samples), 0.01), signal, preamble=MARKER
    )
    assert np.array_equal(result.bits, bits)
    assert (result.phase, result.preamble_bit) == ("preamble", 77 * signal.bits_per_symbol)


def test_a_late_preamble_turns_what_came_before(radio):
    bits, samples = marked(radio, FAST, 50_000, 45_000)
    result = rxlearn.demodulate(radio.detune(samples, phase=2.0), FAST, preamble=MARKER)
    assert np.array_equal(result.bits, bits)
    assert result.preamble_bit == 90_000


@pytest.mark.parametrize("preamble", ["0x1ACFFC1D5A", "0x0000000000"])
def test_a_missing_preamble_settles_nothing(radio, preamble):
    _, samples = radio.send(FAST, 3000)
    result = rxlearn.demodulate(samples, FAST, preamble=preamble)
    assert (result.locked, result.phase, result.preamble_bit) == (True, "ambiguous", None)
    assert "preamble is missing" in result.notes[-1]


def test_an_aligned_receiver_says_that_it_has_no_use_for_a_preamble(radio):
    _, samples = marked(radio, FAST, 300, 10)
    result = rxlearn.demodulate(samples, FAST, aligned=True, preamble=MARKER)
    assert (result.phase, result.preamble_bit) == ("aligned", None)
    assert "preamble was not looked for" in result.notes[-1]


@pytest.mark.parametrize("name", ["bpsk", "qpsk", "8psk"])
def test_differential_coding_needs_no_phase(radio, name):
    signal = WantedSignal(name, 4)
    bits, _ = radio.send(signal, 30_000)
    points, width = signal.points, signal.bits_per_symbol
    sent = points[0] * np.cumprod(np.r_[1, points[signal.indices(bits)].astype(complex) / points[0]])
    numbers = np.abs(sent[:, None] - points).argmin(axis=1)
    samples = signal.modulate((numbers[:, None] >> np.arange(width)[::-1] & 1).ravel())
    result = rxlearn.demodulate(radio.detune(samples, phase=2.5), signal, differential=True)
    assert np.array_equal(result.bits, bits)


def test_a_lost_lock_is_a_gap_of_zero_llrs_and_the_next_preamble_mends_the_phase(radio):
    bits, samples = marked(radio, FAST, 60_000, 50, 50_000)
    heard = samples * np.select(
        [np.arange(len(samples)) < 90_000, np.arange(len(samples)) > 160_000], [1, 1j]
    )
    result = rxlearn.demodulate(heard + radio.noise(len(heard), 0.05), FAST, preamble=MARKER)
    lost = np.zeros(len(result.bits), bool)
    for first, count in result.gaps:
        lost[first : first + count] = True
    assert len(result.bits) == len(bits)
    assert lost[2 * round(91_000 / 4.1) : 2 * round(159_000 / 4.1)].all()
    assert lost.mean() < 0.31
    assert not result.llrs[lost].any()
    assert np.mean((result.bits != bits)[~lost]) < 1e-3


def test_llrs_mean_what_they_say_under_interference(radio, record, gmsk_model):
    bits, samples = radio.send(QPSK, 12_000)
    result = rxlearn.demodulate(samples + 25 * record("gmsk", 192_000, 2), QPSK, gmsk_model, aligned=True)
    chances, wrong = 1 / (1 + np.exp(np.abs(result.llrs).clip(0, 50))), result.bits != bits
    for low, high in ((0.003, 0.03), (0.03, 0.2), (0.2, 0.5)):
        among = (low < chances) & (chances <= high)
        assert 1 / 3 < wrong[among].mean() / chances[among].mean() < 2
    assert result.expected_ber == pytest.approx(wrong.mean(), rel=0.6)


def test_files_hold_what_the_arrays_do_and_memory_stays_flat(radio, tmp_path):
    _, samples = radio.send(QPSK, 20_000)
    peaks = []
    for name, repeats in (("short", 2), ("long", 24)):
        np.tile(samples, repeats).tofile(tmp_path / f"{name}.cf32")
        tracemalloc.start()
        result = rxlearn.demodulate(tmp_path / f"{name}.cf32", QPSK, aligned=True, output=tmp_path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 10e6
    held = rxlearn.demodulate(tmp_path / "long.cf32", QPSK, aligned=True)
    assert np.array_equal(np.fromfile(tmp_path / "long.bits", np.uint8), held.bits)
    assert np.array_equal(np.fromfile(tmp_path / "long.llr", "<f4"), held.llrs)
    assert np.array_equal(rxlearn.open_capture(tmp_path / "long.clean.sigmf-meta").read(), result.cleaned)


def test_a_fault_late_in_a_capture_leaves_earlier_outputs_whole(radio, tmp_path):
    _, samples = radio.send(QPSK, 20_000)
    samples.tofile(tmp_path / "a.cf32")
    rxlearn.demodulate(tmp_path / "a.cf32", QPSK, output=tmp_path / "out")
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    samples[-1000] = np.nan
    (-samples).tofile(tmp_path / "a.cf32")
    with pytest.raises(RxlearnError, match="not finite"):
        rxlearn.demodulate(tmp_path / "a.cf32", QPSK, output=tmp_path / "out")
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


@pytest.mark.parametrize(
    ("name", "stem"),
    [
        ("a/x.sigmf-meta", "x"),
        ("x.sigmf.gz", "x"),
        ("g_433.92M_250k.cu8", "g_433.92M_250k"),
        ("take.2", "take.2"),
    ],
)
def test_outputs_are_named_after_the_capture(name, stem):
    assert output_paths(name, "out")[0].name == f"{stem}.bits"


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.binary(min_size=2, max_size=20), st.text(max_size=20))
def test_a_preamble_is_read_or_refused(data, junk):
    bits = np.unpackbits(np.frombuffer(data, np.uint8))
    assert np.array_equal(parse_preamble("0X" + data.hex(" ")), bits)
    assert np.array_equal(parse_preamble("".join(map(str, bits))), bits)
    with pytest.raises(RxlearnError, match="preamble"):
        parse_preamble(junk + "?")


@pytest.mark.parametrize("name", ["qpsk", "16qam"])
def test_a_doppler_sweep_is_followed(radio, name):
    signal = WantedSignal(name, 4)
    bits, samples = marked(radio, signal, 12_000, 30)
    swept = samples * np.exp(1j * np.pi * 0.04 / 4 * np.arange(len(samples)) ** 2 / len(samples))
    result = rxlearn.demodulate(swept + radio.noise(len(samples), 0.02), signal, preamble=MARKER)
    assert radio.errors(signal, bits, result.bits) < 1e-3


@pytest.mark.parametrize(("name", "carrier"), [("qpsk", 0.14), ("qpsk", -0.2), ("8psk", 0.11)])
def test_a_carrier_is_told_from_its_alias(radio, name, carrier):
    signal = WantedSignal(name, 8)
    bits, samples = marked(radio, signal, 3000, 30)
    heard = radio.detune(samples, carrier / 8) + radio.noise(len(samples), 0.05)
    assert np.array_equal(rxlearn.demodulate(heard, signal, preamble=MARKER).bits, bits)


@pytest.mark.parametrize("symbols", [300, 2000])
def test_a_packet_in_a_long_silence_is_found_whole(radio, symbols):
    signal = WantedSignal("qpsk", 8)
    bits, samples = marked(radio, signal, symbols, 0)
    heard = radio.detune(np.pad(samples, (30_003, 50_000)), 1e-3)
    result = rxlearn.demodulate(heard + radio.noise(len(heard), 0.08), signal, preamble=MARKER)
    assert result.preamble_bit == 7500
    assert np.array_equal(result.bits[7500:][: len(bits) - 4], bits[:-4])
    assert sum(count for _, count in result.gaps) == pytest.approx(20_000, abs=40)


def test_an_interferer_that_keys_on_and_off_is_followed(radio, record):
    model = rxlearn.learn(record("qpsk"), QPSK, size="small")
    bits, samples = marked(radio, QPSK, 8000, 30)
    keyed = 10 * record("qpsk", 128_000, 1) * (np.arange(128_000) // 35_000 % 2)
    result = rxlearn.demodulate(samples + keyed + radio.noise(128_000, 0.01), QPSK, model, preamble=MARKER)
    assert radio.errors(QPSK, bits, result.bits) < 0.01


def test_the_interferer_s_own_carrier_line_is_not_taken_for_the_signal_s(radio, record, gmsk_model):
    for sinr_db in (-24, -21, -18):
        bits, samples = radio.send(QPSK, 3000)
        heard = radio.detune(samples, 0.02 / 16) + 10 ** (-sinr_db / 20) * record("gmsk", 48_000, 3)
        assert (
            radio.errors(QPSK, bits, rxlearn.demodulate(heard, QPSK, gmsk_model).bits, any_turn=True) < 0.02
        )


@pytest.mark.parametrize("aligned", [True, False])
@pytest.mark.parametrize("noise", [1, 4, 6])
def test_a_model_costs_nothing_when_its_interferer_has_gone(radio, gmsk_model, noise, aligned):
    bits, samples = radio.send(QPSK, 3000)
    heard = samples + radio.noise(len(samples), noise)
    results = (
        rxlearn.demodulate(heard, QPSK, model, aligned=aligned, with_preview=True)
        for model in (gmsk_model, None)
    )
    with_model, without = (radio.errors(QPSK, bits, each.bits, not aligned) for each in results)
    assert with_model < 1.3 * without + 0.002


def test_a_dc_offset_needs_no_model(radio):
    bits, samples = radio.send(QPSK, 2000)
    result = rxlearn.demodulate(radio.detune(samples, 1e-3) + 2 - 1j, QPSK)
    assert radio.errors(QPSK, bits, result.bits, any_turn=True) == 0
