"""Cutting a band out of a block's spectrum, and the time-frequency cells of that band.

All transforms are unitary, so white noise of power p has power p in every bin, sample and cell of any band.
"""

import functools
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from rxlearn.dsp.arrays import Integers, Reals, Samples
from rxlearn.dsp.tuning import phasor

Number = TypeVar("Number", bound=np.inexact[Any])


def spectrum_of(samples: Samples) -> Samples:
    """The unitary transform along the last axis, in FFT order."""
    return np.asarray(fft.fft(samples, norm="ortho"))


def samples_of(spectrum: Samples) -> Samples:
    """The inverse of `spectrum_of`."""
    return np.asarray(fft.ifft(spectrum, norm="ortho"))


def wrapped(cycles: Reals | float) -> Reals:
    """`cycles` less the nearest whole number."""
    return np.asarray(cycles - np.rint(cycles))


@functools.lru_cache(maxsize=64)
def signed_bins(size: int) -> Integers:
    """0, 1, ..., -2, -1: the number of each bin of an FFT."""
    return np.asarray(fft.ifftshift(np.arange(size) - size // 2))


def delaying(samples: float | Reals, size: int) -> Samples:
    """The factor on an FFT of `size` that makes its signal so many `samples` later, wrapping round."""
    return phasor(-2 * np.pi * samples * signed_bins(size) / size)


@dataclass(frozen=True)
class Band:
    """The share 1 / `decimation` of the spectrum around `center`, in cycles a full-rate sample."""

    center: float = 0.0
    decimation: int = 1

    def bins(self, size: int) -> Integers:
        """Its places in a full-rate spectrum of `size` bins, in the band's own FFT order."""
        return (signed_bins(size // self.decimation) + round(self.center * size)) % size

    def frequencies(self, size: int) -> Reals:
        """The full-rate frequency of each bin, were a full-rate frame of `size` centred on the band."""
        return self.center + signed_bins(size // self.decimation) / size

    def cut(self, spectrum: Samples) -> Samples:
        """The band's samples, from a full-rate spectrum. Its centre falls on the nearest bin."""
        return samples_of(spectrum[self.bins(len(spectrum))])

    def moved(self, shift: float) -> "Band":
        return Band(self.center + shift, self.decimation)


@functools.lru_cache(maxsize=32)
def _sine_window(size: int) -> Reals:
    return np.asarray(2**0.5 * np.sin(np.pi * (np.arange(size) + 0.5) / size), np.float32)


def to_cells(samples: Samples, size: int) -> Samples:
    """Spectra (frames, size) of half-overlapping frames; frame t is centred on sample t size / 2.

    The block is taken as circular, and its length must be a multiple of size / 2.
    """
    halves = samples.reshape(-1, size // 2)
    return spectrum_of(np.hstack([np.roll(halves, 1, axis=0), halves]) * _sine_window(size))


def from_cells(cells: Samples) -> Samples:
    """The inverse of `to_cells`."""
    size = cells.shape[1]
    frames = samples_of(cells) * (_sine_window(size) / 2)
    return np.asarray(frames[:, size // 2 :] + np.roll(frames[:, : size // 2], -1, axis=0)).ravel()


def read_spectrum(spectrum: Reals, frequencies: Reals) -> Reals:
    """A `spectrum` (..., bins) in FFT order, interpolated at `frequencies` in cycles a sample."""
    size = spectrum.shape[-1]
    places = frequencies * size
    below = np.floor(places).astype(int)
    share = (places - below).astype(np.float32)
    return np.asarray(spectrum[..., below % size] * (1 - share) + spectrum[..., (below + 1) % size] * share)


def averaged(values: NDArray[Number], reach: int, axis: int = 0) -> NDArray[Number]:
    """The circular moving mean of `values` over `reach` places to each side."""
    if reach < 1:
        return values
    moved = np.moveaxis(values, axis, 0)
    width = 2 * reach + 1
    padded = moved.take(np.arange(-reach - 1, len(moved) + reach), axis=0, mode="wrap")
    sums = np.cumsum(padded, axis=0, dtype=np.result_type(values.dtype, np.float64))
    return np.moveaxis(np.asarray((sums[width:] - sums[:-width]) / width, values.dtype), 0, axis)


def coarsened(density: Reals, size: int) -> Reals:
    """A fine `density` as the `size` bins of a cell see it."""
    return read_spectrum(averaged(density, len(density) // size), signed_bins(size) / size)


def toeplitz_of(density: Reals, size: int) -> Samples:
    """The covariance (..., size, size) of `size` neighbouring samples of a process with this density."""
    fine = max(density.shape[-1], 8 * size)
    lags = fft.ifft(read_spectrum(density.astype(float), np.arange(fine) / fine))
    return np.asarray(lags[..., np.arange(size)[:, None] - np.arange(size)])
