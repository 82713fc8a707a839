"""Learning an interferer from recordings of it alone."""

import importlib.util
import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from rxlearn.captures import ReadOptions
from rxlearn.dsp.arrays import Reals, Samples
from rxlearn.dsp.spectra import frame_spectra, power_of_two, summed_power
from rxlearn.errors import RxlearnError
from rxlearn.parallel import once, ordered_map
from rxlearn.priors.interface import Prior
from rxlearn.separation.candidates import Emitter, emitter_under, find_emitters, fitters, stand_in
from rxlearn.separation.default import PriorSeparator
from rxlearn.separation.fast_rgs import smoothed_descent
from rxlearn.separation.methods import NEURAL, SCORE_BASED, WITH_PRIORS, Method, Size
from rxlearn.separation.model import TASK, InterferenceModel, load_interference
from rxlearn.separation.neural import Neural
from rxlearn.separation.neural_fitting import checkpoints_of, train_network
from rxlearn.separation.plan import Plan, Step
from rxlearn.separation.planning import Bench, make_plan, measured_plan
from rxlearn.separation.recordings import Recordings, Source, at_unit_power, read_recordings
from rxlearn.separation.refiner_fitting import with_refiner
from rxlearn.separation.request import Request
from rxlearn.separation.trials import FEWEST_SYMBOLS
from rxlearn.separation.wanted import WantedSignal
from rxlearn.separation.waveform import WaveformSeparator
from rxlearn.store.checkpoints import Checkpoints
from rxlearn.store.folder import check_replaceable
from rxlearn.training.settings import TrainingSettings

FEWEST_SAMPLES = 2**15
_NETWORK_SECONDS = 40  # With less time left than this, the network is not begun.


@dataclass(frozen=True)
class _Effort:
    components: int
    frames: int
    network_steps: int


_EFFORTS = {"small": _Effort(64, 1, 0), "full": _Effort(320, 3, 800)}


def learn(
    recordings: Source | Sequence[Source] | Recordings,
    signal: WantedSignal | None = None,
    *,
    method: Method | None = None,
    size: Size | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    start: InterferenceModel | str | os.PathLike[str] | None = None,
    learned_score: bool = False,
    iterations: int | None = None,
    omega: float | None = None,
    seed: int = 0,
    device: str = "auto",
    output: str | os.PathLike[str] | None = None,
    options: ReadOptions = ReadOptions(),
    progress: Callable[[str, float], None] | None = None,
) -> InterferenceModel:
    """Learn an interferer from `recordings` (paths, arrays or captures) that hold it alone.

    Args:
        signal: The wanted signal, to tune the model to. Only the supervised networks must have one.
        method: One of `methods.METHODS`. By default "default", or that of `start`.
        size: For the default, "small" takes seconds. A network is "small" unless "full", its published size.
        minutes: End in about this time. The default leaves out its slower priors; a network trains so long.
        steps: Of a network's training, instead of its own number.
        start: A model, or its folder, whose network to fine-tune.
        learned_score: Alpha-RGS learns the wanted signal's score too, instead of using its closed form.
        iterations: Of alpha-RGS on each block.
        omega: Alpha-RGS's weight on the interferer's prior, instead of kappa^2.
        output: A folder to save the model in. A network's training then resumes if it was interrupted.
        progress: Called with what is being done and the share of that which is done.
    """
    base = load_interference(start) if isinstance(start, str | os.PathLike) else start
    request = Request(
        method=method or (base.method if base else "default"),
        size=size,
        signal=signal,
        minutes=minutes,
        steps=steps,
        base=base,
        learned_score=learned_score,
        iterations=iterations,
        omega=omega,
        seed=seed,
        device=device,
        folder=None if output is None else Path(output),
        report=progress or (lambda doing, done: None),
    )
    if request.folder:
        check_replaceable(request.folder, [TASK], start)
    read = read_recordings(recordings, options)
    early, late = read.split()
    _check_length(read.names[0], len(read), late, request.wanted)
    # A block's step is chosen by its own SINR, so the trials must not take theirs from a louder time.
    late, spectrum = at_unit_power(late), mean_spectrum(early)
    neural, checkpoints = None, Checkpoints(None)
    if request.method in NEURAL:
        checkpoints = checkpoints_of(request, early)
        separator, neural = _with_network(request, early, late, spectrum, checkpoints.file())
    else:
        separator = _with_priors(request, early, late, spectrum)
    model = InterferenceModel(
        request.method, separator, request.wanted, read.rate_hz, read.frequency_hz, len(read), seed, neural
    )
    if request.folder:
        once(partial(model.save, request.folder))
        checkpoints.clear()
    return model


def _emitters(
    signal: WantedSignal | None, spectrum: Reals, late: list[Samples]
) -> list[tuple[Emitter, WantedSignal]]:
    """Each one to learn, with the signal to try under it."""
    if signal:
        return [(emitter_under(signal, spectrum), signal)]
    # A stand-in's symbols must be short enough for the held-out stretch to hold some hundreds.
    most_sps = power_of_two(max(map(len, late)) / 4 / FEWEST_SYMBOLS)
    return [(emitter, stand_in(emitter, most_sps)) for emitter in find_emitters(spectrum)]


