"""The format of the signal whose bits are wanted."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import fft

from rxlearn.dsp.arrays import Integers, Reals, Samples
from rxlearn.dsp.bands import read_spectrum, samples_of, signed_bins, spectrum_of
from rxlearn.dsp.constellations import constellation
from rxlearn.dsp.pulses import raised_cosine
from rxlearn.dsp.spectra import power_of_two
from rxlearn.errors import RxlearnError
from rxlearn.frontend.carrier_link import CarrierLink, Numerology
from rxlearn.frontend.link import Layout, Link
from rxlearn.frontend.pulse_link import Pulse, PulseLink

OFDM = "ofdm-qpsk"
MODULATIONS = ("bpsk", "qpsk", "8psk", "16qam", OFDM)
MOST_SPS = 4096
_CHALLENGE_SPAN = 8  # symbols
_CHALLENGE_OFDM = Numerology(64, 16, np.r_[-28:0, 1:29])


@dataclass(frozen=True)
class WantedSignal:
    """Root-raised-cosine PSK or QAM, or the RF Challenge's OFDM-QPSK.

    Attributes:
        modulation: "bpsk", "qpsk", "8psk", "16qam" or "ofdm-qpsk".
        sps: Samples a symbol, whole or not. OFDM has its own 80, and no roll-off.
        rolloff: The pulse's excess bandwidth.
        offset: The carrier, in cycles a sample.
    """

    modulation: str = "qpsk"
    sps: float = 16.0
    rolloff: float = 0.5
    offset: float = 0.0

    def __post_init__(self) -> None:
        if self.modulation not in MODULATIONS:
            raise RxlearnError(
                f"no signal is called {self.modulation!r}; choose from {', '.join(MODULATIONS)}"
            )
        if not 0.01 <= self.rolloff <= 1:
            raise RxlearnError(f"the roll-off must be from 0.01 to 1, not {self.rolloff:g}")
        if not 1 + self.rolloff <= self.sps <= MOST_SPS:
            raise RxlearnError(
                f"samples a symbol must be from {1 + self.rolloff:g} (1 + roll-off) to {MOST_SPS}, "
                f"not {self.sps:g}; `rxlearn extract --band` lowers a capture's rate"
            )
        if not abs(self.offset) <= 0.5:
            raise RxlearnError(f"the offset is {self.offset:g} of the sample rate; it must be within a half")

    def __str__(self) -> str:
        shape = "" if self.is_ofdm else f" at {self.sps:g} samples a symbol, roll-off {self.rolloff:g}"
        return self.modulation + shape + (f", offset {self.offset:g}" if self.offset else "")

    @property
    def is_ofdm(self) -> bool:
        return self.modulation == OFDM

    @property
    def points(self) -> Samples:
        return constellation("qpsk" if self.is_ofdm else self.modulation)

    @property
    def period(self) -> float:
        """Samples from one symbol to the next."""
        return _CHALLENGE_OFDM.period if self.is_ofdm else self.sps

    @property
    def carriers(self) -> int:
        return len(_CHALLENGE_OFDM.carriers) if self.is_ofdm else 1

    @property
    def bits_per_symbol(self) -> int:
        return self.carriers * (len(self.points).bit_length() - 1)

    @property
    def bandwidth(self) -> float:
        """In cycles a sample."""
        return (self.carriers + 1) / _CHALLENGE_OFDM.size if self.is_ofdm else (1 + self.rolloff) / self.sps

    @property
    def aligned_power(self) -> float:
        """The mean power of a sample under the aligned convention."""
        return self.carriers / _CHALLENGE_OFDM.size if self.is_ofdm else 1.0

    def layout(self, count: int, least_frame: int = 64) -> Layout:
        """A block for `count` samples, padded so that its ends do not meet. A frame is about 16 symbols."""
        frame = max(256 if self.is_ofdm else power_of_two(23 * self.sps), least_frame)
        return Layout(frame * fft.next_fast_len(math.ceil(count / frame + 0.5)), count, frame)

    def link(self, layout: Layout, carrier: float | None = None, search: float = 0.5) -> Link:
        """Its link in a block: within `search` cycles a symbol of `carrier`, or else of its own offset."""
        center = self.offset if carrier is None else carrier
        if self.is_ofdm:
            return CarrierLink(layout, _CHALLENGE_OFDM, self.points, center)
        return PulseLink(
            layout, Pulse(self.sps, (1 + self.rolloff) / 2, self._response), self.points, center, search
        )

    def modulate(self, bits: Integers) -> Samples:
        """The samples of `bits` (n,) under the aligned convention. They must fill whole symbols."""
        if not len(bits) or len(bits) % self.bits_per_symbol:
            raise RxlearnError(f"{len(bits)} bits do not fill whole symbols of {self.bits_per_symbol}")
        return self.transmit(self.points[self.indices(bits)].reshape(-1, self.carriers))

    def transmit(self, symbols: Samples) -> Samples:
        """`modulate` for `symbols` (count, carriers), which may be soft."""
        link = self.link(self.layout(int(len(symbols) * self.period + 0.5)))
        link.place(0)
        return waveform(link, symbols)

    def transmit_random(self, count: int, rng: np.random.Generator) -> Samples:
        """`transmit` for `count` symbols drawn by lot."""
        return self.transmit(rng.choice(self.points, (count, self.carriers)))

    def as_in_challenge(self) -> "WantedSignal | None":
        """The same with the RF Challenge's exact pulse, if it has that pulse's rate and shape."""
        suits = not self.is_ofdm and (self.sps, self.rolloff) == (16, 0.5)
        return self.cut_short(_CHALLENGE_SPAN) if suits else None

    def cut_short(self, span: int) -> "WantedSignal":
        """The same with a pulse that lasts only `span` symbols."""
        return _CutShort(self.modulation, self.sps, self.rolloff, self.offset, span)

    def indices(self, bits: Integers) -> Integers:
        """The number in `points` of each group of `bits`."""
        width = self.bits_per_symbol // self.carriers
        return np.asarray(np.reshape(bits, (-1, width)) @ (1 << np.arange(width)[::-1]))

    def _response(self, cycles: Reals) -> Reals:
        return np.sqrt(raised_cosine(cycles, self.rolloff)).astype(np.float32)


@dataclass(frozen=True)
class _CutShort(WantedSignal):
    """Its pulse's sidelobes repeat the data across the whole band, 45 dB down in the RF Challenge."""

    span: int = _CHALLENGE_SPAN

    def link(self, layout: Layout, carrier: float | None = None, search: float = 0.5) -> Link:
        grid = fft.fftfreq(2**14, 1 / self.sps)
        taps = fft.ifft(self._response(grid)).real * (
            np.abs(signed_bins(len(grid))) <= self.span * self.sps / 2
        )
        response = (fft.fft(taps).real / np.sqrt(self.sps * taps @ taps)).astype(np.float32)
        pulse = Pulse(self.sps, self.sps / 2, lambda cycles: read_spectrum(response, cycles / self.sps))
        return PulseLink(layout, pulse, self.points, self.offset if carrier is None else carrier)


def waveform(link: Link, symbols: Samples) -> Samples:
    """The block's samples of these `symbols` alone."""
    spectrum = np.zeros(link.layout.length, np.complex64)
    spectrum[link.band.bins(len(spectrum))] = link.modulate(symbols)
    return samples_of(spectrum)[: link.layout.valid]


def matched_symbols(link: Link, samples: Samples) -> Samples:
    """The symbols in a block's `samples` by the matched filter alone, which undoes `waveform`."""
    length = link.layout.length
    return link.matched(spectrum_of(np.pad(samples, (0, length - len(samples))))[link.band.bins(length)])
