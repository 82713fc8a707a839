"""The talk's second half: supervised separators, a diffusion prior's samples, and alpha-RGS."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from rxlearn.captures import ReadOptions
from rxlearn.datasets.identity import combined
from rxlearn.dsp.arrays import Samples
from rxlearn.dsp.spectra import decibels, power
from rxlearn.errors import RxlearnError
from rxlearn.experiments.setting import Result, Setting
from rxlearn.report.receivers import curves_sheet
from rxlearn.report.sheet import Curves, Series, Sheet, Table
from rxlearn.separation.block import Block
from rxlearn.separation.diffusion import WANTED
from rxlearn.separation.evaluation import InterferenceEvaluation, evaluate_interference, measure
from rxlearn.separation.learning import learn
from rxlearn.separation.methods import NEURAL, Method
from rxlearn.separation.model import InterferenceModel, load_interference
from rxlearn.separation.recordings import Recordings, at_unit_power, read_recordings
from rxlearn.separation.separator import EDGE_SYMBOLS, Separator, inner
from rxlearn.separation.trials import Trial, draw_stretch
from rxlearn.separation.wanted import OFDM, WantedSignal
from rxlearn.store.folder import CARD
from rxlearn.synthesis.draws import noise
from rxlearn.synthesis.ofdm import Ofdm
from rxlearn.training.hardware import choose_device

_QPSK = WantedSignal()
_QUICK_STEPS, _DRAWN_SYMBOLS = 800, 1024
_RGS_FRAME, _RGS_SPAN = 2560, 4  # samples, and the symbols that its pulse lasts


def _count(setting: Setting) -> int:
    return 2**19 if setting.quick else 2**21


def _random(signal: WantedSignal, count: int, seed: int) -> Samples:
    return signal.transmit_random(int(count / signal.period), np.random.default_rng(seed))


def _recorded(setting: Setting, simulated: Samples) -> tuple[Recordings, Recordings]:
    """The user's interferer or the `simulated` one: a part to learn from, and a later one to test on."""
    read = read_recordings(setting.data or simulated, ReadOptions())
    early, late = read.split()
    # A trial's SINR is set against unit power, and the interferer may fade over the recording.
    return replace(read, pieces=(tuple(early),)), replace(read, pieces=(tuple(at_unit_power(late)),))


def _learned(
    setting: Setting, early: Recordings, methods: Sequence[Method], learned_score: bool = False
) -> list[InterferenceModel]:
    """Networks have their published size only where there is a GPU to train them."""
    models, known = [], combined([each.tobytes() for each in early.pieces[0]])[:12]
    for number, method in enumerate(methods):
        full = not setting.quick and (method not in NEURAL or choose_device(setting.device).type == "cuda")
        folder = setting.folder / "work" / known / f"{method}-{setting.quick}-{full}-{setting.seed}".lower()
        models.append(
            load_interference(folder)
            if (folder / CARD).exists()
            else learn(
                early,
                _QPSK,
                method=method,
                size="full" if full else "small",
                steps=_QUICK_STEPS if setting.quick and method in NEURAL else None,
                learned_score=learned_score,
                seed=setting.seed,
                device=setting.device,
                output=folder,
                progress=setting.stage(method, number, len(methods)),
            )
        )
    return models


def _result(name: str, evaluation: InterferenceEvaluation, models: Sequence[InterferenceModel]) -> Result:
    builds = {each.method: each.neural.network.build for each in models if each.neural}
    sheet = curves_sheet(evaluation)
    facts = [
        *sheet.facts,
        *(f"{each.size} {method} after {each.steps:,} steps" for method, each in builds.items()),
    ]
    networks = {method: vars(build) for method, build in builds.items()}
    sheet = replace(sheet, name=name, path="", facts=facts, kind="experiment")
    return sheet, evaluation.to_dict() | {"networks": networks}


