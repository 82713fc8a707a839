"""The channel of each segment of OFDM symbols, as a few echoes around a mean delay."""

import numpy as np

from rxlearn.dsp.arrays import Integers, Reals, Samples
from rxlearn.dsp.bands import averaged
from rxlearn.dsp.spectra import power
from rxlearn.dsp.tuning import phasor


class Channels:
    """A blind first guess, right up to a gain for each symbol. `fit` improves it.

    Args:
        used: (symbols, carriers) at unit power, on the rising signed bins `numbers` of an FFT of `size`.
        clarity: The same shape: near 1 where no other signal is in the way.
        segments: The number of the first symbol of each.
        reach: The samples to each side within which echoes are looked for.
    """

    def __init__(
        self, used: Samples, clarity: Reals, numbers: Integers, size: int, segments: Integers, reach: int
    ) -> None:
        self._segments, self._lengths = segments, np.diff(segments, append=len(used))
        self._frequencies, self._delays = numbers / size, np.arange(-reach, reach + 1)
        # The fourth power strips any of the alphabets, and comparing neighbours strips the symbol's gain.
        fourth = clarity * np.minimum(power(used), 1) * phasor(4 * np.angle(used))
        places = numbers - numbers[0]
        spread = np.zeros((len(used), places[-1] + 1), np.complex64)
        spread[:, places] = fourth
        steps = self._summed(spread[:, 1:] * spread[:, :-1].conj())
        mean = steps.mean(axis=1, keepdims=True)
        # Across a gap, the step is that of its surroundings.
        local = averaged(steps, 2, axis=1) + 0.3 * averaged(steps, 6, axis=1) + 0.05 * mean
        slopes = np.angle(local * mean.conj()) + np.angle(mean)
        phase = np.cumsum(np.pad(slopes, ((0, 0), (1, 0))), axis=1)[:, places]
        # The steps' errors add up, so each carrier is then compared with all the others.
        flat = fourth * self._spread(phasor(-phase))
        phase += np.angle(self._summed(flat * flat.sum(axis=1, keepdims=True).conj()))
        self._slopes = np.angle(mean) / 4 * size
        weights = self._summed(clarity).real
        sizes = np.sqrt(self._summed(clarity * power(used)).real * weights)
        self._solve(10 * sizes * phasor(phase / 4), 10 * weights)

    def fit(self, matches: Samples, energy: Reals) -> None:
        """Least squares, from heard times sent, and the power of what was sent; both over the noise."""
        self._solve(self._summed(matches), self._summed(energy).real)

    def at(self, frequencies: Reals) -> Samples:
        """(symbols, frequencies): the response that each symbol met, at cycles a sample."""
        return self._spread(self._taps @ self._echoes(frequencies) * phasor(self._slopes * frequencies))

    def delays(self) -> Reals:
        """(symbols,): the mean delay that each met, in samples."""
        return np.asarray((self._slopes[:, 0] / (-2 * np.pi)).repeat(self._lengths))

    def _solve(self, matches: Samples, energy: Reals) -> None:
        basis = self._echoes(self._frequencies)
        normal = (basis.conj() * energy[:, None]) @ basis.T
        # Far echoes are presumed weak, which is what bridges the carriers under the wanted signal.
        normal += np.diag(np.exp(np.abs(self._delays) * (8 / self._delays[-1])))
        centred = matches * phasor(-self._slopes * self._frequencies)
        taps = np.linalg.solve(normal, (centred @ basis.conj().T)[..., None])[..., 0]
        # A segment in which nothing was decided has a flat channel.
        taps[energy.sum(axis=1) < 1, len(self._delays) // 2] = 1
        self._taps = taps.astype(np.complex64)

    def _echoes(self, frequencies: Reals) -> Samples:
        return phasor(-2 * np.pi * np.outer(self._delays, frequencies))

    def _summed(self, values: Samples | Reals) -> Samples:
        return np.asarray(np.add.reduceat(values, self._segments))

    def _spread(self, values: Samples) -> Samples:
        return values.repeat(self._lengths, axis=0)
