"""A prior for a single-carrier PSK or QAM interferer: demodulate it, and take it away."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rxlearn.dsp.arrays import Reals, Samples
from rxlearn.dsp.bands import Band, read_spectrum, signed_bins
from rxlearn.dsp.spectra import power, power_of_two
from rxlearn.frontend.atoms import Atoms
from rxlearn.frontend.detector import Detector
from rxlearn.frontend.link import LOCK_NATS, UNIT_GAIN, Cleaned, Layout, View
from rxlearn.frontend.pulse_link import Pulse, PulseLink
from rxlearn.priors.interface import Windows, WindowTracker, white_likelihood

_SEARCH = 0.03  # cycles a symbol; a wider search would find the wanted signal's carrier too
_MOST_IN_A_WINDOW = 100  # symbols


@dataclass(frozen=True, eq=False)
class Keyed:
    """Symbols from `points`, every `sps` samples of the band, around `offset` cycles a sample of it.

    Attributes:
        response: The pulse with its channel, at even steps from -`reach` to `reach` cycles a symbol.
        floor: (bins,): the density of what the symbols do not explain, when each has unit energy.
    """

    kind: ClassVar[str] = "keyed"
    band: Band
    points: Samples
    sps: float
    offset: float
    reach: float
    response: Samples
    floor: Reals

    @property
    def shortest(self) -> int:
        return round(64 * self.sps)

    def track(self, shape: Reals, valid: int) -> "KeyedTracker":
        return KeyedTracker(self, shape, valid)

    def pulse(self) -> Pulse:
        grid = np.linspace(-self.reach, self.reach, len(self.response))
        return Pulse(
            self.sps, self.reach, lambda at: np.interp(at, grid, self.response, 0, 0).astype(np.complex64)
        )


class KeyedTracker(WindowTracker):
    def __init__(self, prior: Keyed, shape: Reals, valid: int) -> None:
        self._prior, self._shape, self._valid = prior, shape, valid
        self._frequencies = signed_bins(len(shape)) / len(shape)
        self._floor = read_spectrum(prior.floor, self._frequencies)
        self._energy, self._density = np.float32(0), np.zeros_like(shape)
        self.detector: Detector | None = None

    def clean(self, spectrum: Samples, level: Reals) -> Cleaned:
        if self.detector is None:
            self._acquire(spectrum, level)
        if self.detector is None:
            return Cleaned(spectrum, UNIT_GAIN, self._energy * (self._density + self._floor)[None])
        detector = self.detector
        detector.update(self._look(self._less(spectrum, detector), level, detector.level()))
        self._energy = power(detector.link.gains).mean()
        noise = detector.level()[:, None] * self._density + self._energy * self._floor
        return Cleaned(self._less(spectrum, detector), UNIT_GAIN, noise)

    def window_band(self, wanted: Band, span: float) -> Band | None:
        prior = self._prior
        edge = max(abs(wanted.center) + 0.4 / wanted.decimation, abs(prior.offset) + 0.7 / prior.sps)
        suits = self.detector is not None and 4 <= span / prior.sps <= _MOST_IN_A_WINDOW
        return Band(0, power_of_two(0.5 / edge)) if suits else None

    def unexplained(self, spectrum: Samples) -> Samples:
        assert self.detector is not None
        return self._less(spectrum, self.detector)

    def atoms(self, windows: Windows) -> Atoms:
        assert self.detector is not None
        return self.link.atoms(
            windows.band, windows.starts, windows.samples.shape[1], self.detector.estimate.mean
        )[1]

    def likelihood(self, windows: Windows, waveforms: Samples) -> tuple[Reals, Reals]:
        floor = self._energy * np.average(self._floor, weights=self._shape + 1e-9)
        return white_likelihood(windows.samples, waveforms, floor + 2 * windows.blur)

    def _acquire(self, spectrum: Samples, level: Reals) -> None:
        prior, layout = self._prior, Layout(len(spectrum), self._valid, len(self._shape))
        total = power(spectrum).sum() / self._valid
        self._energy = max(total - level.mean() * self._shape.mean(), total / 10) * np.float32(prior.sps)
        center = prior.offset
        # The second try is for an interferer that has moved: the pulse's spectrum moves with it.
        for _ in range(2):
            self.link = PulseLink(layout, prior.pulse(), prior.points, center, _SEARCH, shared=True)
            self._density = self.link.density(self._frequencies)
            if self.link.acquire(self._look(spectrum, level, np.full_like(level, self._energy))) < LOCK_NATS:
                return
            if abs(self.link.carrier - center) * prior.sps < 1e-3:
                break
            center = self.link.carrier
        self.detector = Detector(self.link, track=True)

    def _less(self, spectrum: Samples, detector: Detector) -> Samples:
        rest = spectrum.copy()
        rest[self.link.band.bins(len(rest))] -= detector.spectrum()
        return rest

    def _look(self, spectrum: Samples, wanted: Reals, own: Reals) -> View:
        band = self.link.band
        shape, floor = (
            read_spectrum(each, band.frequencies(len(each))) for each in (self._shape, self._floor)
        )
        noise = wanted[:, None] * shape + self._energy * floor
        return self.link.look(Cleaned(spectrum[band.bins(len(spectrum))], UNIT_GAIN, noise), own)
