"""Teaching a published method's network."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from rxlearn.datasets.identity import combined
from rxlearn.dsp.arrays import Samples
from rxlearn.dsp.spectra import power_of_two
from rxlearn.separation.diffusion import SIGMAS
from rxlearn.separation.methods import SUPERVISED
from rxlearn.separation.mixtures import Diffused, Mixtures, longest_example
from rxlearn.separation.neural import Neural
from rxlearn.separation.planning import Bench
from rxlearn.separation.request import Request
from rxlearn.separation.wanted import WantedSignal
from rxlearn.store.checkpoints import Checkpoints
from rxlearn.training.settings import TrainingSettings

_FOLD, _LONGEST_FOLD = 16, 32


def train_network(
    request: Request, early: Sequence[Samples], bench: Bench, checkpoint: Path | None
) -> Neural:
    """Train on the `early` pieces. The bench's held-out ones set the schedule and choose the weights."""
    # Deferred because torch takes seconds to load, and only training needs it.
    from rxlearn.networks import separators
    from rxlearn.training.waveforms import Lessons, train_waveform_network

    base, size, late = request.network, request.scale, bench.held_out
    signal = request.wanted if request.learns_signal else None
    fold = base.build.fold if base else 1 if size == "full" else _fold(signal)
    if request.method in SUPERVISED:
        design = separators.separator(request.method, size, fold)
        # For the RF Challenge's signal this is its range for training, -33 to 3 dB.
        mixtures = partial(Mixtures, signal=bench.signal, range_db=(bench.levels[1], bench.levels[-2]))
        augmented = mixtures(early, augment=request.method == "dilated-wavenet")
        lessons = Lessons(augmented, mixtures(late), longest_example(late))
    else:
        design = separators.denoiser(size, fold, 2 if signal else 1, SIGMAS.tolist())
        lessons = Lessons(Diffused(early, signal), Diffused(late, signal), longest_example(late))
    settings = TrainingSettings(
        steps=request.steps or (None if request.minutes else design.steps),
        minutes=request.minutes,
        seed=request.seed,
        device=request.device,
    )
    network, resumed_from = train_waveform_network(
        design,
        size,
        fold,
        lessons,
        settings,
        weights=base.weights if base else None,
        checkpoint=checkpoint,
        progress=partial(request.report, f"Training {request.method}"),
    )
    return Neural(network, request.descent, resumed_from)


def checkpoints_of(request: Request, early: Sequence[Samples]) -> Checkpoints:
    """The score-based methods share a prior, so each takes up another's checkpoint."""
    known = combined([*(each.tobytes() for each in early), request.network.graph if request.network else b""])
    kind = (
        request.method in SUPERVISED and request.method,
        request.scale,
        request.learns_signal and request.wanted,
    )
    return Checkpoints(request.folder, known, kind, request.steps, float(request.minutes or 0), request.seed)


def _fold(signal: WantedSignal | None) -> int:
    """One symbol where that is a whole number of samples, since the network then knows the timing."""
    if signal is None:
        return _FOLD
    if signal.period % 1 == 0 and signal.period <= _LONGEST_FOLD:
        return int(signal.period)
    return min(power_of_two(signal.period), _FOLD)
