"""Applying a preamble or differential decoding to a stream of pieces."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from rxlearn.dsp.arrays import Samples
from rxlearn.separation.ambiguity import Preamble, Sighting, differences, turned
from rxlearn.separation.stream import Piece

_MOST_HELD_SAMPLES = 2**22
_CLEAR_NATS = 3.0  # between the best turn and the next
_SURE_NATS = 6.0  # over what chance would find somewhere


def decoded_differentially(pieces: Iterable[Piece], points: Samples) -> Iterator[Piece]:
    """Each symbol as a step from the one before. The first has none, and gives no bits."""
    last = None
    for piece in pieces:
        logs = piece.logs if last is None else np.concatenate([last, piece.logs], axis=1)
        last = logs[:, -1:]
        yield replace(piece, logs=differences(logs, points))


class PreambleTurner:
    """Turns each locked run of pieces by what its preamble says. Pieces wait until one has been seen.

    Attributes:
        first_symbol: Where in the stream the preamble was first seen.
        unsettled: The samples in which a lock held but no preamble settled the phase.
    """

    def __init__(self, preamble: Preamble, points: Samples) -> None:
        self._preamble, self._points = preamble, points
        self.first_symbol: int | None = None
        self.unsettled = 0

    def turn(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        held: list[tuple[Piece, Sighting, int]] = []
        turn, tail, symbols = None, None, 0
        for piece in pieces:
            if piece.lock is None:
                yield from self._released(held, self._verdict(held, sure=False))
                turn, tail = None, None
                yield piece
            else:
                # With the end of the piece before, so that a preamble across the joint is seen.
                logs = piece.logs if tail is None else np.concatenate([tail, piece.logs], axis=1)
                held.append(
                    (piece, self._preamble.sight(logs), symbols + piece.logs.shape[1] - logs.shape[1])
                )
                tail = logs[:, logs.shape[1] - self._preamble.symbols + 1 :]
                # A later preamble mends a slip.
                turn = next(
                    (each for each in (self._verdict(held, sure=True), turn) if each is not None), None
                )
                if turn is None and sum(len(each.cleaned) for each, _, _ in held) > _MOST_HELD_SAMPLES:
                    turn = self._verdict(held, sure=False)
                    yield from self._released(held, turn)
                elif turn is not None:
                    yield from self._released(held, turn)
            symbols += piece.logs.shape[1]
        yield from self._released(held, self._verdict(held, sure=False))

    def _verdict(self, held: list[tuple[Piece, Sighting, int]], sure: bool) -> int | None:
        """The turn, if one stands out. Unless it must be `sure`, the preamble is taken to be there."""
        if not held:
            return None
        odds = np.logaddexp.reduce([sighting.odds for _, sighting, _ in held])
        chance = np.log(len(odds) * sum(sighting.places for _, sighting, _ in held) + 1)
        enough = chance + _SURE_NATS if sure else min(chance + _SURE_NATS / 2, 0.8 * self._preamble.best_odds)
        second, best = np.argsort(odds)[-2:]
        if odds[best] < max(enough, odds[second] + _CLEAR_NATS):
            return None
        if self.first_symbol is None:
            _, sighting, start = next(
                each for each in held if each[1].odds[best] >= 0.8 * odds[best] - np.log(len(held))
            )
            self.first_symbol = start + int(sighting.first[best])
        return int(best)

    def _released(self, held: list[tuple[Piece, Sighting, int]], turn: int | None) -> Iterator[Piece]:
        while held:
            piece = held.pop(0)[0]
            self.unsettled += len(piece.cleaned) * (turn is None)
            yield replace(piece, logs=turned(piece.logs, self._points, turn or 0))
