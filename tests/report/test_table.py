import pytest

from rxlearn.cli.table import MOST_ROWS, describe_result


def lines_of(result, **options):
    return [" ".join(line.split()) for line in describe_result(result, **options).splitlines()]


def test_a_row_in_hertz_and_seconds(make_result, make_signal):
    assert lines_of(make_result(make_signal()))[-2:] == [
        "(family) MHz kHz ms ms kBd dB",
        "1 qpsk (psk) >99% 434.125 50.0 250 500 40.0 18",
    ]


def test_without_a_rate_figures_are_per_sample(make_result, make_signal):
    *_, row, hint = lines_of(make_result(make_signal(frequency_hz=None), sample_rate_hz=None))
    assert row == "1 qpsk (psk) >99% 0.125 0.0500 250000 500000 0.0400 18"
    assert "--rate" in hint


@pytest.mark.parametrize(
    ("changes", "doubt"),
    [
        ({"probabilities": {"qpsk": 0.6, "8psk": 0.3, "fm": 0.1}}, "qpsk 60%, or 8psk 30%"),
        (
            {"family": "unknown", "modulation": "unknown", "probabilities": {"fm": 0.35, "unknown": 0.1}},
            "perhaps fm 35%",
        ),
    ],
)
def test_the_runner_up_is_named_when_unsure(make_result, make_signal, changes, doubt):
    assert lines_of(make_result(make_signal(**changes)))[-1] == doubt


def test_a_crowd_is_capped_and_fits_80_columns(make_result, make_signal):
    wide = {"modulation": "pi4dqpsk", "probabilities": {"pi4dqpsk": 1.0}, "frequency_hz": 10_489_550_123.0}
    result = make_result(*(make_signal(3000 * n, 40, bandwidth=1e-5 * (n + 1), **wide) for n in range(300)))
    assert lines_of(result)[-2].startswith(f"{MOST_ROWS} ")
    assert "260 weaker; give --all" in lines_of(result)[-1]
    assert lines_of(result, every_row=True)[-1].startswith("300 ")
    assert max(map(len, describe_result(result, every_row=True).splitlines())) <= 80


def test_names_and_notes_cannot_act_on_the_terminal(make_result):
    text = describe_result(make_result(file="[red]\x1b[2J.cu8", notes=("one\ntwo\x07",)))
    assert text.splitlines()[0] == r"[red]\x1b[2J.cu8: no signals found"
    assert text.splitlines()[-1] == r"note: one\ntwo\x07"
