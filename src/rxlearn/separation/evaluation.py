"""Bit error rate and mean squared error against SINR, for models and the two textbook receivers."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from rxlearn.captures import ReadOptions
from rxlearn.dsp.arrays import Reals
from rxlearn.dsp.spectra import decibels, power
from rxlearn.errors import RxlearnError
from rxlearn.parallel import ordered_map
from rxlearn.separation.methods import LINEAR, Method, served_by
from rxlearn.separation.model import InterferenceModel, load_interference
from rxlearn.separation.plan import reach_db
from rxlearn.separation.recordings import Recordings, Source, read_recordings
from rxlearn.separation.separator import EDGE_SYMBOLS, Separator
from rxlearn.separation.trials import FEWEST_SYMBOLS, Trial, draw_trial
from rxlearn.separation.wanted import WantedSignal, waveform

AnyModel = InterferenceModel | str | os.PathLike[str]
_Score = tuple[float, float, float, int]  # bit error rate, squared error, seconds a sample, bits
CHALLENGE_LEVELS_DB = tuple(range(-30, 1, 3))
MSE_FLOOR_DB = -50.0


@dataclass(frozen=True)
class Curve:
    """One receiver at each level.

    Attributes:
        mse_db: The error of the cleaned signal, over a wanted signal of about unit power.
        reach_db: The SINR, interpolated, down to which the bit error rate stays under 1e-2; or None.
        mse_score_db: The mean of `mse_db` with each taken as at least -50, as the RF Challenge scores it.
        samples_per_second: On one core.
    """

    ber: tuple[float, ...]
    mse_db: tuple[float, ...]
    reach_db: float | None
    mse_score_db: float
    samples_per_second: float = field(default=0.0, compare=False)


@dataclass(frozen=True)
class InterferenceEvaluation:
    """`curves` by method, the models' own first, from `bits` bits at each of the levels `sinr_db`."""

    recordings: tuple[str, ...]
    signal: WantedSignal
    sinr_db: tuple[float, ...]
    bits: int
    curves: dict[str, Curve]

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "signal": vars(self.signal),
            "curves": {name: vars(each) for name, each in self.curves.items()},
        }


def evaluate_interference(
    model: AnyModel | Sequence[AnyModel] | Mapping[str, AnyModel],
    recordings: Source | Sequence[Source] | Recordings,
    signal: WantedSignal | None = None,
    *,
    methods: Sequence[Method] = (),
    sinr_db: Sequence[float] = CHALLENGE_LEVELS_DB,
    frames: int = 8,
    seed: int = 0,
    options: ReadOptions = ReadOptions(),
    progress: Callable[[float], None] | None = None,
) -> InterferenceEvaluation:
    """Bury `signal`, by default the first model's, under `frames` stretches of `recordings` at each level.

    The recordings hold the interferer alone, and should be others than the models learned from. Timing, phase
    and gain are given, and the first and last 8 symbols of a frame are not counted. `methods` adds other
    receivers that the models serve, such as "basis" beside "alpha-rgs". The curves of models that share a
    method are told apart by their keys in a mapping, or else by their paths or places.
    """
    if not isinstance(model, Mapping):
        given = [model] if isinstance(model, InterferenceModel | str | os.PathLike) else model
        model = {
            str(place if isinstance(each, InterferenceModel) else each): each
            for place, each in enumerate(given, 1)
        }
    models = [
        each if isinstance(each, InterferenceModel) else load_interference(each) for each in model.values()
    ]
    levels = sorted(map(float, sinr_db))
    if not (models and levels) or frames < 1 or seed < 0 or not all(abs(level) <= 80 for level in levels):
        raise RxlearnError(
            "evaluating needs a model, at least one frame, a seed of 0 or more, and levels within 80 dB of 0"
        )
    read = read_recordings(recordings, options)
    wanted = signal or models[0].tried_at(read.rate_hz, read.frequency_hz)
    stretches = [piece for pieces in read.pieces for piece in pieces]
    if max(map(len, stretches)) < (needed := round((FEWEST_SYMBOLS + 1) * wanted.period)):
        raise RxlearnError(f"{read.names[0]}: it is too short to test on; record at least {needed:,} samples")
    separators = {}
    for label, each in zip(model, models, strict=True):
        name: str = each.method
        if sum(other.method == each.method for other in models) > 1:
            name += f" {label}"
        separators[name] = each.separator(None, read.rate_hz, read.frequency_hz)
    for method in (*methods, *LINEAR):
        server = next((each for each in models if method in served_by(each.method)), models[0])
        separators.setdefault(method, server.separator(method, read.rate_hz, read.frequency_hz))

    def trial(level: float, number: int) -> Trial:
        return draw_trial(stretches, wanted, level, (seed, number))

    (counted,) = measure(separators, trial, levels, frames, progress)
    return InterferenceEvaluation(read.names, wanted, tuple(levels), *counted)


def measure(
    separators: Mapping[str, Separator],
    draw: Callable[[float, int], Trial],
    levels: list[float],
    frames: int,
    progress: Callable[[float], None] | None,
    edges: Sequence[int] = (EDGE_SYMBOLS,),
) -> list[tuple[int, dict[str, Curve]]]:
    """For each of `edges`, the symbols left out at a frame's ends: the bits at a level, and the curves.

    `draw` makes a trial from a level and a number.
    """

    def scores(number: int) -> list[list[_Score]]:
        trial = draw(levels[number // frames], number)
        return [_scores(trial, separator, edges) for separator in separators.values()]

    rows = []
    for row in ordered_map(scores, range(len(levels) * frames), fork=True):
        rows.append(row)
        if progress:
            progress(len(rows) / (len(levels) * frames))
    means = np.reshape(rows, (len(levels), frames, len(separators), len(edges), 4)).mean(axis=1)
    return [
        (
            int(bits[0, 0]) * frames,
            dict(zip(separators, map(partial(_curve, levels), rates, errors, paces), strict=True)),
        )
        for rates, errors, paces, bits in means.transpose(2, 3, 1, 0)
    ]


def _scores(trial: Trial, separator: Separator, edges: Sequence[int]) -> list[_Score]:
    started, signal = time.thread_time(), trial.signal
    reception = trial.receive(separator)
    pace = (time.thread_time() - started) / len(trial.mixture)
    errors = power(waveform(reception.link, reception.sent()) - trial.wanted)

    def without(edge: int) -> _Score:
        cut, bits = round(edge * signal.period), len(trial.bits) - 2 * edge * signal.bits_per_symbol
        return trial.error_rate(reception, edge), float(errors[cut : -cut or None].mean()), pace, bits

    return [*map(without, edges)]


def _curve(levels: list[float], rates: Reals, errors: Reals, paces: Reals) -> Curve:
    errors_db = decibels(errors + 1e-10)
    return Curve(
        tuple(rates.tolist()),
        tuple(errors_db.tolist()),
        reach_db(levels, rates.tolist()),
        float(np.maximum(errors_db, MSE_FLOOR_DB).mean()),
        1 / max(float(paces.mean()), 1e-12),
    )
