"""The steps from samples to numbered bits, which files and streams share."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from rxlearn.captures import Capture
from rxlearn.dsp.decisions import bit_llrs
from rxlearn.separation import outputs
from rxlearn.separation.ambiguity import Preamble, parse_preamble
from rxlearn.separation.phasing import DifferentialDecoder, Phaser, PreambleTurner
from rxlearn.separation.results import Bits, Demodulation, Phase, Preview
from rxlearn.separation.separator import Separator
from rxlearn.separation.stream import Joiner, Piece
from rxlearn.separation.tally import Tally
from rxlearn.separation.wanted import WantedSignal

_TOO_WEAK_DB = 33  # The SINR that is read when a block has half the power of the aligned signal alone.


class Receiver:
    """Give it samples in order, then `finish`. The arguments are those of `demodulate`."""

    def __init__(
        self,
        signal: WantedSignal,
        separator: Separator,
        method: str,
        *,
        aligned: bool,
        preamble: str | None,
        differential: bool,
        with_preview: bool = False,
        most_gaps: int | None = None,
    ) -> None:
        self._signal, self._method, self._phaser = signal, method, Phaser()
        self._aligned, self._has_preamble = aligned, preamble is not None
        self._phase: Phase = "differential" if differential else "aligned" if aligned else "ambiguous"
        if differential:
            self._phaser = DifferentialDecoder(signal.points)
        elif preamble and not aligned:
            self._phaser = PreambleTurner(Preamble(parse_preamble(preamble), signal), signal.points)
        self.joiner, self.tally = Joiner(signal, separator, aligned, with_preview), Tally(most_gaps)
        self._preview: Preview | None = None

    def receive(
        self,
        capture: Capture,
        origin: int,
        span: tuple[int, int],
        give_up: Callable[[], bool] = lambda: False,
    ) -> Iterator[Bits]:
        """The bits of samples `span`, from a capture that begins at `origin`; fewer if told to `give_up`."""
        return self._phased(
            itertools.takewhile(lambda _: not give_up(), self.joiner.pieces(capture, origin, span))
        )

    def skip(self, span: tuple[int, int]) -> Iterator[Bits]:
        """Placeholders for the bits of samples that were lost."""
        return self._phased(self.joiner.blanks(span))

    def finish(self) -> Iterator[Bits]:
        """The bits that still waited for a preamble."""
        yield from map(self._counted, self._phaser.flush())

    def _phased(self, pieces: Iterable[Piece]) -> Iterator[Bits]:
        return (self._counted(each) for piece in pieces for each in self._phaser.feed(piece))

    def _counted(self, piece: Piece) -> Bits:
        if self._preview is None or (piece.lock and self._preview.after is None):
            self._preview = piece.preview
        llrs = (bit_llrs(piece.logs) if piece.logs.size else piece.logs).ravel()
        bits = Bits(piece.start, self.tally.bits, llrs, piece.cleaned, piece.lock)
        self.tally.add(bits)
        return bits

    def result(
        self,
        name: str,
        samples: int,
        rate_hz: float | None,
        arrays: outputs.Arrays,
        paths: tuple[Path, ...],
        notes: tuple[str, ...],
    ) -> Demodulation:
        """The whole of what was received."""
        known, lock = (name, samples, rate_hz, self._signal, self._method), self.tally.lock
        if lock is None:
            return Demodulation(*known, False, *outputs.NOTHING, notes=notes, preview=self._preview)
        if self._aligned and self._has_preamble:
            notes += ("the preamble was not looked for, as --aligned gives the phase; leave out either",)
        if self._aligned and lock.sinr_db > _TOO_WEAK_DB:
            notes += (
                "it is too weak to hold a signal of unit gain, so it is not aligned; leave out --aligned",
            )
        result = Demodulation(
            *known,
            True,
            *arrays,
            bit_count=self.tally.bits,
            gaps=tuple(self.tally.gaps),
            phase=self._phase,
            expected_ber=self.tally.expected_ber,
            outputs=paths,
            notes=notes,
            preview=self._preview,
            **vars(lock),
        )
        return _with_preamble(result, self._phaser) if isinstance(self._phaser, PreambleTurner) else result


def _with_preamble(result: Demodulation, turner: PreambleTurner) -> Demodulation:
    if turner.first_symbol is not None:
        result = replace(result, preamble_bit=turner.first_symbol * result.signal.bits_per_symbol)
    if not turner.unsettled:
        return replace(result, phase="preamble")
    share = turner.unsettled / result.samples
    note = f"in {share:.0%} of the capture the preamble is missing, or fits at more than one phase"
    return replace(result, notes=(*result.notes, note))
