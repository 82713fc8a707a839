"""The link of a single-carrier signal: symbols on pulses of any shape, at any rate."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rxlearn.dsp.arrays import Integers, Reals, Samples
from rxlearn.dsp.bands import Band, read_spectrum, samples_of, signed_bins, wrapped
from rxlearn.dsp.decisions import Belief, fit_scale
from rxlearn.dsp.pulse_train import PulseTrain
from rxlearn.dsp.spectra import power, power_of_two
from rxlearn.dsp.tuning import phasor, tone
from rxlearn.frontend.atoms import Atoms, delayed, neighbours
from rxlearn.frontend.carrier import Turning, find_carrier, keyed_on, stripped, symmetry
from rxlearn.frontend.link import Cleaned, Layout, Link, View, joint_evidence
from rxlearn.frontend.tracking import fitted_line, strongest_tone

CLOCK_TOLERANCE = 2e-3  # Sound cards and rounded rates are off by this much; crystals by far less.
# Cells cannot follow weights that span decades from one to the next, so none is taken as clearer than this.
_FLATTEN = 0.03
_OFF_GAIN = 0.02
_LOPSIDED = 0.25
_TAIL_SYMBOLS = 2


@dataclass(frozen=True)
class Pulse:
    """A pulse sent every `sps` samples. Its `response` takes cycles a symbol and is zero past `reach`.

    The response's power integrates to 1, as the root-raised cosine's does.
    """

    sps: float
    reach: float
    response: Callable[[Reals], Reals | Samples]


class PulseLink(Link):
    """Symbols from `points` on a `pulse`, within `search` cycles a symbol of `center` cycles a sample.

    `shared` says that another signal is still in what it is shown.
    """

    def __init__(
        self,
        layout: Layout,
        pulse: Pulse,
        points: Samples,
        center: float,
        search: float = 0.5,
        shared: bool = False,
    ) -> None:
        self.layout, self.pulse, self.points, self._center = layout, pulse, points, center
        self._search, self._shared = search, shared
        decimation = min(power_of_two(pulse.sps / (2.4 * pulse.reach)), max(layout.frame // 16, 1))
        self.band = Band(round(center * layout.length) / layout.length, decimation)
        self._bins = signed_bins(layout.length // decimation)
        self._cycles = (self._bins * (pulse.sps / layout.length)).astype(np.float32)
        self._response = pulse.response(self._cycles) * np.float32(math.sqrt(pulse.sps))
        self._turning = Turning()
        self._density = self.density(self.band.frequencies(layout.frame))

    def density(self, frequencies: Reals) -> Reals:
        cycles = wrapped(frequencies - self.band.center) * self.pulse.sps
        return np.square(np.abs(self.pulse.response(cycles))).astype(np.float32)

    def look(self, cleaned: Cleaned, level: Reals) -> View:
        level = level.mean(keepdims=True) if cleaned.is_steady else level
        noise = cleaned.noise if cleaned.is_steady else cleaned.noise + _FLATTEN * level[:, None]
        density, size = self._density_for(cleaned), noise.shape[1]
        # Frequencies one symbol rate apart carry the same data, so they are weighed together.
        folded = clear = density / noise
        turns = int(2 * self.pulse.reach)
        for turn in (*range(-turns, 0), *range(1, turns + 1)):
            places = signed_bins(size) / size + turn * self.band.decimation / self.pulse.sps
            folded = folded + read_spectrum(clear, places) * (np.abs(places) < 0.5)
        weights, shares = 1 / (noise * (1 + level[:, None] * folded)), density / density.sum()
        gain = weights @ shares
        # The first is exact. The second, which leaves out other symbols, holds when rounding ruins the first.
        variance = np.maximum(1 / gain - level, (weights * cleaned.noise * weights) @ shares / gain / gain)
        spectrum = self._weighted(cleaned.score * self._response.conj(), weights / cleaned.gain)
        return View(spectrum, gain[:, None], variance[:, None], cleaned, level)

    def place(self, start: int) -> None:
        sps = self.pulse.sps
        first, stop = (math.ceil(edge / sps - 0.5) for edge in (start, start + self.layout.valid))
        self._time((np.arange(first, stop) + 0.5) * sps - start)
        self._turning = Turning((self._center - self.band.center) * sps)
        turns = self._center * (start + self.times) - self.band.center * self.times
        self.gains = (phasor(2 * np.pi * turns) * np.float32(math.sqrt(sps)))[:, None]

    def acquire(self, view: View) -> float:
        timing, order = self._find_timing(view), symmetry(self.points)
        self.gains = np.ones((len(self.times), 1), np.complex64)
        seen = self.observe(view, 0.0)
        symbols, weights = seen.mean[:, 0], self._at_symbols(view.gain)[:, 0]
        on = keyed_on(symbols, self.points, weights, self._shared)
        # Squared, as the line in a power of the symbols fades much faster than they do.
        weights = np.square(weights / weights.mean()) * on
        carrier = find_carrier(stripped(symbols, self.points, weights), weights, order, self._search)
        self._turning, self._on = carrier.turning, np.where(on, 1, _OFF_GAIN).astype(np.float32)
        turns = phasor(carrier.phase)
        scale = fit_scale(Belief((symbols / turns)[on], seen.variance[on, 0]), self.points)
        self.gains = (scale * turns * self._on)[:, None]
        self.other_carrier = carrier.other and self.band.center + carrier.other / self.pulse.sps
        # A carrier that is a whole turn of the symmetry away each symbol gives the very same line.
        self.alias = (
            self.carrier + np.sign(self._lean) / order / self.pulse.sps
            if abs(self._lean) > _LOPSIDED
            else None
        )
        # What is left of a narrow interferer would pass for symbols that repeat.
        weighted = symbols * weights
        repeats = max(abs(np.vdot(weighted[lag:], weighted[:-lag])) for lag in range(1, 5))
        return 0.0 if repeats > 0.65 * power(weighted).sum() else joint_evidence(timing, carrier.evidence)

    @property
    def carrier(self) -> float:
        return self.band.center + self._turning.frequency / self.pulse.sps

    def refine(self, view: View, seen: Belief, decided: Belief) -> None:
        sent = decided.mean * self.gains
        energy = power(decided.mean) + decided.variance
        weights = self._on[:, None] ** 2 / (seen.variance * power(self.gains))
        weights /= weights.mean()
        slopes = self.read(view.spectrum * (2j * np.pi * self._cycles)) / self._at_symbols(view.gain)
        sharpness = 4 * np.pi**2 * np.average(self._cycles**2, weights=np.abs(self._response) ** 2)
        late = fitted_line(
            (weights * (slopes * sent.conj()).real)[:, 0], (weights * sharpness * power(sent))[:, 0]
        )
        # A click of interference must not drag the gain with it.
        heard = seen.mean / np.maximum(np.abs(seen.mean) / (2 + 2 * np.sqrt(seen.variance)), 1)
        values = (weights * heard * self.gains * decided.mean.conj())[:, 0]
        gains, self._turning = self._turning.followed(values, (weights * energy)[:, 0])
        self.gains = (gains * self._on)[:, None]
        self._time(self.times + np.clip(late, -0.2, 0.2) * self.pulse.sps)

    def read(self, spectrum: Samples) -> Samples:
        return self._train.read(spectrum)[:, None]

    def matched(self, spectrum: Samples) -> Samples:
        return super().matched(spectrum * self._response.conj())

    def modulate(self, symbols: Samples) -> Samples:
        return np.asarray(self.impulses(symbols) * self._response)

    def impulses(self, symbols: Samples) -> Samples:
        """`modulate` with impulses for pulses."""
        return self._train.write((symbols * self.gains)[:, 0])

    def atoms(self, band: Band, starts: Integers, size: int, taken: Samples) -> tuple[Integers, Atoms]:
        """The symbols in windows of `size` samples of `band`, estimated as `taken`; and their numbers."""
        step, length, sps = band.decimation, self.layout.length, self.pulse.sps
        count = math.ceil(size * step / sps) + 2 * _TAIL_SYMBOLS
        numbers, exist = neighbours(self.times, starts * step, count, _TAIL_SYMBOLS)
        apart = float(wrapped(self.band.center - round(band.center * length) / length))
        times = self.times[numbers] / step - starts[:, None]
        shapes = delayed(lambda at: self.pulse.response((at / step - apart) * sps), times, size)
        gains = self.gains[numbers, 0] * phasor(2 * np.pi * apart * self.times[numbers]) * exist
        shapes *= (gains * np.float32(math.sqrt(sps / step)))[..., None]
        points = np.broadcast_to(self.points, (*numbers.shape, len(self.points)))
        return numbers, Atoms(shapes, times, taken[numbers, 0], points)

    def _density_for(self, cleaned: Cleaned) -> Reals:
        return (
            np.abs(self._response) ** 2 / np.float32(self.pulse.sps) if cleaned.is_steady else self._density
        )

    def _time(self, times: Reals) -> None:
        self.times, self._train = times, PulseTrain(times, self._bins, self.layout.length)

    def _find_timing(self, view: View) -> float:
        """The two edges of the band carry the same data, so their product is a tone at the symbol rate."""
        # The view itself drops one edge where the other is clearer.
        cleaned, density = view.cleaned, self._density_for(view.cleaned)
        weights = 1 / (cleaned.gain * (cleaned.noise + view.level[:, None] * (density + _FLATTEN)))
        spectrum = self._weighted(cleaned.score * self._response.conj(), weights)
        edges = [np.abs(self.pulse.response(self._cycles - turn)) for turn in (1, -1)]
        upper, lower = (samples_of(spectrum * edge) for edge in edges)
        # Each edge's power over what it should have, were the signal in the middle of the band.
        places = signed_bins(len(spectrum)) / len(spectrum)
        usual = read_spectrum((weights * cleaned.gain).mean(axis=0), places) * np.abs(self._response) ** 2
        high, low = (
            power(each).sum() / (usual @ edge**2) + 1e-30
            for each, edge in zip((upper, lower), edges, strict=True)
        )
        self._lean = float((high - low) / (high + low))
        step = self.band.decimation / self.pulse.sps
        product = (upper * lower.conj() * tone(-step, len(upper)))[
            : self.layout.valid // self.band.decimation
        ]
        # Summed a symbol or so at a time, the tone is near zero in a series that is nearly white.
        group = max(1, min(round(4 / step), len(product) // 64))
        sums = product[: len(product) // group * group].reshape(-1, group).sum(axis=1)
        line = strongest_tone(sums / (np.abs(sums).max() + 1e-30), CLOCK_TOLERANCE * step * group)
        rate = 1 / self.pulse.sps + line.frequency / (group * self.band.decimation)
        phase = np.angle(line.amplitude) / (2 * np.pi) - line.frequency * (group - 1) / (2 * group)
        self._time(np.arange(-phase % 1 / rate, self.layout.valid, 1 / rate))
        return line.evidence