def _with_priors(
    request: Request, early: list[Samples], late: list[Samples], spectrum: Reals
) -> PriorSeparator:
    method, signal, seed, report = request.method, request.signal, request.seed, request.report
    started, allowed = time.monotonic(), 60 * request.minutes if request.minutes else math.inf
    samples, effort = np.concatenate(early), _EFFORTS[request.scale]
    emitters, parts = _emitters(signal, spectrum, late)[: None if method in WITH_PRIORS else 1], []
    for number, (emitter, tried) in enumerate(emitters):
        bench = Bench(late, spectrum, tried, effort.frames, seed)
        jobs = fitters(samples, emitter, tried, effort.components, seed, signal is None)
        due = started + allowed * (number + 0.4) / len(emitters)
        priors = _fitted(list(jobs), due, report) if method in WITH_PRIORS else []
        plan = make_plan(bench, priors, partial(report, "Choosing among them"))
        if method == "fast-rgs":
            descending = partial(bench.separator, priors, solver=smoothed_descent)
            plan = measured_plan(
                replace(bench, frames=1), plan.steps, descending, partial(report, "Trying it")
            )
        parts.append((priors, plan))
    separator, left = _joined(spectrum, parts), allowed - (time.monotonic() - started)
    trainable = method == "default" and signal and not signal.is_ofdm and importlib.util.find_spec("torch")
    if not (trainable and effort.network_steps and left > _NETWORK_SECONDS):
        return separator
    settings = TrainingSettings(
        steps=effort.network_steps,
        minutes=left / 180 if request.minutes else None,
        learning_rate=4e-3,
        seed=seed,
        device=request.device,
        precision="32",
        alone=True,
    )
    return with_refiner(separator, bench, early, settings, partial(report, "Training the network"))


def _with_network(
    request: Request, early: list[Samples], late: list[Samples], spectrum: Reals, checkpoint: Path | None
) -> tuple[PriorSeparator, Neural]:
    slow = request.method in SCORE_BASED or request.scale == "full"
    tried = _emitters(request.wanted, spectrum, late)[0][1]
    bench = Bench(late, spectrum, tried, 1 if slow else 3, request.seed, 0.15 if slow else 1)
    neural = train_network(request, early, bench, checkpoint)
    untried = Plan(tried, tuple(Step(level, ()) for level in bench.levels))

    def planned(method: Method) -> Plan:
        separator = WaveformSeparator(method, neural.estimator(method, 0, request.seed), spectrum)
        report = partial(request.report, f"Trying {method}")
        return untried if neural.is_slow else measured_plan(bench, untried.steps, lambda _: separator, report)

    return PriorSeparator(spectrum, (), tuple(map(planned, neural.tried(request.method)))), neural


def mean_spectrum(pieces: list[Samples]) -> Reals:
    """In FFT order. No frame crosses an end of a piece, whose jump would bury the quiet parts."""
    size = min(power_of_two(sum(map(len, pieces)) / 32), power_of_two(max(map(len, pieces))), 2048)
    frames = [frame_spectra(piece, size, size // 2) for piece in pieces if len(piece) >= size]
    return np.asarray(sum(map(summed_power, frames)) / sum(map(len, frames)) + 1e-12, np.float32)


def _fitted(
    jobs: list[Callable[[], Prior | None]], due: float, report: Callable[[str, float], None]
) -> list[Prior]:
    """The priors that suit, of those `jobs` that can begin before the clock reads `due`."""
    priors = []
    fitted = ordered_map(lambda job: job() if time.monotonic() < due else None, jobs, fork=True)
    for done, prior in enumerate(fitted):
        priors += [prior] if prior else []
        report("Fitting priors", (done + 1) / len(jobs))
    return priors


def _check_length(name: str, count: int, held_out: list[Samples], signal: WantedSignal | None) -> None:
    trial = (FEWEST_SYMBOLS + 1) * (signal or WantedSignal()).period
    needed = max(FEWEST_SAMPLES, math.ceil(5 * trial) + 5)
    if count < needed:
        raise RxlearnError(f"{name}: {count:,} samples are too few to learn from; record at least {needed:,}")
    if not any(piece.any() for piece in held_out):
        raise RxlearnError(
            f"{name}: its last fifth is silent, and models are tried on that; cut it with --duration"
        )
    if max(map(len, held_out)) < trial:
        raise RxlearnError(f"{name}: each recording or frame is too short; give one of {needed:,} samples")


def _joined(spectrum: Reals, parts: list[tuple[list[Prior], Plan]]) -> PriorSeparator:
    """One separator from each emitter's priors and plan, with only the priors that some step uses."""
    kept: list[Prior] = []
    plans = []
    for priors, plan in parts:
        used = sorted({number for step in plan.steps for number in step.route})
        places = {number: len(kept) + place for place, number in enumerate(used)}
        steps: list[Step] = [
            replace(step, route=tuple(places[each] for each in step.route)) for step in plan.steps
        ]
        plans.append(replace(plan, steps=tuple(steps)))
        kept += [priors[number] for number in used]
    return PriorSeparator(spectrum, tuple(kept), tuple(plans))
