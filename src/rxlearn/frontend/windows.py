"""Fixed-length windows of a capture, as a classifier of windows takes them."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from rxlearn.captures import Capture
from rxlearn.dsp import spectra
from rxlearn.dsp.arrays import Integers, Reals, Samples
from rxlearn.dsp.bands import wrapped
from rxlearn.dsp.tuning import tone

_BLOCK, _LONGEST_SPAN = 1 << 20, 1 << 24
_BANDS = 64


@dataclass(frozen=True)
class Cut:
    """A stretch of a capture, to be moved from `center` to zero and resampled by `ratio`.

    With a `bandwidth`, what lies well outside it is replaced by noise at the level of the floor.
    Frequencies are in cycles a sample of the capture.
    """

    start: int
    count: int
    center: float = 0.0
    ratio: float = 1.0
    bandwidth: float | None = None


def cut_windows(capture: Capture, cut: Cut, length: int, most: int, gated: bool) -> Samples:
    """Up to `most` windows (n, length), evenly spread and in order. If `gated`, silent ones are left out."""
    span = max(round(length / cut.ratio), 1)
    starts = cut.start + span * np.arange(cut.count // span if span <= _LONGEST_SPAN else 0)
    if gated and len(starts):
        starts = starts[_loud(capture, cut, starts, span)]
    if len(starts) > most:
        starts = starts[np.linspace(0, len(starts) - 1, most).round().astype(int)]
    windows = np.empty((len(starts), length), np.complex64)
    step = max(_BLOCK // span, 1)
    for first in range(0, len(starts), step):
        windows[first : first + step] = _tuned(capture, cut, starts[first : first + step], span, length)
    return windows


def _loud(capture: Capture, cut: Cut, starts: Integers, span: int) -> Integers:
    """Which windows stand clear of the quiet ones; all of them if none does."""
    levels = []
    for block in capture.blocks(cut.start, len(starts) * span, max(_BLOCK // span, 1) * span):
        rows = block.reshape(-1, span)
        if cut.bandwidth:
            inside = np.abs(wrapped(fft.fftfreq(span) - cut.center)) <= cut.bandwidth / 2 + 1 / span
            levels.append(spectra.power(fft.fft(rows)[:, inside]).mean(axis=1))
        else:
            # A receiver's DC can be stronger than a burst.
            levels.append(spectra.power(rows - block.mean()).mean(axis=1))
    level = np.concatenate(levels)
    floor, top = np.quantile(level, 0.1), level.max()
    return np.flatnonzero(level >= (max(2 * floor, top / 100) if top > 4 * floor else 0))


def _rows(capture: Capture, starts: Integers, span: int) -> Samples:
    rows = np.zeros((len(starts), span), np.complex64)
    for row, start in zip(rows, starts.tolist(), strict=True):
        heard = capture.read(start, span)
        row[max(-start, 0) :][: len(heard)] = heard
    return rows


def _tuned(capture: Capture, cut: Cut, starts: Integers, span: int, length: int) -> Samples:
    if span == length and not cut.center and not cut.bandwidth:
        return _rows(capture, starts, span)
    # Twice the window is transformed, so that what wraps round is thrown away.
    heard = fft.fft(_rows(capture, starts - span // 2, 2 * span) * tone(-cut.center, 2 * span))
    reach = min(span, length, int(1.3 * (cut.bandwidth or 1) * span) + 1)
    spectrum = np.zeros((len(starts), 2 * length), np.complex64)
    if cut.bandwidth:
        floor = _banded(spectra.power(heard).mean(axis=0))
        quiet = np.quantile(floor[np.abs(fft.fftfreq(len(floor)) + 0.5 / len(floor)) < 0.42], 0.1)
        rng = np.random.default_rng(starts[0])
        spectrum += rng.standard_normal((len(starts), 4 * length), np.float32).view(np.complex64)
        spectrum *= np.sqrt(quiet / 2)
    kept = np.arange(1 - reach, reach)
    spectrum[:, kept] = heard[:, kept]
    return np.asarray(fft.ifft(spectrum)[:, length // 2 :][:, :length] * (length / span))


def _banded(power: Reals) -> Reals:
    edges = np.linspace(0, len(power), min(_BANDS, len(power)) + 1).astype(int)
    return np.asarray(np.add.reduceat(power, edges[:-1]) / np.diff(edges))


def occupied_band(windows: Samples) -> tuple[float, float]:
    """Edges, in cycles a sample, of 99% of what stands above the floor in rows (n, length)."""
    size = min(windows.shape[1], 256)
    frames = windows[:, : windows.shape[1] // size * size].reshape(-1, size)
    density = fft.fftshift(spectra.power(fft.fft(frames * spectra.hann(size))).mean(axis=0))
    floor = np.quantile(density, 0.15) * (1.1 + 4 / np.sqrt(len(frames)))
    low, high = spectra.occupied(density - floor)
    return (low - size // 2 - 0.5) / size, (high - size // 2 - 0.5) / size
