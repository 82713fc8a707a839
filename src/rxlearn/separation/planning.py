"""Choosing routes and calibrating them, by trials on a stretch that no prior was fitted to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rxlearn.dsp.arrays import Integers, Reals, Samples
from rxlearn.dsp.decisions import normalised, spacing
from rxlearn.parallel import ordered_map
from rxlearn.priors.interface import Prior
from rxlearn.priors.patches import Patches
from rxlearn.priors.polar import Polar
from rxlearn.separation.default import PriorSeparator
from rxlearn.separation.linear import LinearSeparator
from rxlearn.separation.plan import Calibration, Plan, Route, Step
from rxlearn.separation.separator import EDGE_SYMBOLS, Reception, Separator
from rxlearn.separation.trials import Trial, draw_trial, mean_error_rate
from rxlearn.separation.turbo import Solver, run_route
from rxlearn.separation.wanted import WantedSignal

_STEP_DB = 3
_GOOD_ENOUGH = 1e-3  # Rates below this count as nearly equal, so the cheaper route wins.
_MOST_ROUTES = 3
_WORTH_A_ROUTE = 1.0  # summed over the levels, in natural logs of the error rate
_WORTH_A_SWITCH = 0.25
_NOISY, _WORTH_A_SEARCH = 0.02, 1.4  # an error rate, and how many times higher it may be without
_SCREEN, _CHOOSE, _CALIBRATE, _CHECK = range(4)


@dataclass(frozen=True, eq=False)
class Bench:
    """Trials of `signal` under the `held_out` pieces, `frames` at each level for each purpose."""

    held_out: Sequence[Samples]
    spectrum: Reals
    signal: WantedSignal
    frames: int
    seed: int
    share: float = 1
    """Of a trial's usual length."""

    @property
    def levels(self) -> list[float]:
        """42 dB of SINR, down from where the matched filter works under an interferer of its own width."""
        per_symbol = 1 if self.signal.is_ofdm else self.signal.sps
        nearest = spacing(self.signal.points)
        top = _STEP_DB * round(10 * np.log10(64 / (per_symbol * nearest)) / _STEP_DB) + _STEP_DB
        return [float(level) for level in range(top - 42, top + 1, _STEP_DB)]

    def trials(self, purpose: int, place: int, frames: int | None = None) -> list[Trial]:
        seeds = ((self.seed, purpose, place, frame) for frame in range(frames or self.frames))
        return [
            draw_trial(self.held_out, self.signal, self.levels[place], seed, self.share) for seed in seeds
        ]

    def separator(self, priors: Sequence[Prior], step: Step, solver: Solver = run_route) -> PriorSeparator:
        return PriorSeparator(self.spectrum, tuple(priors), (Plan(self.signal, (step,)),), solver=solver)

    def error_rates(
        self,
        priors: Sequence[Prior],
        routes: Sequence[Route],
        purpose: int,
        places: range,
        frames: int | None = None,
    ) -> Reals:
        """(routes, places)"""

        def at(place: int) -> list[float]:
            trials = self.trials(purpose, place, frames)
            return [mean_error_rate(trials, self.separator(priors, Step(0, route))) for route in routes]

        return np.array(list(ordered_map(at, places, fork=True))).T


def make_plan(bench: Bench, priors: Sequence[Prior], progress: Callable[[float], None]) -> Plan:
    """The best route at each level, calibrated, with the error rates that fresh trials then give."""
    routes = _shortlist(bench, priors)
    progress(0.2)
    rates = bench.error_rates(priors, routes, _CHOOSE, range(len(bench.levels)))
    progress(0.8)
    # A few frames may all miss a bad moment, so each level also answers for its neighbours.
    padded = np.pad(rates, ((0, 0), (1, 1)), "edge")
    losses = 0.6 * _loss(rates) + 0.2 * (_loss(padded[:, :-2]) + _loss(padded[:, 2:]))
    losses += np.array([_effort(route, priors) for route in routes])[:, None]
    kept = [int(losses.sum(axis=1).argmin())]
    while len(kept) < _MOST_ROUTES:
        gains = np.maximum(losses[kept].min(axis=0) - losses, 0).sum(axis=1)
        if gains.max() < _WORTH_A_ROUTE:
            break
        kept.append(int(gains.argmax()))
    losses[kept[0]] -= _WORTH_A_SWITCH * (losses[kept[0]] < np.log(0.03))
    # The Gaussian prior is the floor that nothing may fall below, and it costs nothing to keep.
    choices = [routes[[*kept, 0][place]] for place in losses[[*kept, 0]].argmin(axis=0)]
    steps = ordered_map(
        lambda place: _finished(bench, priors, place, choices[place]), range(len(choices)), fork=True
    )
    return Plan(bench.signal, tuple(steps))


