"""Moving a signal in frequency and changing its rate."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import soxr

from rxlearn.dsp.arrays import Reals, Samples

# The share of the slower of the two rates that resampling passes flat.
PASSBAND = 0.9


def phasor(radians: Reals) -> Samples:
    """exp(j radians) as complex64. Single-precision sine and cosine are vectorised; complex exp is not."""
    if radians.dtype != np.float32:
        radians = (radians - 2 * np.pi * np.rint(radians / (2 * np.pi))).astype(np.float32)
    result = np.empty(radians.shape, np.complex64)
    np.cos(radians, out=result.real)
    np.sin(radians, out=result.imag)
    return result


def tone(frequency: float, count: int, start: int = 0) -> Samples:
    """Samples `start` to `start + count` of a unit tone of `frequency` cycles a sample."""
    side = math.isqrt(count) + 1
    steps = np.arange(side)
    coarse = phasor(2 * np.pi * frequency * (start + side * steps))
    return np.outer(coarse, phasor(2 * np.pi * frequency * steps)).ravel()[:count]


def _pairs(samples: Samples) -> Reals:
    return np.ascontiguousarray(samples, np.complex64).view(np.float32).reshape(-1, 2)


def _complex(pairs: Reals) -> Samples:
    return np.ascontiguousarray(pairs).view(np.complex64).ravel()


def resample(samples: Samples, ratio: float, quick: bool = False) -> Samples:
    """`samples` (n,) at `ratio` times their rate, with no delay.

    `quick` has 16 bits of precision for 20, and designs its filter in a quarter of the time.
    """
    quality = "MQ" if quick else "HQ"
    return samples if ratio == 1 else _complex(soxr.resample(_pairs(samples), 1.0, ratio, quality))


def tune(samples: Samples, center: float, ratio: float) -> Samples:
    """Move `center` (cycles a sample) to zero, then resample by `ratio`."""
    return resample(samples * tone(-center, len(samples)), ratio)


def tune_blocks(blocks: Iterable[Samples], center: float, ratio: float) -> Iterator[Samples]:
    """`tune` for a signal that arrives in blocks, in constant memory and with no seams."""
    stream, position = soxr.ResampleStream(1.0, ratio, 2), 0
    for block in blocks:
        yield _complex(stream.resample_chunk(_pairs(block * tone(-center, len(block), position))))
        position += len(block)
    yield _complex(stream.resample_chunk(np.empty((0, 2), np.float32), last=True))
