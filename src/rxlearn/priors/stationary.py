"""The Gaussian prior, which knows only the interferer's spectrum. It is what linear MMSE assumes."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rxlearn.dsp.arrays import Reals, Samples
from rxlearn.dsp.bands import Band, read_spectrum, signed_bins, toeplitz_of
from rxlearn.frontend.link import UNIT_GAIN, Cleaned
from rxlearn.priors.interface import Windows, WindowTracker, white_likelihood


@dataclass(frozen=True, eq=False)
class Stationary:
    """`density` (bins,) is the interferer's over the band, in FFT order and at the block's own level."""

    kind: ClassVar[str] = "stationary"
    band: Band
    density: Reals

    @property
    def shortest(self) -> int:
        return 1

    def track(self, shape: Reals, valid: int) -> "StationaryTracker":
        return StationaryTracker(self.density, shape)


class StationaryTracker(WindowTracker):
    def __init__(self, density: Reals, shape: Reals) -> None:
        self._density, self._shape = density, shape

    def window_band(self, wanted: Band, span: float) -> Band | None:
        # In noise that is nearly white, symbols do not bear on each other.
        under = read_spectrum(self._density, signed_bins(len(self._shape)) / len(self._shape))[
            self._shape > 0.3
        ]
        return Band() if under.max() > 10 * under.min() else None

    def clean(self, spectrum: Samples, level: Reals) -> Cleaned:
        noise = read_spectrum(self._density, signed_bins(len(spectrum)) / len(spectrum))
        return Cleaned(spectrum, UNIT_GAIN, noise[None])

    def likelihood(self, windows: Windows, waveforms: Samples) -> tuple[Reals, Reals]:
        density = np.maximum(self._density + windows.blur.mean(), 1e-7 * self._density.max())
        covariance = toeplitz_of(density, windows.samples.shape[1])
        whiten = np.linalg.inv(np.linalg.cholesky(covariance)).T.astype(np.complex64)
        return white_likelihood(windows.samples @ whiten, waveforms @ whiten, np.ones(len(waveforms)))
