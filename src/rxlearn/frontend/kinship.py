"""Which patches come from one emitter: FSK tones, formants, sidelobes, images and splatter."""

from functools import cached_property
from typing import Literal

import numpy as np
from scipy import fft, ndimage

from rxlearn.dsp import spectra
from rxlearn.dsp.arrays import Mask, Reals
from rxlearn.dsp.bands import wrapped
from rxlearn.dsp.runs import dilated, likeness, overlap, runs, smooth
from rxlearn.frontend.floor import Floor
from rxlearn.frontend.patches import Patch
from rxlearn.frontend.survey import Survey

_MOST_TONE_TESTS = 80
_LOUD_ORDERS = np.array([-3, -2, -1, 0, 2, 3, 5])  # of the harmonics that saturation makes


def _steps(values: Reals) -> Reals:
    padded = np.pad(values, 1, mode="edge")
    return padded[2:] - padded[:-2]


class _Member:
    """A patch with what comparisons need of it."""

    def __init__(self, patch: Patch, view: Survey, floor: Floor, products: int = 0) -> None:
        self.patch, self.view, self.floor = patch, view, floor
        self.products = products  # how many lasting echoes it has; several mean an overloaded receiver
        on = np.flatnonzero(patch.rows)
        self.span, self.rows = (int(on[0]), int(on[-1]) + 1), len(on)
        self.length = self.span[1] - self.span[0]
        self.power = float(patch.excess.sum())
        self.density = float(patch.excess[slice(*patch.band)].mean())
        self.energy = self.power * self.rows
        self.center = view.frequency(sum(patch.band) / 2)

    @cached_property
    def near_rows(self) -> Mask:
        return dilated(self.patch.rows, 2)

    @cached_property
    def changes(self) -> Reals:
        """Steps in loudness from row to row. Strangers may overlap in time, but do not step together."""
        band = slice(*self.patch.band)
        loudness = np.log(self.view.power[:, band].sum(axis=1) + 2 * self.floor.density[band].sum())
        # Clipped, so that one shared edge proves nothing; and not counted when the whole spectrum steps.
        return np.asarray(np.clip(_steps(loudness), -1, 1) * (np.abs(_steps(self.floor.swell)) < 0.35))

    def share_during(self, other: "_Member") -> float:
        """The share of its time on the air in which `other` is on too."""
        return float((self.patch.rows & other.near_rows).sum() / self.rows)

    def joined(self, other: "_Member") -> "_Member":
        a, b = self.patch, other.patch
        rows = a.rows | b.rows if other.power > self.power / 100 else a.rows
        excess = (a.excess * self.rows + b.excess * other.rows) / rows.sum()
        band = (min(a.low, b.low), max(a.high, b.high)) if other.energy > self.energy / 50 else a.band
        return _Member(Patch(rows, *band, excess, a.swell), self.view, self.floor, self.products)


def _keyed_together(a: _Member, b: _Member) -> bool:
    """Whether `b` is on when `a` is, in more detail than chance would give."""
    inside = b.share_during(a)
    if inside < 0.8:
        return False
    total = len(a.patch.rows)
    slack = 1 + a.length / 100
    same_ends = [abs(x - y) <= slack for x, y in zip(a.span, b.span, strict=True)]
    if all(same_ends) and (a.span[0] > slack or a.span[1] < total - slack):
        return True
    if inside > 0.95 and a.near_rows[slice(*b.span)].mean() < 0.7:
        return True
    window = slice(max(b.span[0] - 3, 0), b.span[1] + 3)
    x, y = a.changes[window], b.changes[window]
    correlation = x @ y / (np.linalg.norm(x) * np.linalg.norm(y) + 1e-12)
    return bool(correlation > max(0.4, min(4 / len(x) ** 0.5, 0.8)) and x.std() > 0.15)


