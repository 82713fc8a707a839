"""The Gaussian prior, which knows only the interferer's spectrum. It is what linear MMSE assumes."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rxlearn.dsp.arrays import Reals, Samples
from rxlearn.dsp.bands import Band, coarsened, read_spectrum, signed_bins, toeplitz_of
from rxlearn.frontend.link import UNIT_GAIN, Cleaned
from rxlearn.priors.interface import Windows, WindowTracker, white_likelihood


@dataclass(frozen=True, eq=False)
class Stationary:
    """`density` (bins,) is the interferer's over the band, in FFT order and at the block's own level.

    If it comes in bursts, `levels` (frames,) scale that density.
    """

    kind: ClassVar[str] = "stationary"
    band: Band
    density: Reals
    levels: Reals | None = None

    @property
    def shortest(self) -> int:
        return 1

    def track(self, shape: Reals, valid: int) -> "StationaryTracker":
        return StationaryTracker(self, shape)


class StationaryTracker(WindowTracker):
    def __init__(self, prior: Stationary, shape: Reals) -> None:
        self._density, self._levels, self._shape = prior.density, prior.levels, shape

    def clean(self, spectrum: Samples, level: Reals) -> Cleaned:
        if self._levels is not None:
            return Cleaned(
                spectrum, UNIT_GAIN, np.outer(self._levels, coarsened(self._density, len(self._shape)))
            )
        noise = read_spectrum(self._density, signed_bins(len(spectrum)) / len(spectrum))
        return Cleaned(spectrum, UNIT_GAIN, noise[None])

    def window_band(self, wanted: Band, span: float) -> Band | None:
        # In noise that is nearly white, symbols do not bear on each other.
        under = coarsened(self._density, len(self._shape))[self._shape > 0.3]
        return Band() if under.max() > 10 * under.min() else None

    def likelihood(self, windows: Windows, waveforms: Samples) -> tuple[Reals, Reals]:
        size = windows.samples.shape[1]
        loudest = 1 if self._levels is None else np.quantile(self._levels, 0.95)
        density = loudest * np.maximum(self._density, 1e-7 * self._density.max()) + windows.blur.mean()
        whiten = np.linalg.inv(np.linalg.cholesky(toeplitz_of(density, size))).T.astype(np.complex64)
        return white_likelihood(windows.samples @ whiten, waveforms @ whiten, np.ones(len(waveforms)))
