"""The options that describe the wanted signal."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from rxlearn.cli.reading import Hertz, Reading, hertz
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
        offset: The carrier's distance from the centre: hertz, or cycles a sample if at most 0.5.
    """

    signal: Annotated[str | None, Parameter(metavar="NAME")] = None
    sps: float | None = None
    symbol_rate: Hertz = None
    rolloff: float | None = None
    offset: Hertz = None

    def resolve(self, rate_hz: float | None, learned: "WantedSignal | None" = None) -> "WantedSignal | None":
        """The signal in a capture of this rate. Unless it is named, what is not given is as `learned`."""
        from rxlearn.separation.wanted import OFDM, WantedSignal

        symbol_rate, offset = hertz("--symbol-rate", self.symbol_rate), hertz("--offset", self.offset)
        shaped = (self.sps, symbol_rate, self.rolloff) != (None, None, None)
        base = learned if self.signal is None else WantedSignal(self.signal.lower())
        if base is None:
            if shaped or offset is not None:
                raise RxlearnError("name the wanted signal too, as in --signal qpsk")
            return None
        in_hertz = offset is not None and abs(offset) > 0.5
        if rate_hz is None and (symbol_rate is not None or in_hertz):
            raise RxlearnError(
                "the sample rate is unknown; give --rate, or else --sps and --offset per sample"
            )
        if base.is_ofdm and shaped:
            raise RxlearnError(
                f"{OFDM} has its own rate and shape; leave out --sps, --symbol-rate and --rolloff"
            )
        rates = (self.sps is not None) + (symbol_rate is not None)
        if rates > 1 or (not rates and self.signal is not None and not base.is_ofdm):
            raise RxlearnError("give the wanted signal's rate once: --sps or --symbol-rate")
        if symbol_rate is not None and symbol_rate <= 0:
            raise RxlearnError("--symbol-rate must be above 0")
        given: dict[str, Any] = {
            "sps": rate_hz / symbol_rate if rate_hz and symbol_rate else self.sps,
            "rolloff": self.rolloff,
            "offset": offset / rate_hz if offset and rate_hz and in_hertz else offset,
        }
        return WantedSignal(
            **vars(base) | {name: value for name, value in given.items() if value is not None}
        )

    def check(self, learned: "WantedSignal | None" = None) -> None:
        """Raise now for what is wrong whatever the capture, so that a batch says it once."""
        if self.symbol_rate is None and abs(hertz("--offset", self.offset) or 0) <= 0.5:
            self.resolve(None, learned)


@dataclass(frozen=True, kw_only=True)
class WholeBand(Reading):
    """The reading options without --band, which is still parsed so that its refusal can name --offset."""

    band: Annotated[str | None, Parameter(allow_leading_hyphen=True, show=False)] = None


UNNAMED, WHOLE_BAND = Wanted(), WholeBand()