def _flares_from(a: _Member, b: _Member) -> bool:
    """Whether `b` is `a` widening for a moment: joined to it without a valley, or mirrored about it."""
    excess = a.view.power[b.patch.rows].mean(axis=0) - a.floor.density
    level = excess[slice(*b.patch.band)].mean()
    if level < 3 * np.quantile(excess[a.floor.passband], 0.3):
        return False  # the whole floor is raised
    low, high = (a.patch.low + a.patch.high - edge for edge in (b.patch.high, b.patch.low))
    if low >= 0 and high <= len(excess):
        mirrored = excess[low:high].mean()
        usually = (a.view.power[a.patch.rows, low:high].mean(axis=0) - a.floor.density[low:high]).mean()
        if max(level / 2.5, 3 * usually) < mirrored < level * 4:
            return True
    between = smooth(excess, max(b.patch.width / 2, 3))[
        min(a.patch.high, b.patch.high) : max(a.patch.low, b.patch.low)
    ]
    return bool((between > level / 4).all())


def _take_turns(a: _Member, b: _Member) -> bool:
    """Whether one is loud just when the other is quiet, as the tones of FSK are."""
    view = a.view
    centers = a.center, b.center
    narrow = min(a.patch.width, b.patch.width) / view.size
    ratio = min(2 * narrow, max(abs(centers[0] - centers[1]), narrow), 1)
    first, last = max(a.span[0], b.span[0]), min(a.span[1], b.span[1])
    rows = min(int(min(2000 / ratio, 1 << 17) / view.row_samples) + 1, last - first)
    busy = np.convolve(np.minimum(a.near_rows, b.near_rows)[first:last], np.ones(rows), "valid")
    best = np.flatnonzero(busy == busy.max())
    start = (first + int(best[len(best) // 2])) * view.row_samples
    samples = view.stretch.read(start, min(start + rows * view.row_samples, view.stretch.count))
    spectrum = fft.fft(samples, fft.next_fast_len(len(samples)))
    bins = np.arange(int(len(spectrum) * ratio)) - int(len(spectrum) * ratio / 2)
    if len(bins) < 16:
        return False
    x, y = (np.abs(fft.ifft(spectrum.take(bins + round(at * len(spectrum)), mode="wrap"))) for at in centers)
    # Each tone is judged by its own recent peak, since they fade apart.
    x, y = (v / np.maximum(ndimage.maximum_filter1d(v, len(v) // 4), v.max() / 4 + 1e-30) for v in (x, y))
    on = np.maximum(x, y) > 0.35
    # Without the trend, one signal that ends as another begins would pass.
    weight = smooth(on.astype(np.float32), len(x) / 3) + 1e-6
    x, y = ((v - smooth(v * on, len(v) / 3) / weight)[on] for v in (x, y))
    correlation = x @ y / (np.linalg.norm(x) * np.linalg.norm(y) + 1e-30)
    turns = len(runs(x > y))
    # Dropping the times when both are quiet makes even strangers a little anticorrelated.
    quiet = 1 - on.mean()
    return turns >= 3 and bool(correlation < -min(0.1 + 3 / turns**0.5 + 1.5 * quiet, 0.8))


def _could_be_tones(a: _Member, b: _Member) -> bool:
    widths = sorted((a.patch.width, b.patch.width))
    shared = overlap(a.span, b.span)
    return (
        b.power > a.power / 40
        and shared >= max(0.35 * max(a.length, b.length), 0.7 * min(a.length, b.length))
        and overlap(a.patch.band, b.patch.band) < widths[0] / 2
        and widths[1] < 12 * widths[0]
    )


def _spills_from(a: _Member, b: _Member) -> bool:
    """Whether `b` is what was left over when `a` was taken out: within it, on its rim, or a flare of it."""
    gap, during = -overlap(a.patch.band, b.patch.band), b.share_during(a) >= 0.85
    widths, brief = (a.patch.width, b.patch.width), b.rows < a.rows / 2
    nested = overlap((a.span[0] - 2, a.span[1] + 2), b.span) >= 0.85 * b.length
    on_rim = gap <= 2 + a.patch.width / 8 and (brief or b.power < a.power / 20)
    if nested and (during or b.patch.width > a.patch.width / 3) and (gap < 0 or on_rim):
        return True
    if gap <= 2 and likeness(a.span, b.span) > 0.8 and min(widths) <= 6:
        return True  # a line at the edge of its own signal
    return during and brief and b.energy < a.energy / 12 and gap < 8 * max(widths) and _flares_from(a, b)


def _made_by_the_receiver(a: _Member, b: _Member) -> bool:
    """Whether `b`, heard only while the far stronger `a` is on, is its image, splatter or click."""
    down_db = float(spectra.decibels(a.power / b.power))
    low, high = (1 - 2 * a.view.first_bin - edge for edge in (a.patch.high, a.patch.low))
    image = overlap((low - 1, high + 1), b.patch.band) > 0.8 * b.patch.width
    splatter = a.patch.excess[slice(*b.patch.band)].sum() > b.power / 4
    click = b.rows <= max(3, a.rows / 50) and b.patch.width > 8
    needed_db = 13 if splatter else 17 if image else 25 if click or a.products >= 3 else np.inf
    return b.share_during(a) >= 0.85 and down_db > needed_db


def _stands_alone(a: _Member, b: _Member) -> bool:
    """Whether `b`, though on just when the stronger `a` is, is too clear and loud to be made from it.

    Only a receiver that saturates makes products so loud, and most of them lie at multiples of `a`.
    """
    view, band = a.view, slice(*b.patch.band)
    if b.power < a.power / 50 or b.density < 10 * a.floor.density[band].mean():
        return False
    if np.abs(wrapped(_LOUD_ORDERS * a.center - b.center)).min() * view.size <= 2 + b.patch.width / 4:
        return False
    starts = np.flatnonzero(b.patch.rows)[:: max(b.rows // 16, 1)] * view.row_samples
    samples = np.concatenate([view.stretch.read(at, at + min(view.row_samples, 4096)) for at in starts])
    peaks = np.maximum(np.abs(samples.real), np.abs(samples.imag))
    top = np.quantile(peaks, 0.99)
    return bool(np.sum(peaks > 0.9 * top) < 0.2 * np.sum(peaks > top / 3))


def _relation(a: _Member, b: _Member) -> Literal["part", "echo"] | None:
    """What the weaker `b` is to `a`: part of it, the receiver's echo of it, or a stranger."""
    gap = -overlap(a.patch.band, b.patch.band)
    narrow, wide = (b, a) if b.patch.width < a.patch.width else (a, b)
    through = narrow is b or wide.patch.width > 0.7 * a.floor.passband.sum()
    if (
        through
        and gap < 0
        and narrow.density > 4 * wide.density
        and narrow.patch.width < wide.patch.width / 4
    ):
        # Denser and far narrower: a signal of its own, heard through a wide one or through raised noise.
        pumped = wide is b and b.power > a.power / 20  # gain control steps with the signal that drives it
        return "part" if not pumped and _keyed_together(a, b) else None
    if _spills_from(a, b):
        return "part"
    if _keyed_together(a, b):
        if gap <= 4 + 1.5 * min(wide.patch.width, 3 * narrow.patch.width):
            return "part"
        if b.power >= a.power / 5:
            return None
        if not _stands_alone(a, b):
            return "echo"
    return "echo" if _made_by_the_receiver(a, b) else None


def gather(patches: list[Patch], view: Survey, floor: Floor) -> list[Patch]:
    """One patch for each emitter, without the receiver's echoes of it."""
    members = [_Member(patch, view, floor) for patch in patches]
    strangers: set[tuple[_Member, _Member]] = set()
    tests_left, before = _MOST_TONE_TESTS, 0
    while len(members) != before:
        before = len(members)
        kept: list[_Member] = []
        for weak in sorted(members, key=lambda member: -member.power):
            during = [i for i, strong in enumerate(kept) if overlap(strong.span, weak.span) >= -2]
            for index in sorted(during, key=lambda i: -overlap(kept[i].patch.band, weak.patch.band)):
                strong = kept[index]
                if (strong, weak) in strangers:
                    continue
                relation = _relation(strong, weak)
                if relation != "part" and tests_left and _could_be_tones(strong, weak):
                    tests_left -= 1
                    relation = "part" if _take_turns(strong, weak) else relation
                if relation == "part":
                    kept[index] = strong.joined(weak)
                elif relation == "echo" and weak.rows > strong.rows / 2:
                    strong.products += 1
                if relation:
                    break
                strangers.add((strong, weak))
            else:
                kept.append(weak)
        members = kept
    return [member.patch for member in members]
