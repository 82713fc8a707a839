"""The options of every command that reads a capture."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

from rxlearn.captures import ReadOptions
from rxlearn.cli.options import Flag
from rxlearn.dsp.units import parse_hertz
from rxlearn.errors import naming

# These may start with a minus sign, which would otherwise read as another option.
Hertz = Annotated[str | None, Parameter(allow_leading_hyphen=True, metavar="HZ")]
_Length = Annotated[str | None, Parameter(allow_leading_hyphen=True, metavar="N|TIME")]
_Band = Annotated[str | None, Parameter(allow_leading_hyphen=True, metavar="LOW:HIGH")]


@Parameter(name="*", group="Reading a capture")
@dataclass(frozen=True, kw_only=True)
class Reading:
    """The reading options as typed.

    Attributes:
        format: How samples are stored, as a SigMF datatype: `cu8`, `ci8`, `ci16_le`, `cf32_le`...
        rate: Samples a second: 2400000, 2.4e6 or 2.4M.
        frequency: The centre frequency in hertz, such as 433.92M.
        channel: Which channel of several, from 0.
        swap_iq: Exchange I and Q, which mirrors the spectrum.
        start: Where to start: a number of samples, or a time such as 1.5s.
        duration: How much to read: a number of samples, or a time such as 20ms.
        band: In hertz, absolute or from the centre (-50k:50k). Cycles a sample if no rate is known.
        variable: Which variable of a .mat file.
    """

    format: str | None = None
    rate: Hertz = None
    frequency: Hertz = None
    channel: int | None = None
    swap_iq: Flag = False
    start: _Length = None
    duration: _Length = None
    band: _Band = None
    variable: str | None = None

    def options(self) -> ReadOptions:
        """Parse them. Call it once, before a batch, so that a misspelt option is reported once."""
        return ReadOptions(
            format=self.format,
            rate_hz=hertz("--rate", self.rate),
            frequency_hz=hertz("--frequency", self.frequency),
            channel=self.channel,
            swap_iq=self.swap_iq,
            start=self.start,
            duration=self.duration,
            band=self.band,
            variable=self.variable,
        )


# The default of each command's `reading` parameter.
AS_RECORDED = Reading()


def hertz(option: str, text: str | None) -> float | None:
    with naming(option):
        return None if text is None else parse_hertz(text)
