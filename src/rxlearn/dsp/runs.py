"""Runs of True in a mask, and moving averages."""

import numpy as np
from scipy import ndimage

from rxlearn.dsp.arrays import Integers, Mask, Reals, Samples


def runs(mask: Mask, bridge: float = 0) -> Integers:
    """(start, stop) of each run, shape (runs, 2). Gaps of up to `bridge` do not end a run."""
    padded = np.zeros(len(mask) + 2, bool)
    padded[1:-1] = mask
    spans = (padded[1:] != padded[:-1]).nonzero()[0].reshape(-1, 2)
    return joined(spans, spans[1:, 0] - spans[:-1, 1] <= bridge) if bridge else spans


def painted(spans: Integers, length: int) -> Mask:
    """The mask of `length` that is True within `spans` (n, 2)."""
    steps = np.bincount(spans[:, 0], minlength=length + 1) - np.bincount(spans[:, 1], minlength=length + 1)
    return np.cumsum(steps[:length]) > 0


def joined(spans: Integers, links: Mask) -> Integers:
    """`spans` (n, 2) with span k and k + 1 made one wherever `links[k]` holds."""
    kept = np.ones(spans.size, bool)
    kept[1:-1] = ~links.repeat(2)
    return spans.reshape(-1)[kept].reshape(-1, 2)


def dilated(mask: Mask, reach: int) -> Mask:
    """`mask` with each run longer by `reach` at both ends."""
    return np.asarray(ndimage.maximum_filter1d(mask.view(np.uint8), 2 * reach + 1), bool)


def smooth(values: Reals, width: float) -> Reals:
    """A centred moving average of about `width` values."""
    return values if width < 2 else np.asarray(ndimage.uniform_filter1d(values, int(width) | 1))


def smooth_complex(values: Samples, width: float) -> Samples:
    """`smooth` for complex values."""
    return smooth(values.real, width) + 1j * smooth(values.imag, width)


def overlap(a: tuple[float, float], b: tuple[float, float]) -> float:
    """The length that two intervals share; negative, the gap between them."""
    return min(a[1], b[1]) - max(a[0], b[0])


def likeness(a: tuple[float, float], b: tuple[float, float]) -> float:
    """Intersection over union of two intervals."""
    return max(overlap(a, b), 0) / (max(a[1], b[1]) - min(a[0], b[0]))
