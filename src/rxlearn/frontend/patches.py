"""Peeling a spectrogram into patches, strongest first: grow one from a seed, take it out, repeat."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from rxlearn.dsp.arrays import Integers, Mask, Reals
from rxlearn.dsp.runs import dilated, joined, painted, runs, smooth
from rxlearn.frontend.floor import Floor
from rxlearn.frontend.seeds import find_seeds
from rxlearn.frontend.survey import Survey

MOST_PATCHES = 600
TRAIN_GAP = 10  # bursts are one signal while their gaps stay under this many times their length
PULSE_GAP = 60  # in units of 1 / bandwidth: pulses closer than this are one burst
_CORE_DEPTH = 10**-1.5
_MOST_ROUNDS, _MOST_GROWTH_STEPS = 12, 500


@dataclass(frozen=True)
class Patch:
    """Rows of a survey in which bins `low` to `high` hold a signal.

    `excess` is its own density above the floor, skirts included, for every bin of the survey.
    `swell` is the share by which the floor is raised meanwhile, as under automatic gain control.
    """

    rows: Mask
    low: int
    high: int
    excess: Reals
    swell: float = 0.0

    @property
    def band(self) -> tuple[int, int]:
        return self.low, self.high

    @property
    def width(self) -> int:
        return self.high - self.low


def trains(bursts: Integers, pulse_gap: float) -> Integers:
    """The extent of each train among `bursts` (n, 2)."""
    packets = joined(bursts, bursts[1:, 0] - bursts[:-1, 1] <= pulse_gap)
    lengths = packets[:, 1] - packets[:, 0]
    gaps = packets[1:, 0] - packets[:-1, 1]
    return joined(packets, gaps < TRAIN_GAP * np.maximum(lengths[1:], lengths[:-1]))


class _Peeler:
    """Holds the power over the floor that no patch has yet explained."""

    def __init__(self, view: Survey, floor: Floor) -> None:
        self.view, self.floor = view, floor.density
        self.ratio, self.passband = view.power / floor.density, floor.passband

    def _excess(self, rows: Mask) -> Reals:
        chosen = np.flatnonzero(rows)
        span = slice(chosen[0], chosen[-1] + 1)
        mean = rows[span].astype(np.float32) @ self.ratio[span] / len(chosen)
        return np.asarray((mean - 1) * self.floor)

    def _smoothed(self, excess: Reals, rows: int, bins: float) -> tuple[Reals, Reals]:
        """`excess` averaged over `bins`, and the level below which it could be noise."""
        return smooth(excess, bins), self.floor * max(0.3, 3 / self.view.independent(rows, bins) ** 0.5)

    def _run(self, excess: Reals, rows: int, low: int, high: int, blur: float) -> tuple[int, int]:
        """The bins around the peak of `low` to `high` that are within 15 dB of it and clear of noise."""
        level, noise = self._smoothed(excess, rows, blur)
        peak = low + int(np.argmax(level[low:high]))
        threshold = np.minimum(np.maximum(noise, level[peak] * _CORE_DEPTH), level[peak] * 0.4)
        found = runs(level >= threshold, bridge=max(1, (high - low) / 12))
        around = found[(found[:, 0] <= peak) & (peak < found[:, 1])]
        return (int(around[0, 0]), int(around[0, 1])) if len(around) else (low, high)

    def _band(self, excess: Reals, rows: int, low: int, high: int) -> tuple[int, int]:
        """The band of the signal at `low` to `high`."""
        steady = min(30 / self.view.independent(rows, 1), (high - low) / 2)
        low, high = self._run(excess, rows, low, high, max(steady, (high - low) / 10))
        if excess[low:high].mean() > 12 * self.floor[low:high].mean():
            return low, high
        # Near the floor only a signal's peaks show bin by bin; a coarser view shows the rest of it.
        first, last = self._run(excess, rows, low, high, min(max(2 * (high - low), 15), len(excess) / 10))
        added = np.r_[first:low, high:last]
        if first > low or last < high or not len(added):
            return low, high
        typical = float(np.median(excess[added] / self.floor[added]))
        if max(0.35, 5 / self.view.independent(rows, len(added)) ** 0.5) < typical < 4:
            return first, last
        return low, high

    def _profile(self, low: int, high: int) -> Reals:
        """Power over the floor in these bins, less one, for each row."""
        floor = self.floor[low:high]
        return np.asarray(self.ratio[:, low:high] @ (floor / floor.sum()) - 1)

    def _beside(self, low: int, high: int) -> Reals | float:
        """What both neighbouring bands hold too: clicks, splatter and changes of gain."""
        gap, width = 1 + (high - low) // 8, min(max((high - low) // 4, 8), 32)
        if low - gap < 2 or high + gap > len(self.floor) - 2:
            return 0.0
        sides = (
            self._profile(max(low - gap - width, 0), low - gap),
            self._profile(high + gap, high + gap + width),
        )
        # A stopband shows leakage as a huge ratio, so the sides count by power as well.
        scale = min(max(self.floor[low - gap - 1], self.floor[high + gap]) / self.floor[low:high].mean(), 1)
        both = np.minimum(*sides) * scale
        return np.where(both > 2.5 / self.view.independent(1, width) ** 0.5, both, 0)

    def _alike(self, bursts: Integers, pulse_gap: float, row: int, low: int, high: int) -> Integers:
        """`bursts` without the packets whose spectrum is plainly not that of the packet at `row`."""
        links = bursts[1:, 0] - bursts[:-1, 1] <= pulse_gap
        packets = joined(bursts, links)
        if len(packets) < 2:
            return bursts
        bins = slice(max(low - (high - low) // 2, 0), high + (high - low) // 2)
        group = max((high - low) // 6, 3)
        coarse = np.add.reduceat(self.ratio[:, bins] - 1, np.arange(0, len(self.floor[bins]), group), axis=1)
        total = np.cumsum(np.pad(coarse * self.floor[bins][::group], ((1, 0), (0, 0))), axis=0, dtype=float)
        shapes = np.maximum(total[packets[:, 1]] - total[packets[:, 0]], 0)
        energy = shapes.sum(axis=1) + 1e-300
        roots = np.sqrt(shapes / energy[:, None])
        similar = (
            roots @ roots[np.argmin(np.abs(packets - 0.5 - row).sum(axis=1) - np.diff(packets)[:, 0])] > 0.75
        )
        scatter = (
            self.floor[low:high].mean() * (4 * (high - low) * np.diff(packets)[:, 0] / self.view.looks) ** 0.5
        )
        return np.asarray(bursts[(similar | (energy < 20 * scatter))[np.r_[0, np.cumsum(~links)]]])

    def _rows(self, rows: Mask, seed_row: int, low: int, high: int) -> Mask:
        """The train of bursts in these bins that `rows` belong to."""
        profile = self._profile(low, high)
        own = profile - self._beside(low, high)
        profile = own if own[rows].mean() > profile[rows].mean() / 2 else profile
        if high - low >= 48:
            # A signal that is even across its band should not be credited with narrower ones inside it.
            edges = np.linspace(low, high, 8).astype(int).tolist()
            even = np.sort([self._profile(*part) for part in itertools.pairwise(edges)], axis=0)[2]
            profile = (
                np.minimum(profile, 1.5 * even + 0.3)
                if even[rows].mean() > profile[rows].mean() / 2
                else profile
            )
        known = profile[rows]
        level = max(float(np.mean(known[known >= known.mean() / 2])) if known.mean() > 0 else 0, 0.3)
        looks = self.view.independent(1, high - low)
        length = max(min((40 / level**2 + 50 / level) / looks, max(1.5 * rows.sum(), 4)), 1)
        noise = 4.5 / (looks * length) ** 0.5
        bursts = runs(smooth(profile, length) > max(level / 10, min(level / 2, max(noise, 0.3))))
        total, known_before = np.r_[0, np.cumsum(profile)], np.r_[0, np.cumsum(rows)]
        start, stop = bursts.T
        spread = ((stop - start) / looks) ** 0.5
        sure = total[stop] - total[start] > 6 * spread + 10 / looks + 0.2 * (stop - start)
        bursts = bursts[sure | (known_before[stop] > known_before[start])]
        pulse_gap = min(PULSE_GAP * self.view.size / (high - low) / self.view.row_samples, len(rows) / 16)
        bursts = self._alike(bursts, pulse_gap, seed_row, low, high)
        extents = trains(bursts, pulse_gap)
        extents = extents[known_before[extents[:, 1]] > known_before[extents[:, 0]]]
        return painted(bursts, len(rows)) & painted(extents, len(rows)) if len(extents) else rows

    def _skirts(self, excess: Reals, rows: int, low: int, high: int) -> Reals:
        """The part of `excess` that mirrors itself about the band and dies away: sidelobes and sidebands."""
        width, count = high - low, len(excess)
        blur = max(width / 8, min(12 / self.view.independent(rows, 1), 9))
        level, noise = self._smoothed(excess, rows, blur)
        level = np.where(level > noise, level, 0)
        wider = ndimage.maximum_filter1d(level, 3 + width // 8)
        sides = np.full((2, max(low, count - high)), np.inf)
        sides[0, :low], sides[1, : count - high] = wider[:low][::-1], wider[high:]
        mirrored = np.minimum(sides.min(axis=0), level[low:high].max() / 8)
        # Sidelobes have nulls, and speech leaves a gap beside its carrier; a longer silence ends the skirt.
        gap = width // 2 + 2 + (self.view.size // 32 if width <= 5 else 0)
        recent = ndimage.maximum_filter1d(mirrored, gap, origin=(gap - 1) // 2, mode="constant", cval=np.inf)
        envelope = 2 * np.minimum(np.minimum.accumulate(recent), mirrored)
        both_sides = np.concatenate([envelope[:low][::-1], np.zeros(width), envelope[: count - high]])
        return np.asarray(np.minimum(both_sides, level))

    def _swell(self, excess: Reals, low: int, high: int) -> float:
        """By how much the whole floor is raised under a signal that stands well clear of it."""
        relative = excess / self.floor
        raised = float(np.quantile(relative[self.passband], 0.3))
        narrow = high - low < self.passband.sum() / 2
        # What lies more than 20 dB below the signal does no harm, and may be its own splatter.
        core = float(relative[low:high].mean())
        return raised if narrow and max(0.3, core / 100) < raised < core / 4 else 0.0

    def grow(self, seed: list[int]) -> Patch:
        """Settle the band from the rows and the rows from the band, in turn."""
        rows = np.zeros(len(self.ratio), bool)
        rows[seed[0] : seed[1]] = True
        low, high = seed[2:]
        seen = set()
        for _ in range(_MOST_GROWTH_STEPS):
            excess = self._excess(rows)
            swell = self._swell(excess, low, high)
            excess = excess - swell * self.floor
            low, high = self._band(excess / (1 + swell), int(rows.sum()), low, high)
            if (state := (int(rows.sum()), low, high)) in seen:
                break
            seen.add(state)
            rows = self._rows(rows, (seed[0] + seed[1]) // 2, low, high)
        # The clicks at a burst's ends are not part of its steady skirts.
        steady = ~dilated(~rows, 1)
        steady = steady if steady.sum() > 0.7 * rows.sum() else rows
        above = (self._excess(steady) - swell * self.floor) / (1 + swell)
        own = self._skirts(above, int(steady.sum()), low, high) * (1 + swell)
        own[low:high] = np.maximum(excess[low:high], 1e-3 * self.floor[low:high])
        return Patch(rows, low, high, own, swell)

    def undimmed(self, patch: Patch) -> Patch:
        """`patch` at its true power, if it stood high on the skirts of a stronger one that were taken out."""
        core = slice(*patch.band)
        ratio, power = self.ratio[patch.rows, core], self.view.power[patch.rows, core]
        left = ratio != 1
        if patch.rows.sum() < 4 or ratio.mean() < 40:
            return patch
        excess = patch.excess.copy()
        excess[core] *= max(power[left].sum() / (ratio * self.floor[core])[left].sum(), 1)
        return replace(patch, excess=excess)

    def remove(self, patch: Patch) -> None:
        rows = np.flatnonzero(dilated(patch.rows, 1))
        reached = np.flatnonzero(patch.excess)
        bins = slice(max(reached[0] - 1, 0), reached[-1] + 2)
        cells = self.ratio[rows, bins] / (1 + 1.5 * patch.excess[bins] / self.floor[bins]).astype(np.float32)
        core = slice(max(patch.low - 1, 0) - bins.start, patch.high + 1 - bins.start)
        skirt = np.delete(np.arange(cells.shape[1]), core)
        if len(skirt) >= 16:  # key clicks raise the whole skirt for a moment
            cells /= np.maximum(
                1.2 * np.median(cells[:, skirt[:: len(skirt) // 16]], axis=1, keepdims=True), 1
            )
        cells[:, core] = 1
        self.ratio[rows, bins] = cells


def peel(view: Survey, floor: Floor) -> list[Patch]:
    """Patches that together explain everything above the floor, up to MOST_PATCHES of them."""
    peeler, patches = _Peeler(view, floor), list[Patch]()
    for _ in range(_MOST_ROUNDS):
        seeds = find_seeds(view, peeler.ratio, floor.density)
        if not len(seeds):
            break
        while len(seeds) and len(patches) < MOST_PATCHES:
            first, last, low, high = seed = seeds[0].tolist()
            patch = peeler.grow(seed)
            patches.append(peeler.undimmed(patch))
            peeler.remove(patch)
            # Seeds that the patch touches are stale; the next round looks there afresh.
            reached, before = np.flatnonzero(patch.excess), np.r_[0, np.cumsum(dilated(patch.rows, 1))]
            stale = (before[seeds[:, 1]] > before[seeds[:, 0]]) & (seeds[:, 2] <= reached[-1] + 1)
            stale &= seeds[:, 3] >= reached[0]
            if not stale[0]:
                peeler.ratio[first:last, low:high] = 1
            seeds = seeds[1:][~stale[1:]]
    return patches
