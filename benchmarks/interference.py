"""`learn` and `demodulate` on simulated interferers: other signals, a moved interferer, LLRs and speed.

Run it with `python benchmarks/interference.py` on an idle Linux machine. It takes about five minutes
on two cores, and exits with 1 if a goal is missed.
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from timing import run

import rxlearn
from rxlearn import WantedSignal
from rxlearn.dsp.tuning import tone
from rxlearn.separation.plan import working_range
from rxlearn.synthesis.analog import Fm, Programme
from rxlearn.synthesis.draws import noise
from rxlearn.synthesis.fsk import Fsk
from rxlearn.synthesis.linear import Linear
from rxlearn.synthesis.ofdm import Ofdm

INTERFERERS = {
    "gfsk": (Fsk(2, 1 / 11.3, 0.7, "gaussian", 0.5), 0.007),
    "8psk": (Linear("8psk", 1 / 7.4, rolloff=0.25), -0.011),
    "ofdm": (Ofdm(128, 100, 16, 0.9, pilot_spacing=12), 0.002),
    "fm": (Fm(Programme("speech", 1 / 300e3), 5e3), -0.004),
}
WANTED = {
    "bpsk": WantedSignal("bpsk", 12.5, 0.35),
    "qpsk": WantedSignal("qpsk", 16, 0.5),
    "16qam": WantedSignal("16qam", 20, 0.3),
    "ofdm": WantedSignal("ofdm-qpsk"),
}
RECORDED, LATER, FLOOR = 1_500_000, 500_000, 10**-1.5
LEVELS_DB = list(range(-36, 16, 3))
WAVENET_SAMPLES_A_SECOND = 16_000
RXLEARN = (sys.executable, "-m", "rxlearn")


def heard(clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (clean + FLOOR * noise(rng, len(clean))).astype(np.complex64)


class Score(NamedTuple):
    """The lowest SINR with 99 bits in 100 right, the levels above it that fail, and linear MMSE's lowest."""

    reach_db: float
    holes_db: list[float]
    linear_db: float
    mse_saved_db: float

    def __str__(self) -> str:
        holes = f" (fails {self.holes_db[0]:+.0f} to {self.holes_db[-1]:+.0f})" if self.holes_db else ""
        return f"{self.reach_db:+.0f}{holes} / {self.linear_db:+.0f} / {self.mse_saved_db:.0f}"


def score(model: Path, later: np.ndarray, signal: WantedSignal) -> Score:
    curves = rxlearn.evaluate_interference(model, later, signal, sinr_db=LEVELS_DB, frames=2).curves
    (reach, holes), (linear, _) = (
        working_range(LEVELS_DB, curves[name].ber) for name in ("default", "lmmse")
    )
    saved = curves["lmmse"].mse_score_db - curves["default"].mse_score_db
    return Score(np.inf if reach is None else reach, holes, np.inf if linear is None else linear, saved)


def other_signals(name: str, model: Path, later: np.ndarray) -> bool:
    scores = {wanted: score(model, later, signal) for wanted, signal in WANTED.items()}
    cells = [f"{wanted} {each}" for wanted, each in scores.items()]
    print(f"{name}, dB of SINR at 1e-2 / for LMMSE / of MSE saved: " + ", ".join(cells), flush=True)
    return all(each.reach_db < each.linear_db + 1 and each.mse_saved_db > 2 for each in scores.values())


def moved(name: str, model: Path, clean: np.ndarray, rng: np.random.Generator) -> bool:
    """The receiver's own noise stays as it was, so a weaker interferer is also a noisier one."""
    changes = {
        "0.05% of the rate higher": tone(0.0005, len(clean)),
        "0.2% lower": tone(-0.002, len(clean)),
        "6 dB weaker": 0.5,
        "6 dB stronger": 2,
        "fading by 6 dB": 10 ** (3 / 20 * np.sin(2 * np.pi * np.arange(len(clean)) / 60_000)),
    }
    scores = {how: score(model, heard(clean * by, rng), WANTED["qpsk"]) for how, by in changes.items()}
    print(f"{name}, moved: " + ", ".join(f"{how} {each}" for how, each in scores.items()), flush=True)
    return all(each.reach_db < each.linear_db - 9 for each in scores.values())


