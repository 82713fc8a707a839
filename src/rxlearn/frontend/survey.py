"""One pass over a stretch of a capture, giving a spectrogram of bounded size."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from rxlearn.captures import Capture
from rxlearn.dsp import spectra
from rxlearn.dsp.arrays import Reals, Samples

_MOST_ROWS = 1024
_MOST_BINS = 2048
_PROBES = 32
_BLOCK = 1 << 16  # samples transformed at a time, so that the work stays in cache


@dataclass(frozen=True)
class Stretch:
    """`count` samples of a capture from `start`, with the receiver's DC offset taken out."""

    capture: Capture
    start: int
    count: int
    dc: complex

    @staticmethod
    def of(capture: Capture, start: int = 0, count: int | None = None) -> "Stretch":
        count = len(capture) - start if count is None else count
        size = min(max(count // _PROBES, 32), 4096, count)
        starts = range(start, start + count - size + 1, max(size, count // _PROBES))
        probes = np.stack([capture.read(at, size) for at in starts])
        # Signals near zero frequency would pull a plain mean, so the quieter probes count for more.
        spread = probes.var(axis=1).astype(float)
        weights = (
            np.divide(1, spread**2, out=np.zeros_like(spread), where=spread > 0) if spread.any() else None
        )
        return Stretch(capture, start, count, complex(np.average(probes.mean(axis=1), weights=weights)))

    def read(self, start: int, stop: int) -> Samples:
        """Samples `start` to `stop` of the stretch, with zeros beyond its ends."""
        first, last = max(start, 0), min(stop, self.count)
        samples = self.capture.read(self.start + first, max(last - first, 0))
        samples -= np.complex64(self.dc)
        return (
            samples
            if len(samples) == stop - start
            else np.pad(samples, (first - start, stop - max(last, first)))
        )


@dataclass(frozen=True)
class Survey:
    """`power` (rows, bins) is spectral density, each cell the mean of `looks` spectra.

    Row r covers `row_samples` samples from r * row_samples. Bin k is centred on
    (first_bin + k) / size cycles a sample; real-valued input keeps only the positive half.
    """

    stretch: Stretch
    power: Reals
    size: int
    first_bin: int
    looks: int

    @property
    def row_samples(self) -> int:
        return self.looks * self.size // 2

    def frequency(self, edge: float) -> float:
        """Cycles a sample at a bin edge: bin k lies between edges k and k + 1."""
        return (self.first_bin + edge - 0.5) / self.size

    @property
    def frequencies(self) -> Reals:
        """The centre of each bin."""
        return (self.first_bin + np.arange(self.power.shape[1])) / self.size

    def independent(self, rows: float, bins: float) -> float:
        """How many independent values a block of cells holds, given the window's overlaps."""
        return max(1.0, 0.95 * rows * self.looks) * max(1.0, (bins + 0.7) / 1.94)


def _frames(stretch: Stretch, first: int, count: int, size: int) -> Samples:
    """Spectra of `count` half-overlapping frames. Frame k is centred on samples k to k + 1 half frames."""
    starts = (first + np.arange(count)) * (size // 2) - size // 4
    frames = spectra.frame_spectra(stretch.read(int(starts[0]), int(starts[-1]) + size), size, size // 2)
    inside = np.flatnonzero((starts >= 0) & (starts + size <= stretch.count))
    if 0 < len(inside) < count:
        # A frame that hangs over an end would show a step's wide spectrum, so its neighbours stand in.
        frames[: inside[0]] = np.median(np.abs(frames[inside[:3]]), axis=0)
        frames[inside[-1] + 1 :] = np.median(np.abs(frames[inside[-3:]]), axis=0)
    return frames


def survey(stretch: Stretch) -> Survey:
    """The spectrogram of `stretch`, as fine as suits its length."""
    is_real = stretch.capture.is_real
    size = int(np.clip(spectra.power_of_two((4 if is_real else 2.1) * stretch.count**0.5), 32, _MOST_BINS))
    hop = size // 2
    looks = -(-stretch.count // (hop * _MOST_ROWS))
    power = np.empty((max(round(stretch.count / (looks * hop)), 1), size), np.float32)
    rows_a_block = max(_BLOCK // (looks * hop), 1)
    for first in range(0, len(power), rows_a_block):
        block = power[first : first + rows_a_block]
        frames = _frames(stretch, first * looks, len(block) * looks, size)
        block[:] = spectra.summed_power(frames.reshape(len(block), looks, size))
    first_bin = 1 if is_real else -hop
    power = fft.fftshift(power, axes=1)[:, first_bin + hop :] / np.float32(looks)
    return Survey(stretch, power, size, first_bin, looks)
