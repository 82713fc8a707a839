"""Training the symbol-rate network where the priors leave errors, and keeping it where it mends them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from rxlearn.dsp.arrays import Integers, Reals, Samples
from rxlearn.parallel import ordered_map
from rxlearn.separation.default import PriorSeparator
from rxlearn.separation.planning import Bench, checked
from rxlearn.separation.refiner import Refiner, features
from rxlearn.separation.trials import draw_trial
from rxlearn.training.settings import TrainingSettings

_WORTH_MENDING = (2e-3, 0.12)
_WORTH_KEEPING = 0.9  # of the errors without it
_STEPS_A_BLOCK = 4
_PURPOSE = 9


def with_refiner(
    separator: PriorSeparator,
    bench: Bench,
    fitted_on: Sequence[Samples],
    settings: TrainingSettings,
    progress: Callable[[float], None],
) -> PriorSeparator:
    """`separator`, whose one plan came from `bench`, with a network at the steps where that is better."""
    (plan,) = separator.plans
    places = [
        place for place, step in enumerate(plan.steps) if _WORTH_MENDING[0] < step.ber < _WORTH_MENDING[1]
    ]
    if not places or settings.steps is None:
        return separator
    # Deferred because torch takes seconds to load, and there may be nothing for it to do.
    from rxlearn.training.symbol_rate import train_symbol_network

    count = max(settings.steps // _STEPS_A_BLOCK, 10)

    def block(number: int) -> tuple[Reals, Integers]:
        level = plan.steps[places[number % len(places)]].sinr_db
        trial = draw_trial(fitted_on, plan.signal, level, (settings.seed, _PURPOSE, number))
        return features(trial.mixture, trial.receive(separator)), trial.sent()[:, 0]

    blocks = []
    for each in ordered_map(block, range(count), fork=True):
        blocks.append(each)
        progress(0.3 * len(blocks) / count)
    graph = train_symbol_network(
        blocks, len(plan.signal.points), settings, lambda done: progress(0.3 + 0.6 * done)
    )
    refining = replace(plan, steps=tuple(replace(step, refine=True) for step in plan.steps))
    refined, steps = replace(separator, plans=(refining,), refiner=Refiner(graph)), list(plan.steps)
    rates = ordered_map(lambda place: [checked(bench, each, place) for each in (separator, refined)], places)
    for place, (old, new) in zip(places, rates, strict=True):
        if new < _WORTH_KEEPING * old:
            steps[place] = replace(steps[place], refine=True, ber=steps[place].ber * new / old)
    if not any(step.refine for step in steps):
        return separator
    return replace(refined, plans=(replace(plan, steps=tuple(steps)),))
