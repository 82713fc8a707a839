"""Where in time and frequency a stretch of a capture holds signals."""

from dataclasses import dataclass, replace

import numpy as np

from rxlearn.captures import open_capture
from rxlearn.dsp import spectra
from rxlearn.dsp.arrays import Integers, Mask, Reals, Samples
from rxlearn.dsp.runs import dilated, runs, smooth
from rxlearn.frontend.floor import Floor, Plateau, estimate_floor
from rxlearn.frontend.kinship import gather
from rxlearn.frontend.patches import Patch, peel
from rxlearn.frontend.survey import Stretch, Survey, survey

SHORTEST_STRETCH = 64


@dataclass(frozen=True)
class Region:
    """A candidate signal: `bursts` (n, 2) in samples of the stretch, `low` to `high` in cycles a sample.

    `clear` is the part of `bursts` that no stronger signal drowns.
    `spectrum` is the mean density of the whole survey at those times, and `noise` the floor under it.
    A `plateau` is part of the floor itself: most are noise, some are signals that fill their band.
    """

    view: Survey
    bursts: Integers
    clear: Integers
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
    def excess(self) -> Reals:
        """Density above the floor in each bin of the survey, and zero outside its band."""
        inside = (self.view.frequencies >= self.low) & (self.view.frequencies <= self.high)
        return np.asarray((self.spectrum - self.noise) * inside)

    @property
    def power(self) -> float:
        """Power above the floor while it is on."""
        return max(float(self.excess.sum()) / self.view.size, 1e-30)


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


def _bursts(view: Survey, rows: Mask) -> Integers:
    bursts = runs(rows) * view.row_samples
    if rows[-1]:
        bursts[-1, 1] = view.stretch.count
    return bursts


def _region(view: Survey, patch: Patch, others: list[Patch], noise: Reals, plateau: bool) -> Region:
    """The region of `patch`, to be heard when none of `others` drowns it."""
    low, high = patch.band if plateau else informative_band(patch.excess, noise, 0.997)
    low, high = max(min(low, patch.low) - 0.5, 0), min(max(high, patch.high) + 0.5, len(noise))
    bins = slice(int(low), int(high) + 1)
    bearable = patch.excess[bins].sum() * (0.15 if plateau else 1)
    clear = patch.rows.copy()
    for other in others:
        if other is not patch and other.excess[bins].sum() > bearable:
            clear &= ~dilated(other.rows, 2)
    clear = clear if clear.sum() > patch.rows.sum() / 8 else patch.rows
    first, last = np.flatnonzero(clear)[[0, -1]]
    spectrum = clear[first : last + 1].astype(np.float32) @ view.power[first : last + 1] / clear.sum()
    edges = view.frequency(low), view.frequency(high)
    return Region(view, _bursts(view, patch.rows), _bursts(view, clear), *edges, spectrum, noise, plateau)


def _plateau_patch(view: Survey, floor: Floor, plateau: Plateau) -> Patch:
    loudness = smooth(view.power[:, plateau.low : plateau.high].mean(axis=1), 3 / view.looks)
    rows = floor.live & (loudness >= np.median(loudness[floor.live]) / 4)
    return Patch(rows, plateau.low, plateau.high, floor.density)


def _is_raised_floor(patch: Patch, patches: list[Patch], floor: Floor) -> bool:
    """Whether a patch fills the passband around a narrow signal that a look at it would mostly hear."""
    return patch.width > 0.7 * int(floor.passband.sum()) and any(
        other.width < patch.width / 3
        and other.excess.sum() * (other.rows & patch.rows).sum()
        > 0.15 * patch.excess.sum() * patch.rows.sum()
        for other in patches
    )


def _off_the_seam(view: Survey) -> Survey:
    """The survey turned so that no signal lies across its ends, which are the same frequency."""
    mean = view.power.mean(axis=0)
    if len(mean) < view.size or min(mean[:2].max(), mean[-2:].max()) < 3 * np.median(mean):
        return view
    turn = int(np.argmin(smooth(mean, view.size / 32)))
    turn -= view.size * (turn > view.size // 2)
    return replace(view, power=np.roll(view.power, -turn, axis=1), first_bin=view.first_bin + turn)


def find_regions(view: Survey) -> list[Region]:
    """Candidate signals, strongest first, and then the plateaus of the floor."""
    if view.stretch.count < SHORTEST_STRETCH or not view.power.any():
        return []
    view = _off_the_seam(view)
    floor = estimate_floor(view)
    patches = gather(peel(view, floor), view, floor)
    regions = []
    for rank, patch in enumerate(patches):
        raised_floor = _is_raised_floor(patch, patches, floor)
        others = patches if raised_floor else patches[:rank]
        regions.append(_region(view, patch, others, floor.density * (1 + patch.swell), raised_floor))
    for plateau in floor.plateaus:
        noise = np.minimum(floor.density, plateau.beside)
        region = _region(view, _plateau_patch(view, floor, plateau), patches, noise, True)
        # Where other signals carry most of what would be heard, listening would only hear them again.
        bins = slice(plateau.low, plateau.high)
        if floor.density[bins].sum() > region.spectrum[bins].sum() / 4:
            regions.append(region)
    return regions


def regions_in(samples: Samples | Reals) -> list[Region]:
    """`find_regions` for samples in memory."""
    return find_regions(survey(Stretch.of(open_capture(samples))))
