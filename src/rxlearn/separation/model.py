"""A learned interferer, and its folder."""

import os
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rxlearn.dsp.arrays import Samples
from rxlearn.dsp.bands import Band
from rxlearn.dsp.units import format_si
from rxlearn.errors import RxlearnError
from rxlearn.priors.interface import Prior
from rxlearn.priors.keyed import Keyed
from rxlearn.priors.multicarrier import Multicarrier
from rxlearn.priors.patches import Patches
from rxlearn.priors.polar import Polar
from rxlearn.runtime.waveforms import Build, WaveformNetwork
from rxlearn.separation.default import PriorSeparator
from rxlearn.separation.diffusion import DiffusionPrior
from rxlearn.separation.fast_rgs import smoothed_descent
from rxlearn.separation.linear import LinearSeparator
from rxlearn.separation.methods import LINEAR, METHODS, NEURAL, SCORE_BASED, Method, served_by
from rxlearn.separation.neural import Neural
from rxlearn.separation.plan import Calibration, Plan, Step
from rxlearn.separation.recordings import RATE_TOLERANCE
from rxlearn.separation.refiner import Refiner
from rxlearn.separation.rgs import Descent
from rxlearn.separation.separator import Separator
from rxlearn.separation.wanted import WantedSignal
from rxlearn.separation.waveform import WaveformSeparator
from rxlearn.store import ModelCard, read_arrays, read_card, read_onnx, write_model
from rxlearn.store.card import damaged
from rxlearn.store.folder import CARD, ONNX

TASK = "interference"
_WEIGHTS = "network."
_KINDS: dict[str, Any] = {prior.kind: prior for prior in (Keyed, Multicarrier, Patches, Polar)}


@dataclass(frozen=True, eq=False)
class InterferenceModel:
    """What `learn` found.

    Attributes:
        method: The receiver that it was learned for.
        signal: The wanted signal that it was tuned to, if any. It serves others too.
        rate_hz: The recording's sample rate, if known. Captures must have the same.
        frequency_hz: The recording's centre frequency, if known.
        samples: How many it learned from.
        neural: A published method's network. `default` then has only the spectrum and the plans.
    """

    method: Method
    default: PriorSeparator
    signal: WantedSignal | None
    rate_hz: float | None
    frequency_hz: float | None
    samples: int
    seed: int
    neural: Neural | None = None

    @property
    def plan(self) -> Plan:
        """The held-out results: for `signal`, or for a stand-in under the strongest emitter."""
        return self.default.plans[0]

    @property
    def gain_db(self) -> float | None:
        """The SINR saved over the linear MMSE filter at a bit error rate of 1e-2, on held-out data."""
        reach, baseline = self.plan.reach_db, self.plan.lmmse_reach_db
        if reach is None:
            return None
        return (self.plan.steps[-1].sinr_db if baseline is None else baseline) - reach

    @property
    def scores(self) -> dict[str, float | None]:
        """The held-out results, as `model.json` and `--json` give them."""
        plan = self.plan
        return {"reach_db": plan.reach_db, "lmmse_reach_db": plan.lmmse_reach_db, "gain_db": self.gain_db}

    def separator(
        self, method: Method | None = None, rate_hz: float | None = None, frequency_hz: float | None = None
    ) -> Separator:
        """The receiver named by `method`, or the model's own, for a capture of this rate and tuning."""
        if rate_hz and self.rate_hz and abs(rate_hz / self.rate_hz - 1) > RATE_TOLERANCE:
            ours, theirs = (format_si(each, "S/s", 7) for each in (self.rate_hz, rate_hz))
            raise RxlearnError(
                f"it is sampled at {theirs} and the model was learned at {ours}; "
                "learn from a recording at the same rate"
            )
        method = method or self.method
        if method not in METHODS:
            raise RxlearnError(f"no method is called {method!r}; choose from {', '.join(METHODS)}")
        if method not in (served := served_by(self.method)):
            raise RxlearnError(
                f"a model learned for {self.method} serves {', '.join(served)}; "
                f"for {method}, run `rxlearn learn --method {method}`"
            )
        shift = self._shift(rate_hz, frequency_hz)
        default = _moved(self.default, shift) if shift else self.default
        if method in LINEAR:
            return LinearSeparator(default.spectrum if method == "lmmse" else None)
        if self.neural:
            plan = default.plans[self.neural.tried(self.method).index(method)]
            only_for = None if self.neural.network.build.sources == 1 else plan.signal
            estimator = self.neural.estimator(method, shift, self.seed)
            return WaveformSeparator(method, estimator, default.spectrum, plan, only_for)
        return default if method == "default" else replace(default, refiner=None, solver=smoothed_descent)

    def sample(self, count: int, seed: int = 0) -> Samples:
        """Draw (sources, `count`) from a diffusion prior: the interferer, then any learned wanted signal."""
        if not (self.neural and self.neural.descent):
            raise RxlearnError("only a diffusion prior can be drawn from; learn one with --method alpha-rgs")
        return DiffusionPrior(self.neural.network).sample(count, np.random.default_rng(seed))

    def signal_at(self, rate_hz: float | None, frequency_hz: float | None) -> WantedSignal | None:
        """`signal` as a receiver with this tuning hears it."""
        return self.signal and _moved_signal(self.signal, self._shift(rate_hz, frequency_hz))

    def tried_at(self, rate_hz: float | None, frequency_hz: float | None) -> WantedSignal:
        """`signal_at`, or the stand-in if it has no signal."""
        return _moved_signal(self.plan.signal, self._shift(rate_hz, frequency_hz))

    def _shift(self, rate_hz: float | None, frequency_hz: float | None) -> float:
        rate_hz = rate_hz or self.rate_hz
        if not (frequency_hz and self.frequency_hz and rate_hz):
            return 0
        return (self.frequency_hz - frequency_hz) / rate_hz

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model's folder, whole or not at all."""
        default, arrays = self.default, {"spectrum": self.default.spectrum}
        for number, prior in enumerate(default.priors):
            arrays |= {f"prior{number}.{name}": value for name, value in _arrays(prior).items()}
        graph, neural = default.refiner.graph if default.refiner else None, {}
        if self.neural:
            network, descent = self.neural.network, self.neural.descent
            arrays |= {_WEIGHTS + name: each for name, each in network.weights.items()}
            graph, neural = (
                network.graph,
                {"build": asdict(network.build), "descent": descent and asdict(descent)},
            )
        card = ModelCard(
            TASK,
            self.method,
            arguments={
                "priors": [prior.kind for prior in default.priors],
                "plans": [asdict(plan) for plan in default.plans],
                "network": default.refiner is not None,
                **neural,
            },
            preprocessing={"rate_hz": self.rate_hz, "frequency_hz": self.frequency_hz},
            recipe={"signal": self.signal and asdict(self.signal), "samples": self.samples},
            seed=self.seed,
            scores=self.scores,
        )
        write_model(Path(folder), card, arrays, graph)


