"""Soft decisions on one link that improve, round by round, as the rest of the block is explained."""

import numpy as np

from rxlearn.dsp.arrays import Reals, Samples
from rxlearn.dsp.decisions import Belief, decide, moments, normalised, rescaled, spacing
from rxlearn.frontend.link import Link, View

_SCATTER_REACH = 24
_STEP = 0.7  # Two detectors that each took the other's word in full would oscillate.
_LEAST_DOUBT = 1e-4


class Detector:
    """Starts from a synchronised `link`, and with `track` goes on refining its timing and gains.

    Attributes:
        seen: The symbols as last observed.
        decided: Their posterior.
        estimate: What is subtracted from the block on their behalf.
    """

    def __init__(self, link: Link, track: bool) -> None:
        self.link, self._track, self._rounds = link, track, 0
        self._nearest = spacing(link.points)
        unknown = Belief(np.zeros_like(link.gains), np.ones(link.gains.shape, np.float32))
        self.seen = self.decided = self.estimate = unknown

    def spectrum(self) -> Samples:
        """The estimate, on the link's band."""
        return self.link.modulate(self.estimate.mean)

    def level(self) -> Reals:
        """The level, in each frame, of what the estimate leaves behind."""
        return self.link.level(self.estimate.variance + np.float32(_LEAST_DOUBT))

    def doubt(self) -> Reals:
        """About the chance that each decision is wrong."""
        return self.decided.variance / np.float32(self._nearest)

    def surprise(self) -> Reals:
        """How far each symbol was seen from its decision, over the distance between nearest points."""
        return np.abs(self.seen.mean - self.decided.mean) / np.float32(self._nearest**0.5)

    def adopt(self, logs: Reals) -> None:
        """Take decisions made elsewhere, as log-likelihoods (points, symbols, carriers)."""
        self.estimate = self.decided = moments(normalised(logs), self.link.points)

    def update(self, view: View) -> None:
        """Take in a view of the block from which `spectrum()` had been subtracted."""
        link, old = self.link, self.estimate
        self.seen = rescaled(link.observe(view, old.mean), link.points, _SCATTER_REACH)
        self.decided = decide(self.seen, link.points)
        if self._track:
            link.refine(view, self.seen, self.decided)
        new = self.decided
        step = np.float32(_STEP if self._rounds else 1)
        self.estimate = Belief(
            old.mean + step * (new.mean - old.mean), old.variance + step * (new.variance - old.variance)
        )
        self._rounds += 1