def curves(setting: Setting) -> Result:
    """QPSK under OFDM, by the matched filter, LMMSE, the UNet, the WaveNet and the default."""
    rng, count = np.random.default_rng(setting.seed), _count(setting)
    ofdm = Ofdm(64, 52, 16, 1.0, pilot_spacing=14).transmit(count, rng)
    early, late = _recorded(setting, ofdm + np.float32(10**-1.5) * noise(rng, count))
    models = _learned(setting, early, ("default", "unet", "wavenet"))
    evaluation = evaluate_interference(
        models,
        late,
        frames=1 if setting.quick else 8,
        seed=setting.seed,
        progress=lambda done: setting.report("Trials", done),
    )
    return _result("Supervised separators", evaluation, models)


def short_trial(pieces: Sequence[Samples], sinr_db: float, seed: Sequence[int]) -> Trial:
    """A frame as in the alpha-RGS paper, whose pulse is cut short."""
    rng = np.random.default_rng(seed)
    bits = rng.integers(2, size=2 * _RGS_FRAME // 16, dtype=np.uint8)
    wanted = _QPSK.cut_short(_RGS_SPAN).modulate(bits)
    interferer = np.float32(10 ** (-sinr_db / 20)) * draw_stretch(pieces, _RGS_FRAME, rng)
    return Trial(_QPSK, bits, wanted, wanted + interferer)


def alpha_rgs(setting: Setting) -> Result:
    """Short frames of QPSK under noiseless OFDM, by every score-based method and the default."""
    early, late = _recorded(setting, _random(WantedSignal(OFDM), _count(setting), setting.seed))
    default, diffusion = models = _learned(setting, early, ("default", "alpha-rgs"))
    neural = diffusion.neural
    assert neural and neural.descent
    plain = replace(diffusion, neural=replace(neural, descent=replace(neural.descent, omega=1)))
    baselines: tuple[Method, ...] = ("basis", "reverse-diffusion", "lmmse", "matched")
    separators: dict[str, Separator] = {
        "default": default.separator(),
        "fast-rgs": default.separator("fast-rgs"),
        "alpha-rgs": diffusion.separator(),
        "omega 1": plain.separator(),
    } | {method: diffusion.separator(method) for method in baselines}
    levels = [float(level) for level in range(-24, -2, 3)]

    def draw(level: float, number: int) -> Trial:
        return short_trial(late.pieces[0], level, (setting.seed, number))

    frames, report = 4 if setting.quick else 64, partial(setting.report, "Trials")
    # In so short a frame the ends matter, and the paper's count may include them.
    counts = measure(separators, draw, levels, frames, report, edges=(EDGE_SYMBOLS, 0))
    middle, whole = (InterferenceEvaluation(late.names, _QPSK, tuple(levels), *each) for each in counts)
    sheet, results = _result("Alpha-RGS", middle, models)
    table = replace(
        curves_sheet(whole).tables[1], title="Bit error rate with the 8 symbols at each end counted"
    )
    return replace(sheet, tables=[*sheet.tables, table]), results | {"whole_frames": whole.to_dict()}


def diffusion_samples(setting: Setting) -> Result:
    """What a diffusion prior draws once it has learned QPSK."""
    if setting.data:
        raise RxlearnError("this experiment makes its own QPSK; leave out --data")
    early, _ = _recorded(setting, _random(_QPSK, _count(setting), setting.seed))
    (model,) = _learned(setting, early, ["alpha-rgs"], learned_score=True)
    drawn = model.sample(16 * _DRAWN_SYMBOLS, setting.seed)[WANTED]
    symbols = inner(Block(drawn, _QPSK, 0, None).plain()[:, 0])
    misses = power(symbols[:, None] - _QPSK.points)
    error_db, shares = (
        float(decibels(misses.min(axis=1).mean())),
        np.bincount(misses.argmin(axis=1), minlength=4) / len(symbols),
    )
    rows = [[f"{point:.2f}", f"{share:.1%}"] for point, share in zip(_QPSK.points, shares, strict=True)]
    sheet = Sheet(
        "Samples of a diffusion prior",
        f"{len(symbols):,} symbols, {error_db:.1f} dB from their nearest points",
        tables=[Table("Points", ["Point", "Share"], rows)],
        curves=[
            Curves("Q", "I", [Series("drawn", symbols.real.tolist(), symbols.imag.tolist())], joined=False)
        ],
    )
    return sheet, {"error_db": error_db, "shares": shares.tolist()}