def measured_plan(
    bench: Bench,
    steps: Sequence[Step],
    separator: Callable[[Step], Separator],
    progress: Callable[[float], None],
) -> Plan:
    """`steps`, one for each level, with the error rate and calibration of another `separator` at each."""

    def measured(place: int) -> Step:
        trials, step = bench.trials(_CALIBRATE, place), replace(steps[place], calibration=Calibration())
        return _calibrated(bench, trials, *_tried(trials, step, separator(step)))

    done = []
    for step in ordered_map(measured, range(len(steps)), fork=True):
        done.append(step)
        progress(len(done) / len(steps))
    return Plan(bench.signal, tuple(done))


def checked(bench: Bench, separator: PriorSeparator, place: int) -> float:
    """The bit error rate of `separator` at one level, on trials that chose nothing before."""
    return mean_error_rate(bench.trials(_CHECK, place), separator)


def _shortlist(bench: Bench, priors: Sequence[Prior]) -> list[Route]:
    """The Gaussian prior first. Of the patch mixtures, the best at high, low and all SINRs."""
    mixtures = [number for number, prior in enumerate(priors) if isinstance(prior, Patches)]
    others = [number for number in range(len(priors)) if number not in mixtures]
    if mixtures:
        places = range(2, len(bench.levels) - 1)
        losses = _loss(bench.error_rates(priors, [(each,) for each in mixtures], _SCREEN, places, 1))
        losses += np.array([_effort((each,), priors) for each in mixtures])[:, None]
        mixtures = [
            mixtures[int(part.sum(axis=1).argmin())] for part in (losses[:, -4:], losses[:, :-4], losses)
        ]
    routes: list[Route] = [(), *((each,) for each in dict.fromkeys(others + mixtures))]
    # The polar prior needs a start when the wanted signal is as strong as the carrier.
    return routes + [
        (first, each) for each in others if isinstance(priors[each], Polar) for first in mixtures[:1]
    ]


def _loss(rates: Reals) -> Reals:
    return np.asarray(np.log(rates + _GOOD_ENOUGH))


def _effort_of(prior: Prior) -> float:
    if isinstance(prior, Patches):
        return 0.03 + len(prior.covariances[0]) ** 2 / prior.band.decimation / 2500
    return 0.12


def _effort(route: Route, priors: Sequence[Prior]) -> float:
    """What a route's running time is worth in loss."""
    return sum(_effort_of(priors[number]) for number in route)


def _finished(bench: Bench, priors: Sequence[Prior], place: int, route: Route) -> Step:
    trials = bench.trials(_CALIBRATE, place)

    def tried(search: bool) -> tuple[Step, list[Reception]]:
        step = Step(bench.levels[place], route, search=search)
        return _tried(trials, step, bench.separator(priors, step))

    step, receptions = tried(search=True)
    # The search is slow where noise sets the error rate, and its windows are too short for fine spectra.
    if step.ber > _GOOD_ENOUGH:
        quick = tried(search=False)
        if quick[0].ber < step.ber * (_WORTH_A_SEARCH if step.ber > _NOISY else 0.8):
            step, receptions = quick
    return _calibrated(bench, trials, step, receptions)


def _tried(trials: Sequence[Trial], step: Step, separator: Separator) -> tuple[Step, list[Reception]]:
    receptions = [trial.receive(separator) for trial in trials]
    return replace(step, ber=float(np.mean([*map(Trial.error_rate, trials, receptions)]))), receptions


def _calibrated(bench: Bench, trials: Sequence[Trial], step: Step, receptions: Sequence[Reception]) -> Step:
    inner = slice(EDGE_SYMBOLS // 2, -EDGE_SYMBOLS // 2)
    logs = np.hstack([reception.logs[:, inner].reshape(len(reception.logs), -1) for reception in receptions])
    return replace(
        step,
        calibration=_calibration(logs, np.concatenate([trial.sent()[inner].ravel() for trial in trials])),
        lmmse_ber=mean_error_rate(trials, LinearSeparator(bench.spectrum)),
    )


def _calibration(logs: Reals, sent: Integers) -> Calibration:
    """The least log loss on `logs` (points, n), near a mild default if there are few errors."""
    stride = 1 + logs.size // 2**17
    logs, sent = logs[:, ::stride], sent[::stride]

    def loss(option: Calibration) -> float:
        chances = normalised(option.apply(logs))[sent, np.arange(len(sent))]
        return float(-np.log(chances).sum() + 20 * np.log(option.slope) ** 2 + np.log(option.knee / 16) ** 2)

    best = Calibration(1.0, 16.0)
    for factor in (4, 2, 2, 1.4, 1.2):
        options = [
            Calibration(best.slope * factor ** (a / 2), best.knee * factor ** (b * 1.5))
            for a in (-1, 0, 1)
            for b in (-1, 0, 1)
        ]
        best = min(options, key=loss)
    return best
