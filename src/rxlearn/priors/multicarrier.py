"""A prior for an OFDM interferer: demodulate it, and take it away.

Little is assumed. Timing and channel are found afresh for each packet, and each symbol's constellation and
gain from its carriers that are clear of the wanted signal. So preambles, headers and several transmitters
need no description.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
from scipy import fft

from rxlearn.dsp.arrays import Integers, Mask, Reals, Samples
from rxlearn.dsp.bands import Band, averaged, read_spectrum, samples_of, signed_bins, spectrum_of, to_cells
from rxlearn.dsp.spectra import power
from rxlearn.dsp.tuning import phasor, resample, tone
from rxlearn.frontend.atoms import Atoms, delayed, neighbours
from rxlearn.frontend.link import UNIT_GAIN, Cleaned
from rxlearn.priors.interface import Windows, WindowTracker, white_likelihood
from rxlearn.priors.ofdm_framing import Framing
from rxlearn.priors.ofdm_symbols import ALPHABETS, UNKNOWN, SymbolFit

_MOST_IN_A_WINDOW = 100  # carriers


@dataclass(frozen=True, eq=False)
class Multicarrier:
    """Symbols of `size` carriers, one every `period` samples of a clock `ratio` times the band's.

    Attributes:
        offset: The frequency of carrier 0, in cycles a sample of the band.
        levels: (size,): each carrier's mean power, in FFT order, at a mean of 1 over the regular ones.
        regular: (size,): the carriers that hold the same constellation as the rest: no pilots, no nulls.
        alphabets: The numbers of those in `ofdm_symbols.ALPHABETS` that occur.
        scatter: The noise on a decided carrier, over the mean power of one.
    """

    kind: ClassVar[str] = "multicarrier"
    band: Band
    size: int
    period: float
    ratio: float
    offset: float
    levels: Reals
    regular: Mask
    alphabets: Integers
    scatter: float

    @property
    def shortest(self) -> int:
        return round(8 * self.period / self.ratio)

    def track(self, shape: Reals, valid: int) -> "MulticarrierTracker":
        return MulticarrierTracker(self, shape, valid)

    def native(self, samples: Samples) -> Samples:
        """The band's `samples` at the transmitter's own clock and frequency."""
        return resample(samples * tone(-self.offset, len(samples)), self.ratio)


class MulticarrierTracker(WindowTracker):
    def __init__(self, prior: Multicarrier, shape: Reals, valid: int) -> None:
        self._prior, self._shape, self._valid = prior, shape, valid
        self._carriers = (signed_bins(len(shape)) / len(shape) - prior.offset) / prior.ratio
        fine = signed_bins(8 * prior.size) / (8 * prior.size)
        under = read_spectrum(shape, fine * prior.ratio + prior.offset)
        self._cover = _leaked(under, prior.size) * prior.ratio
        self._covered = self._cover > 0.02 * self._cover.max()
        self._envelope = read_spectrum(averaged(prior.levels, prior.size // 16) + 0.01, self._carriers)
        # Cancellation is poor near the band's edges, so the floor is measured on the inner carriers.
        inner = prior.regular & (averaged(prior.regular.astype(np.float32), prior.size // 12) > 0.6)
        self._inner = read_spectrum(inner.astype(np.float32), self._carriers) ** 8 + 1e-4
        # (carriers, bins): how an error on a carrier spreads over the bins of a cell.
        apart = (self._carriers - signed_bins(prior.size)[:, None] / prior.size) * prior.period
        steps = np.array([-0.5, 0, 0.5])[:, None, None] * prior.period / len(shape) / prior.ratio
        spill = np.mean(np.sinc((apart + steps).astype(np.float32)) ** 2, axis=0)
        self._spill = spill * np.float32(prior.period / (prior.size * prior.ratio))
        self.framing: Framing | None = None
        self._calls = 0

    def clean(self, spectrum: Samples, level: Reals) -> Cleaned:
        prior, hop = self._prior, len(self._shape) // 2
        samples = samples_of(spectrum)
        native, frames = prior.native(samples[: self._valid]), np.arange(len(level)) * (hop * prior.ratio)
        if self.framing is None:
            self.framing = Framing.find(native, prior.size, prior.period, prior.levels, self._cover)
        framing = self.framing
        carriers = framing.carriers(native)
        leftover = np.interp(framing.middles, frames, level).astype(np.float32)[:, None] * self._cover
        if not self._calls:
            self.fit = SymbolFit(carriers, leftover, framing.segments, prior, self._covered)
        elif self._calls in (2, 4):
            self.fit.refit(carriers, leftover)
        self._calls += 1
        sent, errors = self.fit.estimate(carriers, leftover)
        made = resample(framing.waveform(sent, self.fit.response(2), len(native)), 1 / prior.ratio)[
            : self._valid
        ]
        samples[: len(made)] -= made * tone(prior.offset, len(made))
        places = np.interp(frames, framing.middles, np.arange(len(errors)))
        errors = averaged(errors @ self._spill, int(hop * prior.ratio / prior.period))[
            np.rint(places).astype(int)
        ]
        noise = errors
        self._sent, self._noise = sent, self._floor(samples, level, noise)
        rest = spectrum_of(samples)
        self._made = spectrum - rest
        return Cleaned(rest, UNIT_GAIN, noise + self._noise)

    def window_band(self, wanted: Band, span: float) -> Band | None:
        symbols = span * self._prior.ratio / self._prior.period
        return wanted if symbols >= 2.5 and symbols * self._covered.sum() <= _MOST_IN_A_WINDOW else None

    def unexplained(self, spectrum: Samples) -> Samples:
        return spectrum - self._made

    def atoms(self, windows: Windows) -> Atoms:
        prior, framing, size = self._prior, self.framing, windows.samples.shape[1]
        assert framing is not None
        step, (gains, delays) = windows.band.decimation * prior.ratio, self.fit.scales()
        columns = np.flatnonzero(self._covered & (prior.levels > 0.01))
        middles = framing.middles + framing.late + delays - 0.5
        count = math.ceil(size * step / prior.period) + 1
        numbers, exist = neighbours(framing.middles + prior.period / 2, windows.starts * step, count, 0)
        times, carriers = middles[numbers] / step - windows.starts[:, None], signed_bins(prior.size)[columns]
        apart = (prior.offset - windows.band.center) / prior.ratio
        length = (prior.size + framing.prefix) / step
        frequencies = ((carriers + np.median(framing.turns)) / prior.size + apart) * step
        shapes = np.stack(
            [delayed(partial(_burst, length, each), times, size) for each in frequencies], axis=2
        )
        channels = self.fit.response()[:, columns][np.searchsorted(framing.segments, numbers, "right") - 1]
        scales = gains[numbers] * channels * framing.tones(numbers, carriers, middles[numbers])
        scales *= (phasor(2 * np.pi * apart * middles[numbers]) * exist * windows.band.decimation**0.5)[
            ..., None
        ]
        scales *= np.sqrt(np.where(prior.regular[columns], 1, prior.levels[columns]))
        alphabets = np.full(
            (len(ALPHABETS) + 1, max(len(ALPHABETS[kind]) for kind in prior.alphabets)), np.nan, np.complex64
        )
        for kind in prior.alphabets:
            points = np.unique(ALPHABETS[kind])
            alphabets[kind, : len(points)] = points
        kinds = np.where(prior.regular[columns], self.fit.kinds[numbers, None], UNKNOWN)
        taken = self._sent[:, columns][numbers] / gains[numbers]
        flat = (len(numbers), count * len(columns))
        return Atoms(
            (shapes * scales[..., None]).reshape(*flat, size),
            # The carriers that are least covered are the surest, so they go first.
            (times[..., None] + 1e-3 * self._cover[columns] / self._cover.max()).reshape(flat),
            taken.reshape(flat),
            alphabets[kinds].reshape(*flat, -1),
        )

    def likelihood(self, windows: Windows, waveforms: Samples) -> tuple[Reals, Reals]:
        floor = self._noise @ self._shape / self._shape.sum()
        frames = (
            (windows.starts + windows.samples.shape[1] / 2)
            * windows.band.decimation
            / (len(self._shape) // 2)
        )
        return white_likelihood(
            windows.samples, waveforms, averaged(floor, 1)[np.rint(frames).astype(int)] + 2 * windows.blur
        )

    def _floor(self, rest: Samples, level: Reals, explained: Reals) -> Reals:
        """What is left besides wrong decisions, such as noise and the gaps between packets, as measured."""
        cells = power(to_cells(rest, len(self._shape)))
        known = level[:, None] * self._shape + explained
        weights = self._inner / (known.mean(axis=0) + np.median(cells[::8]) + np.float32(1e-30)) ** 2
        measured, excess = (each @ weights / (self._envelope @ weights) for each in (cells, cells - known))
        floor = np.maximum(excess, 0.1 * measured)
        return np.asarray(
            np.maximum(floor, 0.5 * np.median(floor) + np.float32(1e-20))[:, None] * self._envelope
        )


def _burst(length: float, frequency: float, at: Reals) -> Reals:
    """The spectrum of a tone that lasts for `length` samples."""
    return length * np.sinc((at - frequency) * length)


def _leaked(density: Reals, size: int) -> Reals:
    """A finely sampled `density` as the `size` bins of a plain FFT see it."""
    taper = np.maximum(1 - np.abs(signed_bins(len(density))) / size, 0)
    return np.maximum(fft.fft(fft.ifft(density) * taper).real[:: len(density) // size], 0).astype(np.float32)
