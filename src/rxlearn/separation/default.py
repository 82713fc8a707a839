"""The default separator: it picks a route through the priors for each block, and runs it."""

from collections import Counter
from dataclasses import dataclass, replace

from rxlearn.dsp.arrays import Reals, Samples
from rxlearn.dsp.bands import wrapped
from rxlearn.frontend.pulse_link import CLOCK_TOLERANCE
from rxlearn.priors.interface import Prior
from rxlearn.priors.keyed import Keyed
from rxlearn.separation.block import Block, Look
from rxlearn.separation.plan import Plan, Step
from rxlearn.separation.refiner import Refiner
from rxlearn.separation.separator import Reception
from rxlearn.separation.turbo import first_decisions, mean_doubt, run_route
from rxlearn.separation.wanted import WantedSignal

_LEAST_BINS = 16  # of a prior's band in a frame


@dataclass(frozen=True, eq=False)
class PriorSeparator:
    """An interferer's `spectrum` (FFT order), its `priors`, and `plans` that say when to use which.

    A wanted signal that has no plan of its own borrows the steps of the others: it takes the route whose
    first look at the block is clearest.
    """

    spectrum: Reals
    priors: tuple[Prior, ...]
    plans: tuple[Plan, ...]
    refiner: Refiner | None = None

    def receive(self, samples: Samples, signal: WantedSignal, start: int | None) -> Reception | None:
        least_frame = _LEAST_BINS * max((prior.band.decimation for prior in self.priors), default=1)
        block = Block(samples, signal, start, self.spectrum, adapt=True, least_frame=max(least_frame, 64))
        planned = [plan for plan in self.plans if plan.signal == signal]
        steps = [step for plan in planned or self.plans for step in plan.steps]
        steps = [
            replace(step, route=tuple(each for each in step.route if self._suits(each, block)))
            for step in steps
        ]
        looks: dict[int | None, Look] = {}
        if not block.aligned:
            order = self._lock_order(steps, signal)
            if (locked := block.lock([self._prior(each) for each in order])) is None:
                return None
            looks[order[locked[0]]] = locked[1]

        def look(first: int | None) -> Look:
            if first not in looks:
                looks[first] = block.first_look(self._prior(first))
            return looks[first]

        if not planned:
            firsts = dict.fromkeys([*map(_first, steps), None])
            best = min(firsts, key=lambda first: mean_doubt(first_decisions(block, look(first), track=False)))
            steps = [replace(step, search=True, refine=False) for step in steps if _first(step) == best] or [
                Step(0, ())
            ]
        step = min(steps, key=lambda step: abs(step.sinr_db - block.sinr_db))
        first, later = look(_first(step)), [self.priors[each] for each in step.route[1:]]
        logs, seen = run_route(block, first, later, step.search)
        reception = block.reception(
            step.calibration.apply(logs), seen, tuple(each.kind for each in (first.prior, *later))
        )
        return (
            self.refiner.refine(samples, reception)
            if reception and step.refine and self.refiner
            else reception
        )

    def _prior(self, number: int | None) -> Prior | None:
        return None if number is None else self.priors[number]

    def _suits(self, number: int, block: Block) -> bool:
        prior, signal = self.priors[number], block.signal
        apart = abs(float(wrapped(signal.offset - prior.band.center)))
        overlaps = apart < (signal.bandwidth + 0.9 / prior.band.decimation) / 2
        return overlaps and block.layout.valid // prior.band.decimation >= prior.shortest

    def _lock_order(self, steps: list[Step], signal: WantedSignal) -> list[int | None]:
        """The Gaussian prior, unless it might lock to the interferer; then the others, most used first."""
        used = Counter(each for step in steps for each in step.route)
        rates = [
            prior.sps * prior.band.decimation / signal.period
            for prior in map(self._prior, used)
            if isinstance(prior, Keyed)
        ]
        lookalike = any(abs(rate - 1) < 2 * CLOCK_TOLERANCE for rate in rates)
        return [*([] if lookalike else [None]), *(each for each, _ in used.most_common())]


def _first(step: Step) -> int | None:
    return step.route[0] if step.route else None