def load_interference(folder: str | os.PathLike[str]) -> InterferenceModel:
    """The model that `rxlearn learn` wrote into `folder`."""
    folder = Path(folder)
    card = read_card(folder)
    if card.task != TASK:
        raise RxlearnError(
            f"{folder}: it is a model for {card.task}; give a folder that `rxlearn learn` wrote"
        )
    arrays = read_arrays(folder)
    try:
        priors = tuple(
            _prior(kind, arrays, f"prior{number}.") for number, kind in enumerate(card.arguments["priors"])
        )
        plans = tuple(_plan(plan, len(priors)) for plan in card.arguments["plans"])
        refiner = Refiner(read_onnx(folder), str(folder / ONNX)) if card.arguments["network"] else None
        signal = card.recipe["signal"] and WantedSignal(**card.recipe["signal"])
        rate_hz, frequency_hz = (
            card.preprocessing[name] and float(card.preprocessing[name])
            for name in ("rate_hz", "frequency_hz")
        )
        method, separator = (
            METHODS[METHODS.index(card.architecture)],
            PriorSeparator(arrays["spectrum"], priors, plans, refiner),
        )
        if not (plans and all(plan.steps for plan in plans)):
            raise ValueError("no plan")
        neural = _neural(folder, card, arrays) if method in NEURAL else None
        if neural and len(plans) != len(neural.tried(method)):
            raise ValueError("a plan is missing")
        return InterferenceModel(
            method,
            separator,
            signal,
            rate_hz,
            frequency_hz,
            int(card.recipe["samples"]),
            card.seed or 0,
            neural,
        )
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise damaged(folder / CARD, "it does not describe the priors beside it") from error


def _neural(folder: Path, card: ModelCard, arrays: dict[str, NDArray[Any]]) -> Neural:
    weights = {
        name.removeprefix(_WEIGHTS): each for name, each in arrays.items() if name.startswith(_WEIGHTS)
    }
    network = WaveformNetwork(
        read_onnx(folder), weights, Build(**card.arguments["build"]), str(folder / ONNX)
    )
    return Neural(network, Descent(**card.arguments["descent"]) if card.architecture in SCORE_BASED else None)


def _arrays(prior: Any) -> dict[str, NDArray[Any]]:
    values = {field.name: getattr(prior, field.name) for field in fields(prior)}
    band = values.pop("band")
    return {name: np.asarray(value) for name, value in (values | asdict(band)).items()}


def _prior(kind: str, arrays: dict[str, NDArray[Any]], prefix: str) -> Prior:
    values: dict[str, Any] = {
        name.removeprefix(prefix): each if each.ndim else each.item()
        for name, each in arrays.items()
        if name.startswith(prefix)
    }
    prior: Prior = _KINDS[kind](band=Band(values.pop("center"), values.pop("decimation")), **values)
    return prior


def _plan(record: dict[str, Any], priors: int) -> Plan:
    steps = []
    for step in record["steps"]:
        route = tuple(range(priors).index(number) for number in step["route"])
        calibration = Calibration(**{name: float(value) for name, value in step["calibration"].items()})
        if not (0 < calibration.slope < 100 and 0 < calibration.knee < 1e9):
            raise ValueError("calibration")
        steps.append(
            Step(
                float(step["sinr_db"]),
                route,
                calibration,
                bool(step["search"]),
                bool(step["refine"]),
                float(step["ber"]),
                float(step["lmmse_ber"]),
            )
        )
    return Plan(WantedSignal(**record["signal"]), tuple(steps))


def _moved_signal(signal: WantedSignal, shift: float) -> WantedSignal:
    return replace(signal, offset=signal.offset + shift) if abs(signal.offset + shift) <= 0.5 else signal


def _moved(separator: PriorSeparator, shift: float) -> PriorSeparator:
    """For a receiver tuned elsewhere, which hears the interferer `shift` cycles a sample higher."""
    if abs(shift) >= 0.5:
        raise RxlearnError(
            "it is tuned too far from the recording that the model was learned on; learn at this tuning"
        )
    priors: list[Any] = list(separator.priors)
    plans = [replace(plan, signal=_moved_signal(plan.signal, shift)) for plan in separator.plans]
    return PriorSeparator(
        np.roll(separator.spectrum, round(shift * len(separator.spectrum))),
        tuple(replace(prior, band=prior.band.moved(shift)) for prior in priors),
        tuple(plans),
        separator.refiner,
    )
