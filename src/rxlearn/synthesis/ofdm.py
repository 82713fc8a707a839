"""OFDM and SC-FDMA transmitters: packets, broadcasts and partly loaded cells."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import fft

from rxlearn.dsp.arrays import Samples
from rxlearn.dsp.constellations import constellation
from rxlearn.dsp.tuning import resample
from rxlearn.synthesis.draws import chance, log_uniform, pick


@dataclass(frozen=True)
class Ofdm:
    """`used` carriers of a `size`-point FFT that runs at `clock` of the output rate.

    `load` is the share of resource blocks that carry data; pilots are always sent.
    `spread` precodes each symbol by a DFT, which makes it SC-FDMA.
    """

    size: int
    used: int
    prefix: int
    clock: float
    points: str = "qpsk"
    pilot_spacing: int = 0
    scattered: bool = False
    load: float = 1.0
    training: bool = False
    spread: bool = False

    @property
    def symbol_rate(self) -> float:
        return self.clock / (self.size + self.prefix)

    @staticmethod
    def draw(modulation: str, bandwidth: float, count: int, rng: Generator) -> "Ofdm":
        most = min(8192, max(16, bandwidth * count / 3.5))
        size = 64 if most > 64 and chance(rng, 0.25) else 2 ** int(np.log2(log_uniform(rng, 20, most)))
        used = 2 * int(size * rng.uniform(0.28, 0.44))
        cellular = size >= 128 and chance(rng, 0.45)
        spread = size >= 32 and chance(rng, 0.2)
        prefix = 9 / 128 if cellular else pick(rng, {1 / 4: 5, 1 / 8: 3, 1 / 16: 1, 1 / 32: size > 512})
        return Ofdm(
            size,
            used,
            max(2, int(size * prefix)),
            bandwidth * size / used,
            pick(rng, {"bpsk": 0.7 * (not spread), "qpsk": 2, "16qam": 1, "64qam": 1}),
            pilot_spacing=0 if spread else 6 if cellular else pick(rng, {0: 1, 12: 1, 14: 1}),
            scattered=cellular or chance(rng, 0.3),
            load=log_uniform(rng, 0.02, 1) if cellular and not spread and chance(rng, 0.6) else 1.0,
            training=not cellular and not spread and chance(rng, 0.6),
            spread=spread,
        )

    def _grid(self, symbols: int, rng: Generator) -> Samples:
        points = constellation(self.points)
        grid = points[rng.integers(len(points), size=(symbols, self.used))]
        if self.spread:
            grid = fft.fft(grid, norm="ortho")
            grid[3::7] = np.exp(1j * np.pi * rng.integers(1, 30) * np.arange(self.used) ** 2 / self.used)
        if self.load < 1:
            blocks = (symbols // 14 + 1, self.used // 24 + 1)
            gains = (rng.random(blocks) < self.load) * rng.uniform(0.7, 2, blocks)
            grid *= gains.repeat(14, axis=0).repeat(24, axis=1)[:symbols, : self.used]
        if self.pilot_spacing:
            for first, shift in ((0, 0), (4, self.pilot_spacing // 2)) if self.scattered else ((0, 3),):
                pilots = grid[first :: 7 if self.scattered else 1, shift :: self.pilot_spacing]
                pilots[:] = constellation("qpsk")[rng.integers(4, size=pilots.shape)]
                if not self.scattered:
                    pilots[:] = pilots[:1] * rng.choice([1, -1], (len(pilots), 1), p=[0.7, 0.3])
        if self.training:
            grid[:2] = 2 * grid[0] * (np.arange(self.used) % 4 == 0)
            grid[2:4] = rng.choice([1, -1], self.used)
        return grid

    def transmit(self, count: int, rng: Generator) -> Samples:
        grid = self._grid(int(count * self.symbol_rate) + 2, rng)
        carriers = np.arange(self.used) - self.used // 2
        bins = np.zeros((len(grid), self.size), np.complex64)
        bins[:, carriers + (carriers >= 0) * (not self.spread)] = grid
        symbols = fft.ifft(bins, norm="ortho")
        stream = np.concatenate([symbols[:, -self.prefix :], symbols], axis=1).ravel()
        return resample(stream, 1 / self.clock, quick=True)[:count]