def mixture(
    later: np.ndarray, sinr_db: float, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    bits = rng.integers(2, size=count // 8, dtype=np.uint8)
    start = rng.integers(len(later) - count + 1)
    return bits, WANTED["qpsk"].modulate(bits) + np.float32(10 ** (-sinr_db / 20)) * later[start:][:count]


def calibration(name: str, model: Path, later: np.ndarray, rng: np.random.Generator) -> None:
    chances, wrong = [], []
    for sinr_db in range(-35, 1, 5):
        bits, samples = mixture(later, sinr_db, 160_000, rng)
        result = rxlearn.demodulate(samples, WANTED["qpsk"], model, aligned=True)
        chances.append(np.exp(-np.logaddexp(0, np.abs(result.llrs))))
        wrong.append(result.bits != bits)
    chances, wrong = np.concatenate(chances), np.concatenate(wrong)
    groups = np.digitize(chances, [1e-3, 1e-2, 1e-1])
    cells = [f"{chances[groups == n].mean():.1e} -> {wrong[groups == n].mean():.1e}" for n in range(4)]
    print(f"{name}, errors that the LLRs expect -> found: " + ", ".join(cells), flush=True)


def speed(name: str, model: Path, later: np.ndarray, folder: Path, rng: np.random.Generator) -> bool:
    """A capture that passes through every level from -30 to 0 dB, as the work depends on the level."""
    cells, slowest = [], np.inf
    for count in (40_960, 400_000):
        path = folder / "capture.cf32"
        np.concatenate([mixture(later, level, count, rng)[1] for level in range(-30, 1, 3)]).tofile(path)
        command = (*RXLEARN, "demodulate", path, "--signal", "qpsk", "--sps", 16, "--interference", model)
        (aligned, megabytes, _), (blind, _, _) = (
            run(*command, "-o", folder, *how) for how in (["--aligned"], [])
        )
        started = time.perf_counter()
        rxlearn.demodulate(path, WANTED["qpsk"], model, aligned=True)
        ratios = (
            11 * count / np.array([aligned, blind, time.perf_counter() - started]) / WAVENET_SAMPLES_A_SECOND
        )
        cells.append(
            f"{11 * count:,} samples: command {ratios[0]:.0f} in {megabytes:.0f} MB, "
            f"synchronising {ratios[1]:.0f}, Python {ratios[2]:.0f}"
        )
        slowest = ratios[0]
    print(f"{name}, times WaveNet's speed: " + "; ".join(cells), flush=True)
    return slowest >= 30


def main() -> int:
    met = []
    with tempfile.TemporaryDirectory() as scratch:
        folder, model = Path(scratch), Path(scratch, "model")
        for name in sys.argv[1:] or INTERFERERS:
            (transmitter, offset), rng = INTERFERERS[name], np.random.default_rng(list(name.encode()))
            clean = transmitter.transmit(RECORDED + LATER, rng) * tone(offset, RECORDED + LATER)
            clean /= np.sqrt(np.mean(np.abs(clean) ** 2))
            heard(clean[:RECORDED], rng).tofile(folder / "alone.cf32")
            seconds, megabytes, _ = run(*RXLEARN, "learn", folder / "alone.cf32", "-o", model)
            print(f"{name}, learned without --signal in {seconds:.0f} s and {megabytes:.0f} MB", flush=True)
            later = heard(clean[RECORDED:], rng)
            met += [
                seconds < 300,
                other_signals(name, model, later),
                moved(name, model, clean[RECORDED:], rng),
            ]
            calibration(name, model, later, rng)
            met.append(speed(name, model, later, folder, rng))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
