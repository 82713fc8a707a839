"""The one decoder from any encoding to complex64."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rxlearn.captures.frames import Frames
from rxlearn.dsp.arrays import Samples
from rxlearn.errors import RxlearnError

# Samples decoded at once: few enough that each pass over them after the first runs in cache.
_PIECE = 1 << 15
_PROBES, _PROBE_LENGTH = 64, 512
# How far to look for something to judge when every probe is digital silence.
_SILENCE_SEARCH = 1 << 26
# Peaks in this range keep the file's own scale. Outside it, powers would leave float32's range.
_SAFE_PEAKS = (2.0**-24, 2.0**24)
_LARGEST = 2.0**50
_FORTY_DB = 1e-4


class Decoder:
    """Judges zero level, scale and realness once, from probes, so that every read agrees with every other.

    Attributes:
        gain: The power of two applied to a file of extreme scale; otherwise 1.
        real_because: Why two-component samples are taken as real, if they are.
    """

    def __init__(self, frames: Frames, *, swap_iq: bool, stereo: bool) -> None:
        self._frames = frames
        probes = _probe(frames)
        kind, bits = probes.dtype.kind, 8 * probes.dtype.itemsize
        full_scale = 1.0 if kind == "f" else 2.0 ** (bits - 1)
        # One row a component: NumPy reduces long rows far faster than short ones.
        with np.errstate(all="ignore"):
            values = np.array(probes.T, np.float64, order="C")
        values[~np.isfinite(values)] = 0

        zero = np.zeros(len(values))
        if kind == "u":
            # Tools put zero anywhere from 127 to 128, which would otherwise show as a spike at DC.
            zero = np.clip(values.mean(axis=1), full_scale - 1, full_scale)
            values -= zero[:, None]
        peak = float(np.abs(values).max()) / full_scale
        extreme = peak > 0 and not _SAFE_PEAKS[0] <= peak <= _SAFE_PEAKS[1]
        self.gain = 2.0 ** min(-math.frexp(peak)[1], 1000) if extreme else 1.0
        self._scale = self.gain / full_scale

        self._columns = slice(None, None, -1) if swap_iq else slice(None)
        self.real_because = None
        if len(values) == 2:
            step = 0.0 if kind == "f" else self._scale
            if verdict := _judge_real(values * self._scale, step, stereo):
                column, self.real_because = verdict
                self._columns = slice(column, column + 1)
        self._zero = zero[self._columns]
        self.is_real = len(self._zero) == 1
        self._is_float = kind == "f"
        self._needs_double = extreme or (kind == "u" and bits > 16)

    def read(self, start: int, count: int) -> Samples:
        """Samples `start` to `start + count` of the file, which must exist."""
        samples = (np.zeros if self.is_real else np.empty)(count, np.complex64)
        with np.errstate(all="ignore"):
            for at in range(0, count, _PIECE):
                self._decode(start + at, samples[at : at + _PIECE])
        return samples

    def _decode(self, start: int, samples: Samples) -> None:
        raw = self._frames.fetch(start, start + len(samples))[:, self._columns]
        pairs = samples.view(np.float32).reshape(-1, 2)
        target = pairs[:, : raw.shape[1]]
        if self._needs_double:
            target[:] = (raw - self._zero) * self._scale
        else:
            if raw.flags.c_contiguous:
                target[:] = raw
            else:
                for column in range(raw.shape[1]):
                    target[:, column] = raw[:, column]
            if raw.dtype.kind == "u":
                samples -= np.complex64(complex(*self._zero))
            if self._scale != 1:
                pairs *= np.float32(self._scale)
        # NaN fails both comparisons, so two fast reductions catch it with infinities and wild values.
        if self._is_float and not (pairs.max() < _LARGEST and pairs.min() > -_LARGEST):
            row, column = np.argwhere(~(np.abs(target) < _LARGEST))[0]
            value = raw[row, column]
            cause = f"{value:.3g}, far beyond the rest" if np.isfinite(value) else f"not finite ({value})"
            raise RxlearnError(
                f"sample {start + row} is {cause}; check --format, or avoid it with --start and --duration"
            )


def _probe(frames: Frames) -> NDArray[Any]:
    if frames.total <= _PROBES * _PROBE_LENGTH:
        return frames.fetch(0, frames.total)
    starts = (index * (frames.total - _PROBE_LENGTH) // (_PROBES - 1) for index in range(_PROBES))
    probes = np.concatenate([frames.fetch(start, start + _PROBE_LENGTH) for start in starts])
    if not probes.any():
        for start in range(0, min(frames.total, _SILENCE_SEARCH), _PIECE):
            piece = frames.fetch(start, min(start + _PIECE, frames.total))
            if piece.any():
                return piece
    return probes


def _judge_real(values: NDArray[np.float64], step: float, stereo: bool) -> tuple[int, str] | None:
    """Which of the two rows to keep and why, if they hold one real signal between them."""
    powers = values.var(axis=1)
    loud = int(powers[1] > powers[0])
    # An idle converter can toggle one side and hold the other; that proves nothing.
    if powers[loud] <= (2 * step) ** 2:
        return None
    if np.abs(values[1 - loud]).max() <= step / 2:
        return loud, f"{'QI'[loud]} is all zero"
    floor = _FORTY_DB * powers[loud]
    if np.var(values[0] - values[1]) <= floor:
        return 0, "both channels hold the same signal"
    if stereo and np.var(values[0] + values[1]) <= floor:
        return 0, "one channel is the other inverted"
    if stereo and powers[1 - loud] <= floor:
        return loud, "one channel is silent"
    return None
