"""Where in time and frequency a stretch of a capture holds signals."""

from dataclasses import dataclass

import numpy as np

from rxlearn.dsp import spectra
from rxlearn.dsp.arrays import Integers, Mask, Reals
from rxlearn.dsp.runs import runs, smooth
from rxlearn.frontend.floor import Floor, Plateau, estimate_floor
from rxlearn.frontend.kinship import gather
from rxlearn.frontend.patches import Patch, peel
from rxlearn.frontend.survey import Survey

SHORTEST_STRETCH = 64


@dataclass(frozen=True)
class Region:
    """A candidate signal: `bursts` (n, 2) in samples of the stretch, `low` to `high` in cycles a sample.

    `spectrum` is the mean density of the whole survey while it is on, and `noise` the floor under it.
    A `plateau` is part of the floor itself: most are noise, some are signals that fill their band.
    """

    view: Survey
    bursts: Integers
    low: float
    high: float
    spectrum: Reals
    noise: Reals
    plateau: bool = False

    @property
    def span(self) -> tuple[int, int]:
        return int(self.bursts[0, 0]), int(self.bursts[-1, 1])

    @property
    def on_samples(self) -> int:
        return int(np.diff(self.bursts).sum())

    @property
    def power(self) -> float:
        """Power above the floor while it is on."""
        inside = (self.view.frequencies >= self.low) & (self.view.frequencies <= self.high)
        return max(float((self.spectrum - self.noise)[inside].sum()) / self.view.size, 1e-30)


def informative_band(excess: Reals, noise: Reals, share: float) -> tuple[float, float]:
    """Edges in bins that hold `share` of the power, and the sidebands beside a carrier that dwarfs them."""
    low, high = spectra.occupied(excess, share)
    peak = int(np.argmax(excess))
    rest = excess.copy()
    rest[max(peak - 2, 0) : peak + 3] = 0
    if rest.sum() < excess.sum() / 2 and rest.sum() > max(6 * noise[peak], 3e-4 * excess.sum()):
        first, last = spectra.occupied(rest, 0.85)
        low, high = min(low, first), max(high, last)
    return low, high


def _region(view: Survey, rows: Mask, band: tuple[float, float], noise: Reals, plateau: bool) -> Region:
    bursts = runs(rows) * view.row_samples
    if rows[-1]:
        bursts[-1, 1] = view.stretch.count
    first, last = np.flatnonzero(rows)[[0, -1]]
    spectrum = rows[first : last + 1].astype(np.float32) @ view.power[first : last + 1] / rows.sum()
    return Region(view, bursts, view.frequency(band[0]), view.frequency(band[1]), spectrum, noise, plateau)


def _from_patch(view: Survey, floor: Floor, patch: Patch) -> Region:
    low, high = informative_band(patch.excess, floor.density, 0.997)
    band = max(min(low, patch.low) - 0.5, 0), min(max(high, patch.high) + 0.5, len(patch.excess))
    return _region(view, patch.rows, band, floor.density, False)


def _from_plateau(view: Survey, floor: Floor, plateau: Plateau) -> Region:
    loudness = smooth(view.power[:, plateau.low : plateau.high].mean(axis=1), 3 / view.looks)
    rows = floor.live & (loudness >= np.median(loudness[floor.live]) / 4)
    noise = np.minimum(floor.density, plateau.beside)
    return _region(view, rows, (plateau.low, plateau.high), noise, True)


def find_regions(view: Survey) -> list[Region]:
    """Candidate signals, strongest first, and then the plateaus of the floor."""
    if view.stretch.count < SHORTEST_STRETCH or not view.power.any():
        return []
    floor = estimate_floor(view)
    regions = [_from_patch(view, floor, patch) for patch in gather(peel(view, floor), view, floor)]
    for plateau in floor.plateaus:
        candidate = _from_plateau(view, floor, plateau)
        # Where narrower signals carry most of a plateau's energy, listening to it would only hear them.
        explained = sum(
            region.power * region.on_samples
            for region in regions
            if candidate.low <= (region.low + region.high) / 2 <= candidate.high
        )
        total = candidate.spectrum[plateau.low : plateau.high].sum() / view.size * candidate.on_samples
        if explained < 0.75 * total:
            regions.append(candidate)
    return regions
