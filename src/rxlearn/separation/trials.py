"""Trials: a known wanted signal added to stretches of a recording, and what a separator makes of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rxlearn.dsp.arrays import Integers, Samples
from rxlearn.dsp.decisions import bit_llrs
from rxlearn.separation.separator import EDGE_SYMBOLS, Reception, Separator
from rxlearn.separation.wanted import WantedSignal

FEWEST_SYMBOLS = 64
_SYMBOLS = 2560
_SAMPLES = (2**14, 2**18)


@dataclass(frozen=True, eq=False)
class Trial:
    """`bits` sent as `wanted` under the aligned convention, and the `mixture` that was heard."""

    signal: WantedSignal
    bits: Integers
    wanted: Samples
    mixture: Samples

    def receive(self, separator: Separator) -> Reception:
        reception = separator.receive(self.mixture, self.signal, 0)
        assert reception is not None
        return reception

    def sent(self) -> Integers:
        """The number of each point sent, as (symbols, carriers)."""
        return self.signal.indices(self.bits).reshape(-1, self.signal.carriers)

    def error_rate(self, reception: Reception, edge: int = EDGE_SYMBOLS) -> float:
        """The bit error rate, without so many symbols at each `edge` of the frame."""
        llrs = bit_llrs(reception.logs)
        return float(np.mean(((llrs < 0) != self.bits.reshape(llrs.shape))[edge : len(llrs) - edge]))


def mean_error_rate(trials: Sequence[Trial], separator: Separator) -> float:
    return float(np.mean([trial.error_rate(trial.receive(separator)) for trial in trials]))


def draw_stretch(pieces: Sequence[Samples], count: int, rng: np.random.Generator) -> Samples:
    """`count` samples from anywhere in `pieces`, at a random phase."""
    room = np.maximum(np.array([len(piece) for piece in pieces]) - count + 1, 0)
    piece = rng.choice(len(pieces), p=room / room.sum())
    turn = np.complex64(np.exp(2j * np.pi * rng.random()))
    return turn * pieces[piece][rng.integers(room[piece]) :][:count]


def draw_trial(
    pieces: Sequence[Samples], signal: WantedSignal, sinr_db: float, seed: Sequence[int], share: float = 1
) -> Trial:
    """A trial of that `share` of the usual length, on `pieces`. Their mean power is taken as 1."""
    rng, longest = np.random.default_rng(seed), max(map(len, pieces))
    count = share * (512 * signal.period if signal.is_ofdm else np.clip(_SYMBOLS * signal.period, *_SAMPLES))
    symbols = int(min(max(count, FEWEST_SYMBOLS * signal.period), longest - 1) / signal.period)
    bits = rng.integers(2, size=symbols * signal.bits_per_symbol, dtype=np.uint8)
    wanted, gain = signal.modulate(bits), np.float32(np.sqrt(signal.aligned_power * 10 ** (-sinr_db / 10)))
    return Trial(signal, bits, wanted, wanted + gain * draw_stretch(pieces, len(wanted), rng))
