"""Which priors to use at each SINR, as found on a held-out stretch of the recording."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from rxlearn.dsp.arrays import Reals
from rxlearn.separation.wanted import WantedSignal

TARGET_BER = 1e-2
Route = tuple[int, ...]
"""The numbers of priors to run in turn. None at all means the Gaussian prior alone."""


@dataclass(frozen=True)
class Calibration:
    """Feedback makes decisions too sure, the surest most of all.

    So a gap d between log-likelihoods becomes `slope` x `knee` x log(1 + d / `knee`).
    """

    slope: float = 1.0
    knee: float = 1e4

    def apply(self, logs: Reals) -> Reals:
        gaps = (logs.max(axis=0) - logs) / np.float32(self.knee)
        return np.asarray(np.log1p(gaps) * np.float32(-self.slope * self.knee))


@dataclass(frozen=True)
class Step:
    """What to do near `sinr_db`, and the bit error rates to expect there.

    `search` allows the search over windows, and `refine` calls for the network.
    """

    sinr_db: float
    route: Route
    calibration: Calibration = Calibration()
    search: bool = True
    refine: bool = False
    ber: float = 0.5
    lmmse_ber: float = 0.5


@dataclass(frozen=True)
class Plan:
    """`steps` in rising order of SINR, for one wanted `signal`."""

    signal: WantedSignal
    steps: tuple[Step, ...]

    @property
    def reach_db(self) -> float | None:
        """The SINR down to which the bit error rate stays under 1e-2, but for `holes_db`; or None."""
        return self._longest_reach([step.ber for step in self.steps])

    @property
    def lmmse_reach_db(self) -> float | None:
        """The same for the linear MMSE filter."""
        return self._longest_reach([step.lmmse_ber for step in self.steps])

    @property
    def holes_db(self) -> list[float]:
        """The levels above `reach_db` that fail. Two signals of about one strength are hard to tell apart."""
        reach = self.reach_db
        return [
            each.sinr_db
            for each in self.steps
            if reach is not None and each.sinr_db > reach and each.ber > TARGET_BER
        ]

    def _longest_reach(self, rates: list[float]) -> float | None:
        runs = [
            list(places)
            for good, places in groupby(range(len(rates)), lambda place: rates[place] <= TARGET_BER)
            if good
        ]
        if not runs:
            return None
        stop = max(reversed(runs), key=len)[-1] + 1
        return reach_db([step.sinr_db for step in self.steps[:stop]], rates[:stop])


def reach_db(levels: list[float], rates: list[float]) -> float | None:
    """The lowest SINR from which upward `rates` meet the target, interpolated between the rising `levels`."""
    failed = [place for place, rate in enumerate(rates) if rate > TARGET_BER]
    if not failed:
        return levels[0]
    if (last := failed[-1]) == len(levels) - 1:
        return None
    logs = np.log([max(rates[last + 1], TARGET_BER / 100), rates[last]])
    return float(np.interp(np.log(TARGET_BER), logs, [levels[last + 1], levels[last]]))
