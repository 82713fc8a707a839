import pytest

from rxlearn.classification.assembly import assemble
from rxlearn.classification.findings import Finding, Verdict, decide
from rxlearn.classification.model import CLASSES


def finding(start, stop, family="psk", center=0.1, bandwidth=0.05, power=1.0, confidence=0.99, **more):
    verdict = Verdict(family, confidence, family, {})
    length = stop - start
    return Finding(start, stop, length, length, center, bandwidth, 1e-3, power, 20, None, verdict, **more)


def summary(*stretches):
    return [(each.start, each.stop, each.verdict.family) for each in assemble(list(stretches))]


def test_a_signal_cut_by_stretches_is_whole_again():
    assert summary([finding(0, 100)], [finding(100, 200)], [finding(200, 230)]) == [(0, 230, "psk")]


def test_distant_bursts_stay_apart_and_the_strongest_leads():
    assert summary([finding(0, 10)], [], [finding(500, 510, power=2)]) == [(500, 510, "psk"), (0, 10, "psk")]


def test_a_burst_between_two_links_them():
    assert summary([finding(0, 10, power=3), finding(160, 170, power=2), finding(80, 90)]) == [
        (0, 170, "psk")
    ]


def test_two_sure_families_in_one_band_stay_apart():
    assert len(summary([finding(0, 100), finding(120, 200, "fsk")])) == 2
    assert summary([finding(0, 100), finding(120, 200, "fsk", confidence=0.5)]) == [(0, 200, "psk")]


def test_an_idle_carrier_joins_its_voice_but_a_spur_does_not():
    voice = finding(100, 200, "fm")
    assert summary([finding(0, 100, "carrier", bandwidth=1e-4), voice]) == [(0, 200, "fm")]
    assert len(summary([finding(0, 900, "carrier", bandwidth=1e-4, power=0.01), voice])) == 2


def test_a_wide_signal_absorbs_its_pieces_but_not_an_intruder():
    cell = finding(0, 1000, "ofdm", center=0, bandwidth=0.9, power=10, plateau=True)
    assert summary([cell, finding(10, 50, "ofdm"), finding(70, 90, "unknown")]) == [(0, 1000, "ofdm")]
    assert len(summary([cell, finding(10, 50, "fsk", power=5)])) == 2


def spread(**given):
    return dict.fromkeys(CLASSES, 0.0) | given


def test_confidence_is_the_familys_probability():
    verdict = decide(spread(qpsk=0.35, bpsk=0.25, ofdm=0.38, noise=0.02))
    assert (verdict.family, verdict.modulation, verdict.confidence) == ("psk", "qpsk", pytest.approx(0.6))
    assert sum(verdict.probabilities.values()) == pytest.approx(1)


def test_a_scattered_vote_is_unknown_and_noise_is_nothing():
    assert decide(spread(qpsk=0.3, ofdm=0.3, fm=0.3, am=0.1)).family == "unknown"
    assert decide(spread(ofdm=0.5, noise=0.5)) is None
    assert decide(spread(ofdm=0.5, noise=0.5), evident=True).family == "unknown"
