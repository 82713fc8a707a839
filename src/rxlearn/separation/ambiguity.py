"""Settling the turn of phase that synchronisation cannot see, by a preamble or by differential coding."""

import re
from dataclasses import dataclass

import numpy as np

from rxlearn.dsp.arrays import Integers, Reals, Samples
from rxlearn.dsp.decisions import normalised
from rxlearn.errors import RxlearnError
from rxlearn.frontend.carrier import symmetry
from rxlearn.separation.wanted import WantedSignal

_FEWEST_BITS, _MOST_BITS = 16, 4096
_SLIP = 0.01  # No symbol is trusted further than this, so that one error cannot hide a preamble.


def turns(points: Samples) -> Samples:
    """The rotations that map a constellation onto itself, starting with none."""
    return np.asarray(np.exp(2j * np.pi * np.arange(symmetry(points)) / symmetry(points)))


def turned(logs: Reals, points: Samples, turn: int) -> Reals:
    """The log-likelihoods (points, ...) of the same symbols after the `turn`th rotation."""
    return logs[_before_turn(points, turn)]


def differences(logs: Reals, points: Samples) -> Reals:
    """The log-likelihoods of the data in the steps between symbols (points, symbols, carriers): one fewer.

    A step is the data's point divided by point 0, so zero bits leave the phase as it was.
    """
    chances = normalised(logs)
    follows = _numbers(points[:, None] * points / points[0], points)
    return np.asarray(
        np.log(np.einsum("isc,disc->dsc", chances[:, :-1], chances[follows, 1:]) + np.float32(1e-35))
    )


def parse_preamble(text: str) -> Integers:
    """Bits as 0s and 1s, or as hexadecimal after 0x, first bit first. Spaces and underscores are skipped."""
    digits = re.sub(r"[\s_]", "", text).lower()
    if re.fullmatch(r"0x[0-9a-f]+", digits):
        digits = "".join(f"{int(digit, 16):04b}" for digit in digits[2:])
    if not re.fullmatch(r"[01]+", digits):
        raise RxlearnError(
            f"the preamble {text[:40]!r} is neither bits, such as 0110, nor hexadecimal, such as 0x1ACFFC1D"
        )
    if not _FEWEST_BITS <= len(digits) <= _MOST_BITS:
        raise RxlearnError(f"the preamble has {len(digits)} bits; it needs {_FEWEST_BITS} to {_MOST_BITS}")
    return np.array(list(digits), np.uint8)


@dataclass(frozen=True)
class Sighting:
    """How well a preamble fits some symbols, under each turn.

    Attributes:
        odds: (turns,): the log of its likelihood ratio to random data, summed over its `places`.
        first: (turns,): the first symbol at which it fits about as well as anywhere.
    """

    odds: Reals
    first: Integers
    places: int


class Preamble:
    """Known `bits` that begin with a symbol. For OFDM that is with its lowest carrier."""

    def __init__(self, bits: Integers, signal: WantedSignal) -> None:
        width, self._points, self._stride = (
            signal.bits_per_symbol // signal.carriers,
            signal.points,
            signal.carriers,
        )
        self._sent = signal.indices(bits[: len(bits) // width * width])
        self.symbols = -(-len(self._sent) // self._stride)
        self.best_odds = len(self._sent) * np.log(len(self._points))

    def sight(self, logs: Reals) -> Sighting:
        """Look for it in `logs` (points, symbols, carriers)."""
        count = max(logs.shape[1] - self.symbols + 1, 0)
        ratios = np.log(_SLIP + (1 - _SLIP) * len(logs) * normalised(logs)).reshape(len(logs), -1)
        scores = np.full((symmetry(self._points), max(count, 1)), 0 if count else -1e9, np.float32)
        for turn, score in enumerate(scores if count else ()):
            for place, row in enumerate(_before_turn(self._points, turn)[self._sent]):
                score += ratios[row, place :: self._stride][:count]
        near_best = scores >= 0.8 * scores.max(axis=1, keepdims=True)
        return Sighting(np.logaddexp.reduce(scores, axis=1), near_best.argmax(axis=1), count)


def _before_turn(points: Samples, turn: int) -> Integers:
    return _numbers(points / turns(points)[turn], points)


def _numbers(values: Samples, points: Samples) -> Integers:
    return np.asarray(np.abs(values[..., None] - points).argmin(axis=-1))
