"""A prior for a carrier that is modulated in angle or in amplitude: FM, FSK, AM, or a wandering tone.

Such a signal is far from Gaussian in I and Q, but nearly so in amplitude and phase. A weaker signal on top
moves the amplitude by its part along the carrier, and the phase by its part across. FM leaves the amplitude
alone, so half of the weaker signal is in the clear, and the other half is clear above the audio.
"""

import functools
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.random import Generator
from scipy import fft

from rxlearn.dsp.arrays import Reals, Samples
from rxlearn.dsp.bands import (
    Band,
    averaged,
    from_cells,
    read_spectrum,
    samples_of,
    signed_bins,
    spectrum_of,
    to_cells,
    toeplitz_of,
)
from rxlearn.dsp.decisions import normalised
from rxlearn.dsp.spectra import power
from rxlearn.frontend.atoms import Atoms
from rxlearn.frontend.link import Cleaned
from rxlearn.priors.interface import Windows, WindowTracker, products_of

_STATES = 12
_MOST_FRAMES = 20_000
_FLATTEN = 0.005
_FLOOR_STEP_DB = 5
_MOST_TRIES = 256


@dataclass(frozen=True, eq=False)
class Polar:
    """In each frame, amplitude and phase have one of a few pairs of spectra: speech is loud, or quiet.

    Attributes:
        spectra: (states, 2, bins): densities of the relative amplitude and of the phase's second difference.
        shares: (states,): how often each pair occurs.
    """

    kind: ClassVar[str] = "polar"
    band: Band
    spectra: Reals
    shares: Reals

    @classmethod
    def fit(cls, samples: Samples, band: Band, size: int, rng: Generator) -> Self:
        """Cluster the frames of the band's `samples`, each `size` long, by EM."""
        frames = power(_polar_cells(samples[: len(samples) // size * size], size)[0])[1:-1]
        frames = rng.permutation(frames)[:_MOST_FRAMES].reshape(-1, 2 * size) + np.float32(1e-12)
        # Seeded by loudness, with the rare loud frames given more states.
        ranks = np.argsort(np.argsort(np.log(frames).mean(axis=1))) / len(frames)
        members = np.eye(_STATES, dtype=np.float32)[:, (_STATES * ranks**2).astype(int)]
        typical = np.median(frames[:500], axis=0)
        for _ in range(25):
            counts = members.sum(axis=1) + 1
            spectra = (members @ frames + typical) / counts[:, None]
            costs = (1 / spectra) @ frames.T + np.log(spectra).sum(axis=1)[:, None]
            members = normalised(np.log(counts)[:, None] - costs / 2)
        return cls(band, spectra.reshape(_STATES, 2, size), counts / counts.sum())

    @property
    def shortest(self) -> int:
        return 3 * len(self.spectra[0, 0])

    def track(self, shape: Reals, valid: int) -> "PolarTracker":
        return PolarTracker(self, shape, valid)


class PolarTracker(WindowTracker):
    exact_below_db = -17.0

    def __init__(self, prior: Polar, shape: Reals, valid: int) -> None:
        self._prior, self._valid, self._asked_hop = prior, valid, len(shape) // 2
        self._size = size = prior.spectra.shape[-1]
        frequencies = signed_bins(size) / size
        self._shape = read_spectrum(shape, frequencies)
        # The power of the second difference as a frame sees it, with a little leaking into its null.
        slope = (2 - 2 * np.cos(2 * np.pi * frequencies) * np.cos(np.pi / size)) ** 2
        self._response = np.stack([np.ones(size), slope]).astype(np.float32)

    def clean(self, spectrum: Samples, level: Reals) -> Cleaned:
        size, valid = self._size, self._valid
        samples = np.pad(samples_of(spectrum)[:valid], (0, size + -valid % size), "edge")
        times, asked = np.arange(0, len(samples), size // 2), np.arange(len(level)) * self._asked_hop
        level = np.interp(times, asked, level).astype(np.float32)[:, None]
        cells, carrier = _polar_cells(samples, size)
        strength = power(samples).reshape(-1, size // 2).mean(axis=1, keepdims=True) + np.float32(1e-12)
        strength = (strength + np.roll(strength, 1)) / 2
        # Seen from the carrier, the leftover is spread by the carrier's own spectrum; and so on the way back.
        spread = fft.ifft(power(to_cells(carrier, size)))
        leftover = np.maximum(fft.fft((fft.ifft(self._shape) * spread.conj()).real).real, 0)
        relative = level / strength
        # What the linear picture leaves out goes as the square of the leftover.
        rough = _FLATTEN * relative + relative * relative * self._shape.mean() / 4
        precision, passed = self._weigh(cells, leftover * relative / 2 + rough)
        gain, passed = (
            np.maximum(fft.fft(fft.ifft((part * self._response).sum(axis=1)) * spread).real, 1e-3)
            / (4 * strength)
            for part in (precision, passed)
        )
        noise = np.maximum(1 / gain - level * self._shape, passed / gain / gain)
        # Frames over the block's ends hold a jump that says nothing.
        lost = (times < size // 2) | (times > valid - size // 2)
        cells[lost], noise[lost] = 0, strength[lost] * size
        along, across = (from_cells(part).real for part in np.moveaxis(cells * precision, 1, 0))
        across = np.diff(across, 2, append=across[:2])
        sizes = np.sqrt(np.interp(np.arange(valid), times, strength[:, 0])).astype(np.float32)
        score = ((along + 1j * across) * carrier)[:valid] / (2 * sizes)
        rows = np.minimum(np.rint(asked / (size // 2)).astype(int), len(times) - 1)
        return Cleaned(spectrum_of(np.pad(score, (0, len(spectrum) - valid))), gain[rows], noise[rows])

    def _weigh(self, cells: Samples, leftover: Reals) -> tuple[Reals, Reals]:
        """Pick each frame's state. Returns the cells' precision, and the interference let through."""
        half, mirror = self._size // 2 + 1, np.abs(signed_bins(self._size))
        spectra = self._prior.spectra[..., :half]
        totals = spectra[:, None] + leftover[:, None, :half] * self._response[:, :half]
        costs = (power(cells[..., :half]) / totals + np.log(totals)).sum(axis=(2, 3))
        self._states = np.argmax(np.log(self._prior.shares)[:, None] - costs, axis=0)
        precision = 1 / totals[self._states, np.arange(len(cells))]
        return precision[..., mirror], (precision * precision * spectra[self._states])[..., mirror]

    def corrections(self, windows: Windows, atoms: Atoms) -> Samples:
        """Where wrong symbols are as large as the carrier, the linear picture cannot find its way back.

        They show as a bump in the amplitude, so every choice of the few symbols under it is tried.
        """
        points, samples, moves = atoms.points[0, 0], windows.samples.copy(), np.zeros_like(atoms.taken)
        span = max(int(np.log(_MOST_TRIES + 1) / np.log(len(points))), 2)
        choices = points[np.indices((len(points),) * span).reshape(span, -1).T]
        target = np.median(np.abs(samples), axis=1, keepdims=True)
        energy = power(atoms.waveforms).sum(axis=2).max(axis=1, keepdims=True)
        reach = int((span / 2 + 1.5) * np.median(np.diff(atoms.times[0])))
        active = np.flatnonzero(energy * span > 0.05 * reach * target**2)
        for _ in range(3):
            bumps = averaged((np.abs(samples[active]) / target[active] - 1) ** 2, reach // 3, axis=1)
            bumpy = bumps.max(axis=1) > 0.01
            active, peaks = active[bumpy], bumps.argmax(axis=1)[bumpy, None]
            rows, near = active[:, None], np.clip(peaks + np.arange(-reach, reach), 0, samples.shape[1] - 1)
            under = np.argsort(np.abs(atoms.times[active] - peaks), axis=1)[:, :span]
            shapes, steps = (
                atoms.waveforms[rows, under],
                choices - (atoms.taken + moves)[rows, under][:, None],
            )
            tried = samples[rows, near][:, None] - steps @ np.take_along_axis(shapes, near[:, None], axis=2)
            misses = np.square(np.abs(tried) - target[rows]).sum(axis=2)
            before = np.square(np.abs(samples[rows, near]) - target[active]).sum(axis=1)
            better = misses.min(axis=1) < 0.8 * before
            best = steps[np.arange(len(active)), misses.argmin(axis=1)] * better[:, None]
            samples[active] -= (best[:, None] @ shapes)[:, 0]
            moves[rows, under] += best
            active = active[better]
        return moves

    def likelihood(self, windows: Windows, waveforms: Samples) -> tuple[Reals, Reals]:
        size = windows.samples.shape[1]
        sizes = np.abs(windows.samples) + np.float32(1e-15)
        mean = sizes.mean(axis=1, keepdims=True)
        steps = np.angle(windows.samples[:, 1:] * windows.samples[:, :-1].conj())
        phase = np.cumsum(np.pad(steps - steps.mean(axis=1, keepdims=True), ((0, 0), (1, 0))), axis=1)
        turned = waveforms * (windows.samples.conj() / (sizes * mean))[:, None]
        strength = mean[:, 0] ** 2
        floor = (np.maximum(windows.doubt, 2 * sizes.var(axis=1)) / strength) ** 2 + windows.blur / (
            2 * strength
        )
        rungs = np.rint(10 * np.log10(np.clip(floor, 1e-7, 10)) / _FLOOR_STEP_DB).astype(int)
        states = self._states[np.rint((windows.starts + size / 2) / (self._size // 2)).astype(int)]
        along, across = np.empty((2, len(turned), 2 * turned.shape[1] + 1, size), np.float32)
        along[:, :-1:2], along[:, 1::2], along[:, -1] = turned.real, -turned.imag, sizes / mean - 1
        across[:, :-1:2], across[:, 1::2], across[:, -1] = along[:, 1::2] * -1, along[:, :-1:2], phase
        rows = np.empty((*along.shape[:2], 2 * size), np.float32)
        for place, (state, rung) in enumerate(zip(states.tolist(), rungs.tolist(), strict=True)):
            first, second = _whiteners(self._prior, size, state, rung)
            np.matmul(along[place], first, out=rows[place, :, :size])
            np.matmul(across[place], second, out=rows[place, :, size:])
        return products_of(rows)


@functools.lru_cache(maxsize=256)
def _whiteners(prior: Polar, size: int, state: int, rung: int) -> Reals:
    """(2, size, size): what makes a window's amplitude and phase white, with more noise added to each."""
    whiteners = np.zeros((2, size, size), np.float32)
    for whitener, density, order in zip(whiteners, prior.spectra[state], (0, 2), strict=True):
        difference = np.diff(np.eye(size), order, axis=0)
        added = difference @ difference.T * 10 ** (rung * _FLOOR_STEP_DB / 10)
        root = np.linalg.cholesky(toeplitz_of(density, size - order).real + added)
        whitener[:, order:] = np.linalg.solve(root, difference).T
    return whiteners


def _polar_cells(samples: Samples, size: int) -> tuple[Samples, Samples]:
    """Cells (frames, 2, size) of the amplitude and the phase's second difference; and the unit carrier."""
    sizes = np.abs(samples) + np.float32(1e-15)
    carrier = samples / sizes
    steps = np.angle(carrier[1:] * carrier[:-1].conj())
    parts = sizes / averaged(sizes, size) - 1, np.pad(np.diff(steps), (2, 0))
    return np.stack([to_cells(part.astype(np.complex64), size) for part in parts], axis=1), carrier
