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
        self._doubtful = np.flatnonzero(self._covered & (prior.levels > 0.01))
        self._calls = 0

    def clean(self, spectrum: Samples, level: Reals) -> Cleaned:
        prior, hop = self._prior, len(self._shape) // 2 * self._prior.ratio
        samples, frames = samples_of(spectrum), np.arange(len(level)) * hop
        native = prior.native(samples[: self._valid])
        if not self._calls:
            self.framing = Framing.find(native, prior.size, prior.period, prior.levels, self._cover)
        carriers = self.framing.carriers(native)
        leftover = np.interp(self.framing.middles, frames, level).astype(np.float32)[:, None] * self._cover
        if not self._calls:
            self.fit = SymbolFit(carriers, leftover, self.framing.segments, prior)
        elif self._calls % 2 == 0:
            self.fit.refit(carriers, leftover)
        self._calls += 1
        self._sent, errors = self.fit.estimate(carriers, leftover, self._covered)
        channels = self.fit.channels.at(signed_bins(2 * prior.size) / (2 * prior.size))
        made = resample(self.framing.waveform(self._sent, channels, len(native)), 1 / prior.ratio)
        count = min(len(made), self._valid)
        samples[:count] -= made[:count] * tone(prior.offset, count)
        nearest = np.rint(np.interp(frames, self.framing.middles, np.arange(len(errors)))).astype(int)
        wrong = averaged(errors @ self._spill, int(hop / prior.period))[nearest]
        self._noise, rest = self._floor(samples, level, wrong), spectrum_of(samples)
        self._made = spectrum - rest
        return Cleaned(rest, UNIT_GAIN, wrong + self._noise)

    def window_band(self, wanted: Band, span: float) -> Band | None:
        symbols = span * self._prior.ratio / self._prior.period
        return wanted if symbols >= 2.5 and 0 < symbols * len(self._doubtful) <= _MOST_IN_A_WINDOW else None

    def unexplained(self, spectrum: Samples) -> Samples:
        return spectrum - self._made

    def atoms(self, windows: Windows) -> Atoms:
        """Each covered carrier of each symbol is a burst of tone, as the windows' band hears it."""
        prior, framing, fit, columns = self._prior, self.framing, self.fit, self._doubtful
        size, step = windows.samples.shape[1], windows.band.decimation * prior.ratio
        count, carriers = math.ceil(size * step / prior.period) + 1, signed_bins(prior.size)[columns]
        numbers, exist = neighbours(framing.middles + prior.period / 2, windows.starts * step, count, 0)
        middles = (framing.middles + framing.late + fit.channels.delays() - 0.5)[numbers]
        times, apart = (
            middles / step - windows.starts[:, None],
            (prior.offset - windows.band.center) / prior.ratio,
        )
        frequencies = ((carriers + np.median(framing.turns)) / prior.size + apart) * step
        bursts = (partial(_burst, (prior.size + framing.prefix) / step, each) for each in frequencies)
        shapes = np.stack([delayed(burst, times, size) for burst in bursts], axis=2)
        moved = phasor(2 * np.pi * apart * middles) * exist * windows.band.decimation**0.5
        scales = (fit.gains * fit.channels.at(carriers / prior.size))[numbers] * moved[..., None]
        scales *= framing.tones(numbers, carriers, middles)
        scales *= np.sqrt(np.where(prior.regular, 1, prior.levels)[columns])
        kinds = np.where(prior.regular[columns], fit.kinds[numbers, None], UNKNOWN)
        flat = (len(numbers), count * len(columns))
        return Atoms(
            (shapes * scales[..., None]).reshape(*flat, size),
            # The carriers that are least covered are the surest, so they go first.
            (times[..., None] + 1e-3 * self._cover[columns] / self._cover.max()).reshape(flat),
            (self._sent[:, columns] / fit.gains)[numbers].reshape(flat),
            _padded_alphabets(prior.alphabets)[kinds].reshape(*flat, -1),
        )

    def likelihood(self, windows: Windows, waveforms: Samples) -> tuple[Reals, Reals]:
        middles = (windows.starts + windows.samples.shape[1] / 2) * windows.band.decimation
        frames = np.rint(middles / (len(self._shape) // 2)).astype(int)
        floor = averaged(self._noise @ self._shape / self._shape.sum(), 1)[frames]
        return white_likelihood(windows.samples, waveforms, floor + 2 * windows.blur)

    def _floor(self, rest: Samples, level: Reals, explained: Reals) -> Reals:
        """What is left besides wrong decisions, such as noise and the gaps between packets, as measured."""
        cells = power(to_cells(rest, len(self._shape)))
        known = level[:, None] * self._shape + explained
        weights = self._inner / (known.mean(axis=0) + np.median(cells[::8]) + 1e-12) ** 2
        measured, excess = (each @ weights / (self._envelope @ weights) for each in (cells, cells - known))
        floor = np.maximum(excess, 0.1 * measured)
        return np.outer(np.maximum(floor, 0.5 * np.median(floor) + 1e-12), self._envelope)


def _padded_alphabets(kinds: Integers) -> Samples:
    """A row for each alphabet, padded with NaN, and a last one of none for `UNKNOWN`."""
    table = np.full((len(ALPHABETS) + 1, max(len(ALPHABETS[kind]) for kind in kinds)), np.nan, np.complex64)
    for kind in kinds:
        points = np.unique(ALPHABETS[kind])
        table[kind, : len(points)] = points
    return table


def _burst(length: float, frequency: float, at: Reals) -> Reals:
    """The spectrum of a tone that lasts for `length` samples."""
    return length * np.sinc((at - frequency) * length)


def _leaked(density: Reals, size: int) -> Reals:
    """A finely sampled `density` as the `size` bins of a plain FFT see it."""
    taper = np.maximum(1 - np.abs(signed_bins(len(density))) / size, 0)
    return np.maximum(fft.fft(fft.ifft(density) * taper).real[:: len(density) // size], 0).astype(np.float32)
