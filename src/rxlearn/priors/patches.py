"""A prior for any interferer: each short patch of it is one of many zero-mean complex Gaussians.

Zero mean makes a component blind to phase, and patches are scaled by the power around them, which makes it
blind to level. A digital signal gets about one component for each data pattern and timing.
"""

import functools
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rxlearn.dsp.arrays import Integers, Reals, Samples
from rxlearn.dsp.bands import Band, averaged, samples_of, signed_bins, spectrum_of, toeplitz_of
from rxlearn.dsp.spectra import power
from rxlearn.dsp.tuning import tone
from rxlearn.frontend.link import Cleaned

# Of the leftover's peak. A patch is too short to invert the edges of its spectrum, and trying distorts it.
_FLATTEN = 0.03
OVERLAP = 3
POWER_REACH = 4  # patches
_RUNG_DB = 6
_RUNGS = (-8, 2)
_PATCHES_A_SLIP = 16
_CHUNK = 256  # patches; their outer products then stay in the cache
_SHIFT_STEP = 0.04  # cycles a patch


@dataclass(frozen=True, eq=False)
class Patches:
    """`covariances` (components, size, size) of the band's samples at unit power, and their `shares`."""

    kind: ClassVar[str] = "patches"
    band: Band
    covariances: Samples
    shares: Reals

    @property
    def shortest(self) -> int:
        return 8 * len(self.covariances[0])

    def track(self, shape: Reals, valid: int) -> "PatchTracker":
        return PatchTracker(self, shape, valid)


def outer_products(patches: Samples) -> Reals:
    """x x^H for each patch x, as size^2 reals: `outer_products(x) @ flattened(P)` is x^H P x."""
    real, imag = patches.real, patches.imag
    products: Reals = np.stack([real + imag, imag - real], -1) @ np.stack([real, imag], 1)
    return products.reshape(len(patches), -1)


def flattened(matrices: Samples) -> Reals:
    """Hermitian matrices as size^2 reals each. The symmetric part is real and the rest imaginary."""
    return (matrices.real + matrices.imag).reshape(len(matrices), -1).astype(np.float32)


@dataclass(frozen=True)
class _Rung:
    """Each component under one level of leftover: its cost, its filter and that filter's spectra."""

    quadratic: Reals
    constant: Reals
    filters: Samples
    spectra: Reals

    def costs(self, patches: Samples) -> Reals:
        costs = outer_products(patches) @ self.quadratic
        costs += self.constant
        return costs


@functools.lru_cache(maxsize=32)
def _rung(prior: Patches, shape: bytes, rung: int) -> _Rung:
    size = prior.covariances.shape[-1]
    density = np.frombuffer(shape, np.float32) * 10 ** (rung * _RUNG_DB / 10)
    totals = prior.covariances + toeplitz_of(density, size)
    inverses = np.linalg.inv(totals + _FLATTEN * density.max() * np.eye(size)).astype(np.complex64)
    constant = 2 * np.log(np.linalg.cholesky(totals).diagonal(0, 1, 2).real).sum(axis=1) - np.log(
        prior.shares
    )
    window = np.sin(np.pi * (np.arange(size, dtype=np.float32) + 0.5) / size) ** 2 * (2 / OVERLAP)
    tones = np.exp(2j * np.pi * np.outer(np.arange(size), signed_bins(2 * size)) / (2 * size)).astype(
        np.complex64
    )
    responses = (inverses.reshape(-1, size) @ (window[:, None] * tones)).reshape(-1, size, 2 * size)
    gain = np.maximum(
        (responses.conj() * tones).real.sum(axis=1) / window.sum(), 0.01 / size / abs(totals[:, :1, 0])
    )
    passed = (responses.conj() * (prior.covariances @ responses)).real.sum(axis=1) / (window @ window)
    spectra = np.stack([gain, np.maximum(passed, 1e-4 * gain)], axis=1).astype(np.float32)
    return _Rung(
        flattened(np.linalg.inv(totals)).T.copy(),
        constant.astype(np.float32),
        window[:, None] * inverses,
        spectra,
    )


