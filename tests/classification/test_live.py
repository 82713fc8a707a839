import io

import pytest

import rxlearn
from rxlearn.synthesis.ask import Ask
from rxlearn.synthesis.linear import Linear


def updates_when_slow(samples):
    """What is reported if the samples come so slowly that each cut is as short as it may be."""
    stream = rxlearn.open_stream(io.BytesIO(samples.tobytes()), rxlearn.ReadOptions(format="cf32_le"))
    batches = stream.batches
    stream.batches = lambda _, shortest, margins=(0, 0): batches(shortest, shortest, margins)
    return [each for each in rxlearn.classify_stream(stream) if isinstance(each, rxlearn.SignalUpdate)]


def test_keying_too_slow_for_one_cut_is_named_and_a_past_burst_counts_once(make_air):
    air = make_air(1 << 19)
    air.add(Ask(2, 1 / 4000), width=0.001, level_db=15, bursts=[(40_000, 480_000)])
    air.add(Linear("qpsk", 0.04), center=-0.2, bursts=[(80_000, 110_000)])
    rows = {}
    for update in updates_when_slow(air.samples):
        rows = {key: signal for key, signal in rows.items() if key not in update.replaces}
        rows[update.id] = update.signal
    slow, burst = sorted(rows.values(), key=lambda signal: signal.start)
    assert (slow.modulation, burst.modulation) == ("ook", "qpsk")
    assert (slow.start, slow.count) == pytest.approx((40_000, 440_000), abs=8000)
    assert (burst.start, burst.count) == pytest.approx((80_000, 30_000), abs=100)
