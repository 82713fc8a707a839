"""The options that describe the wanted signal."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from rxlearn.cli.reading import Hertz, hertz
from rxlearn.errors import RxlearnError

if TYPE_CHECKING:
    from rxlearn.separation.wanted import WantedSignal


@Parameter(name="*", group="The wanted signal")
@dataclass(frozen=True, kw_only=True)
class Wanted:
    """The wanted signal as typed.

    Attributes:
        signal: `bpsk`, `qpsk`, `8psk`, `16qam`, or the RF Challenge's `ofdm-qpsk`.
        sps: Samples a symbol, whole or not.
        symbol_rate: Symbols a second, such as 62.5k, in place of --sps.
        rolloff: Of the root-raised-cosine pulse; 0.5 unless given.
        offset: The carrier's distance from the centre: hertz, or cycles a sample if under 0.5.
    """

    signal: Annotated[str | None, Parameter(metavar="NAME")] = None
    sps: float | None = None
    symbol_rate: Hertz = None
    rolloff: float | None = None
    offset: Hertz = None

    def resolve(self, rate_hz: float | None) -> "WantedSignal | None":
        """The signal in a capture of this rate, or None if none is named."""
        from rxlearn.separation.wanted import OFDM, WantedSignal

        symbol_rate, offset = hertz("--symbol-rate", self.symbol_rate), hertz("--offset", self.offset) or 0.0
        shaped = (self.sps, symbol_rate, self.rolloff) != (None, None, None)
        if self.signal is None:
            if shaped or self.offset is not None:
                raise RxlearnError("name the wanted signal too, as in --signal qpsk")
            return None
        if rate_hz is None and (symbol_rate is not None or abs(offset) > 0.5):
            raise RxlearnError(
                "the sample rate is unknown; give --rate, or else --sps and --offset per sample"
            )
        offset = offset / rate_hz if rate_hz and abs(offset) > 0.5 else offset
        name = WantedSignal(self.signal.lower()).modulation
        if name == OFDM:
            if shaped:
                raise RxlearnError(
                    f"{OFDM} has its own rate and shape; leave out --sps, --symbol-rate and --rolloff"
                )
            return WantedSignal(OFDM, offset=offset)
        if (self.sps is None) == (symbol_rate is None):
            raise RxlearnError("give the wanted signal's rate once: --sps or --symbol-rate")
        if symbol_rate is not None and symbol_rate <= 0:
            raise RxlearnError("--symbol-rate must be above 0")
        sps = rate_hz / symbol_rate if rate_hz and symbol_rate else self.sps or 0.0
        return WantedSignal(name, sps, 0.5 if self.rolloff is None else self.rolloff, offset)

    def check(self) -> None:
        """Raise now for what is wrong whatever the capture, so that a batch says it once."""
        needs_rate = self.symbol_rate is not None or abs(hertz("--offset", self.offset) or 0) > 0.5
        if not needs_rate:
            self.resolve(None)


UNNAMED = Wanted()