class PatchTracker:
    def __init__(self, prior: Patches, shape: Reals, valid: int) -> None:
        self._prior, self._shape, self._frame = prior, shape.astype(np.float32), len(shape)
        self._size = size = prior.covariances.shape[-1]
        self._hop = size // OVERLAP
        # Evenly spaced patches would leave a line at a round rate, where a wanted signal's clock may well be.
        steps = np.arange(valid // self._hop)
        starts = steps * self._hop + steps // _PATCHES_A_SLIP
        self._starts = starts[starts <= valid - size]
        self._shift: float | None = None
        self._best = np.zeros((2, len(self._starts)), int)
        self._doubt = np.zeros(len(self._starts), np.float32)
        self._chosen_under = np.full(len(self._starts), np.inf)

    def clean(self, spectrum: Samples, level: Reals) -> Cleaned:
        samples, size, hop = samples_of(spectrum), self._size, self._hop
        middles, frames = self._starts + size // 2, np.arange(len(level)) * (self._frame // 2)
        level = np.interp(middles, frames, level)
        total = local_power(samples[: self._starts[-1] + size], hop)[middles // hop]
        own = np.maximum(total - averaged(level, POWER_REACH * OVERLAP) * self._shape.mean(), 0.1 * total)
        own = (own + 1e-6 * total.mean() + 1e-12).astype(np.float32)
        rungs = np.clip(np.rint(10 * np.log10(level / own) / _RUNG_DB), *_RUNGS).astype(int)
        scale = 1 / np.sqrt(own)[:, None]
        if self._shift is None:
            self._shift, self._first_level = 0.0, level.mean()
            self._shift = self._find_shift(self._patches(samples) * scale, rungs)
        turning = tone(self._shift, len(samples))
        patches = self._patches(samples * turning.conj()) * scale
        # A choice made with next to nothing in the way need not be made again.
        stale = self._chosen_under > 0.05 * self._first_level
        self._chosen_under[stale] = level[stale]
        scores, spectra = np.empty_like(patches), np.empty((len(patches), 2, 2 * size), np.float32)
        for rung in np.unique(rungs):
            table, members = self._table(rung), np.flatnonzero(rungs == rung)
            for chunk in np.array_split(members, 1 + len(members) // _CHUNK):
                self._choose(table, patches, chunk[stale[chunk]])
                scores[chunk], spectra[chunk] = self._filter(table, patches[chunk], chunk)
        score = np.zeros_like(samples)
        np.add.at(score, (self._starts[:, None] + np.arange(size)).ravel(), (scores * scale).ravel())
        gain, passed = self._on_frames(spectra.reshape(len(own), -1) / own[:, None], middles, frames)
        return Cleaned(spectrum_of(score * turning), gain, passed / gain / gain)

    def _patches(self, samples: Samples) -> Samples:
        return np.asarray(sliding_window_view(samples, self._size)[self._starts])

    def _table(self, rung: int) -> _Rung:
        return _rung(self._prior, self._shape.tobytes(), int(rung))

    def _choose(self, table: _Rung, patches: Samples, places: Integers) -> None:
        """Keep the two likeliest components of each patch, and the second one's probability."""
        if len(places):
            costs, rows = table.costs(patches[places]), np.arange(len(places))
            self._best[0, places] = first = costs.argmin(axis=1)
            least = costs[rows, first]
            costs[rows, first] = np.inf
            self._best[1, places] = second = costs.argmin(axis=1)
            self._doubt[places] = 1 / (1 + np.exp(np.minimum(costs[rows, second] - least, 30)))

    def _filter(self, table: _Rung, patches: Samples, places: Integers) -> tuple[Samples, Reals]:
        (first, second), doubt = self._best[:, places], self._doubt[places, None]
        scores = (table.filters[first] @ patches[..., None])[..., 0]
        close = np.flatnonzero(doubt > 0.1)
        others = (table.filters[second[close]] @ patches[close, :, None])[..., 0]
        scores[close] += doubt[close] * (others - scores[close])
        return scores, table.spectra[first]

    def _on_frames(self, spectra: Reals, middles: Integers, frames: Integers) -> list[Reals]:
        """Each frame's mean of the patches' two spectra; nearly zero where there are no patches."""
        reach = self._frame // 4 // self._hop
        between = np.interp(frames, middles, np.arange(len(middles)))
        beyond = (frames - np.clip(frames, middles[0], middles[-1])) / self._hop
        nearest = np.rint(between + beyond).astype(int)[:, None] + np.arange(-reach, reach + 1)
        inside = np.clip(nearest, 0, len(middles) - 1)
        weights = np.where(nearest == inside, 1, 1e-3).astype(np.float32) / inside.shape[1]
        return np.split((weights[:, None] @ spectra[inside])[:, 0], 2, axis=1)

    def _find_shift(self, patches: Samples, rungs: Integers) -> float:
        """How far the interferer has moved since it was recorded, by the likelihood of a few patches."""
        # Those in which it is strongest, since it may pause.
        rung = int(np.quantile(rungs, 0.2, method="lower"))
        strong = patches[rungs <= rung]
        table, few = self._table(rung), strong[:: 1 + len(strong) // 48]

        @functools.cache
        def cost(steps: int) -> float:
            turned = few * tone(-steps * _SHIFT_STEP / self._size, self._size)
            return float(table.costs(turned).min(axis=1).sum())

        best = min((0, -4, 4, -8, 8), key=cost)
        for stride in (2, 1):
            best = min((best, best - stride, best + stride), key=cost)
        if cost(0) - cost(best) < 10:
            return 0.0
        before, at, after = cost(best - 1), cost(best), cost(best + 1)
        between = (before - after) / (2 * max(before - 2 * at + after, abs(before - after)))
        return float((best + between) * _SHIFT_STEP / self._size)


def local_power(samples: Samples, hop: int) -> Reals:
    """The mean power around each `hop` samples."""
    steps = power(samples[: len(samples) // hop * hop]).reshape(-1, hop).mean(axis=1)
    return averaged(steps, POWER_REACH * OVERLAP)
