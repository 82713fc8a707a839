"""Pulses at arbitrary times: making their spectrum, and the matched filter that reads them back."""

import numpy as np
from scipy import fft

from rxlearn.dsp.arrays import Integers, Reals, Samples

# Grid points a cycle of the highest frequency. A cubic spline's images are then 38 dB down at the very edge.
_OVERSAMPLING = 4


class PulseTrain:
    """Pulses centred on `times`, in samples of a circular block of `length`.

    Spectra are unitary and hold only the signed `bins`. The pulse's shape is the caller's to apply: here it
    is flat. Times need not be evenly spaced, so this is a non-uniform FFT, with a cubic spline as its kernel.
    """

    def __init__(self, times: Reals, bins: Integers, length: int) -> None:
        self._size = size = fft.next_fast_len(_OVERSAMPLING * int(np.abs(bins).max() + 1))
        self._bins = bins % size
        self._unblur = (np.sinc((bins / size).astype(np.float32)) ** -4) / np.float32(np.sqrt(length))
        places = times * (size / length)
        below = np.floor(places)
        after = (places - below).astype(np.float32)
        before = 1 - after
        outer = np.stack([before * before * before, after * after * after]) / 6
        inner = np.float32(2 / 3) - np.stack([after * after, before * before]) + 3 * outer[::-1]
        self._weights = np.stack([outer[0], inner[0], inner[1], outer[1]])
        self._taps = (below.astype(np.intp) + np.arange(-1, 3)[:, None]) % size

    def read(self, spectrum: Samples) -> Samples:
        """The signal with this `spectrum` (bins,) at each pulse's time."""
        padded = np.zeros(self._size, np.complex64)
        padded[self._bins] = spectrum * self._unblur
        grid = fft.ifft(padded, norm="forward", overwrite_x=True)
        return np.asarray((grid[self._taps] * self._weights).sum(axis=0))

    def write(self, amplitudes: Samples) -> Samples:
        """The spectrum (bins,) of impulses with these `amplitudes`: the adjoint of `read`."""
        grid = np.zeros(self._size, np.complex64)
        np.add.at(grid, self._taps.ravel(), (self._weights * amplitudes.astype(np.complex64)).ravel())
        return np.asarray(fft.fft(grid, overwrite_x=True)[self._bins] * self._unblur)
