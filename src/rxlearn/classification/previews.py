"""Small pictures of a capture and its signals, kept only when a report will draw them."""

from typing import Literal

import numpy as np

from rxlearn.classification.results import Overview, Preview
from rxlearn.dsp import spectra
from rxlearn.dsp.arrays import Reals
from rxlearn.dsp.runs import runs, smooth, smooth_complex
from rxlearn.frontend.baseband import Baseband
from rxlearn.frontend.finder import Region
from rxlearn.frontend.survey import Survey
from rxlearn.frontend.symbols import constellation_of

_ROWS, _BINS, _POINTS = 1024, 512, 2000
# A trace's length: in symbols, in sweeps, or in baseband samples where there is no symbol rate.
_SYMBOLS, _SWEEPS, _UNKEYED = 48, 6, {"am": 3000, "ssb": 3000, "chirp": 16000, "ask": 1500, "fm": 1200}


def preview(
    look: Baseband, region: Region, family: str, modulation: str, symbol_rate: float | None
) -> Preview:
    """The spectrum, and whichever of constellation, frequency and amplitude shows this family best."""
    frequencies, density = region.view.frequencies, region.spectrum
    if look.bandwidth * region.view.size < 12:  # too narrow for the survey to show its shape
        frequencies = look.tuned + spectra.frequencies(256)[40:-40] * look.ratio
        density = np.maximum(spectra.density(look.samples[look.on], 256)[40:-40] / look.ratio, look.noise)
    near = np.abs(frequencies - look.center) <= max(
        1.2 * look.bandwidth, 8 * (frequencies[1] - frequencies[0])
    )
    spectrum = frequencies[near], spectra.decibels(density[near] / look.noise)
    if family in ("psk", "qam") and symbol_rate:
        symbols = constellation_of(look.active, symbol_rate / look.ratio, modulation)[:_POINTS]
        if len(symbols):
            return Preview(*spectrum, "constellation", symbols, 1 / symbol_rate)
    per_symbol = look.ratio / symbol_rate if symbol_rate and family != "ofdm" else 0
    length = int((_SWEEPS if family == "chirp" else _SYMBOLS) * per_symbol) or _UNKEYED.get(family, 600)
    by_frequency = family in ("fsk", "chirp", "fm", "carrier")
    start, stop = max(runs(look.on).tolist(), key=lambda run: run[1] - run[0])
    samples = look.samples[start:stop] if by_frequency else look.active
    stride = min(length, len(samples)) // _POINTS + 1
    width = max(per_symbol / (60 if family == "chirp" else 3), 2 * stride, 3 * (not per_symbol))
    trace: Reals
    if by_frequency:
        steps = np.angle(smooth_complex(samples[1:] * samples[:-1].conj(), width))
        trace = steps / (2 * np.pi) * look.ratio + look.tuned - look.center
    else:
        trace = smooth(np.abs(samples), width)
    # Speech pauses, so a voice is shown where it is liveliest; the rest mid-way, past any preamble.
    first = _liveliest(trace, length) if family in ("am", "ssb", "fm") else max(len(trace) - length, 0) // 2
    kind: Literal["frequency", "amplitude"] = "frequency" if by_frequency else "amplitude"
    return Preview(*spectrum, kind, trace[first : first + length : stride].copy(), stride / look.ratio)


def _liveliest(trace: Reals, length: int) -> int:
    """Where the piece of `length` values that varies most begins."""
    pieces = trace[: len(trace) // length * length].reshape(-1, length)
    return int(pieces.std(axis=1).argmax()) * length if len(pieces) else 0


def thumbnail(view: Survey, share: float) -> Overview:
    """The survey, pooled to its `share` of the overview's rows. Maxima keep short bursts visible."""
    rows, bins = view.power.shape
    row_edges = np.linspace(0, rows, min(max(int(_ROWS * share), 1), rows) + 1).astype(int)
    bin_edges = np.linspace(0, bins, min(_BINS, bins) + 1).astype(int)
    power = np.add.reduceat(view.power, bin_edges[:-1], axis=1) / np.diff(bin_edges)
    times = np.r_[row_edges[:-1] * view.row_samples, view.stretch.count]
    return Overview(
        spectra.decibels(np.maximum.reduceat(power, row_edges[:-1], axis=0)).astype(np.float32),
        times + float(view.stretch.capture.offset + view.stretch.start),
        np.array([view.frequency(edge) for edge in bin_edges]),
    )


def stitched(parts: list[Overview]) -> Overview:
    """Thumbnails of consecutive stretches as one, on the first one's frequencies."""
    edges = parts[0].frequency_edges
    centers = (edges[1:] + edges[:-1]) / 2
    columns = [np.searchsorted(part.frequency_edges[1:-1], centers) for part in parts]
    return Overview(
        np.concatenate([part.density_db[:, column] for part, column in zip(parts, columns, strict=True)]),
        np.concatenate([parts[0].time_edges[:1], *(part.time_edges[1:] for part in parts)]),
        edges,
    )
