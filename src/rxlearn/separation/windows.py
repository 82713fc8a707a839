"""Deciding neighbouring symbols together, on their exact joint likelihood.

An interferer hides some patterns of symbols far better than others: a slow run looks like a carrier, and a
wrong symbol can be made up for by wrong symbols of the interferer. Feeding back one symbol at a time settles
on such patterns and grows sure of them. A search over whole windows does not.
"""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rxlearn.dsp.arrays import Integers, Reals, Samples
from rxlearn.dsp.bands import Band, wrapped
from rxlearn.dsp.beam import beam_search
from rxlearn.dsp.decisions import Belief
from rxlearn.dsp.spectra import power
from rxlearn.frontend.pulse_link import PulseLink
from rxlearn.priors.interface import Windows, WindowTracker

_SYMBOLS = 20
_FEWEST_SYMBOLS = 8
_KEPT_SHARE = 0.75
_LONGEST = 192  # samples
_BLUR = 3e-3  # of the signal: its pulses' tails, and errors of timing and phase
_TROUBLE = 0.03  # the wrong symbols expected in a window that is worth a search
_BATCH = 96  # windows


class WindowSearch:
    """The windows of one block, for the symbols of `link` under a prior on `outer`. False if none suit."""

    def __init__(self, link: PulseLink, tracker: WindowTracker, outer: Band) -> None:
        self._link, self._tracker, length = link, tracker, link.layout.length
        center = round(outer.center * length) / length
        apart = float(wrapped(link.band.center - center))
        wanted = Band(apart * outer.decimation, max(link.band.decimation // outer.decimation, 1))
        self._inner = tracker.window_band(wanted, link.pulse.sps / outer.decimation * _SYMBOLS)
        self._size = 0
        if (
            self._inner is not None
            and (abs(apart) + link.pulse.reach / link.pulse.sps) * outer.decimation <= 0.5
        ):
            self._band = Band(
                center + self._inner.center / outer.decimation, outer.decimation * self._inner.decimation
            )
            per_symbol = link.pulse.sps / self._band.decimation
            size = min(round(_SYMBOLS * per_symbol), _LONGEST)
            self._valid = link.layout.valid // self._band.decimation
            self._size = size if _FEWEST_SYMBOLS * per_symbol <= size <= self._valid else 0

    def __bool__(self) -> bool:
        return self._size > 0

    def improve(self, logs: Reals, trouble: Reals, spectrum: Samples, estimate: Belief) -> None:
        """Overwrite `logs` (points, symbols, 1) where the chances of a wrong symbol, `trouble`, add up.

        `spectrum` is the prior's band of the block, less the `estimate`.
        """
        assert self._inner is not None
        size, times = self._size, self._link.times / self._band.decimation
        starts = np.append(np.arange(0, self._valid - size, int(size * _KEPT_SHARE)), self._valid - size)
        # Each symbol is read from the window in whose middle it lies.
        owners = np.searchsorted((starts[1:] + starts[:-1] + size) / 2, times)
        troubled = np.flatnonzero(np.bincount(owners, trouble, len(starts)) > _TROUBLE)
        samples = sliding_window_view(self._inner.cut(self._tracker.unexplained(spectrum)), size)
        for batch in np.array_split(troubled, -(-len(troubled) // _BATCH)) if len(troubled) else ():
            numbers, found = self._search(starts[batch], samples[starts[batch]], estimate)
            owned = (owners[numbers] == batch[:, None]) & np.isfinite(found[..., 0])
            logs[:, numbers[owned], 0] = found[owned].T

    def _search(self, starts: Integers, samples: Samples, estimate: Belief) -> tuple[Integers, Reals]:
        """Each window's wanted symbols, and their log-likelihoods (windows, m, points) or NaN."""
        link, size = self._link, self._size
        assert self._inner is not None
        numbers, atoms = link.atoms(self._band, starts, size, estimate.mean)
        energy = power(link.gains[numbers, 0])
        doubt = (energy * estimate.variance[numbers, 0]).mean(axis=1) * self._band.decimation / link.pulse.sps
        windows = Windows(self._inner, starts, samples, doubt, _BLUR * energy.mean(axis=1))
        if (moves := self._tracker.corrections(windows, atoms)) is not None:
            windows = replace(windows, samples=samples - (moves[:, None] @ atoms.waveforms)[:, 0])
            atoms = replace(atoms, taken=atoms.taken + moves)
        if (others := self._tracker.atoms(windows)) is not None:
            atoms = atoms.joined(others)
        strength = power(atoms.waveforms).sum(axis=2)
        decided = ~np.isnan(atoms.points[..., 0]) & (
            strength > 0.1 * np.median(energy, axis=1, keepdims=True)
        )
        order = np.argsort(np.where(decided, atoms.times, np.inf), axis=1, kind="stable")
        rows = np.arange(len(order))[:, None]
        joint, pull = self._tracker.likelihood(windows, atoms.waveforms[rows, order])
        pull = (
            pull + (joint @ atoms.taken[rows, order].astype(np.complex64).view(np.float32)[..., None])[..., 0]
        )
        only_zero = np.where(np.arange(atoms.points.shape[2]), np.nan, 0).astype(np.complex64)
        points = np.where(decided[..., None], atoms.points, only_zero)[rows, order]
        found = np.empty(points.shape, np.float32)
        found[rows, order] = beam_search(joint, pull, points, decided[rows, order])
        found[~decided] = np.nan
        return numbers, found[:, : numbers.shape[1], : len(link.points)]
