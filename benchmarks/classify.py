"""`classify` against a bare spectrogram on 1 GiB, and against importing scipy.signal on a short file.

Run it with `python benchmarks/classify.py` on an idle Linux machine with 16 GB of memory.
It exits with 1 if a goal is missed.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import signal
from timing import run

import rxlearn
from rxlearn.synthesis.draws import noise
from rxlearn.synthesis.emitters import emit

BLOCK, BURSTS, MOST_MEGABYTES = 1 << 22, 36, 500
MODULATIONS = ("qpsk", "2fsk", "ook", "ofdm", "16qam", "fm", "chirp", "bpsk", "msk")
RXLEARN = (sys.executable, "-m", "rxlearn", "classify", "--json")


def add_burst(samples: np.ndarray, number: int, rng: np.random.Generator) -> None:
    count = min(int(rng.integers(20_000, 400_000)), len(samples) // 2)
    start = int(rng.integers(len(samples) - count))
    center = (number * 0.618 % 1 - 0.5) * 0.8
    modulation = MODULATIONS[number % len(MODULATIONS)]
    emit(samples, modulation, [(start, start + count)], center, rng.uniform(0.01, 0.06), 20, rng)


def write_large(path: Path, rng: np.random.Generator) -> None:
    blocks = 2**30 // BLOCK // (2 if path.suffix == ".cu8" else 8)
    owners = np.sort(rng.integers(blocks, size=BURSTS))
    with path.open("wb") as file:
        for block in range(blocks):
            samples = noise(rng, BLOCK)
            for number in np.flatnonzero(owners == block):
                add_burst(samples, int(number), rng)
            if path.suffix == ".cu8":
                samples = (samples.view(np.float32) * 8 + 128).clip(0, 255).astype(np.uint8)
            file.write(samples.tobytes())


def bare_spectrogram(path: Path, block_samples: int) -> float:
    """Only the calls are timed, not reading or converting."""
    seconds = 0.0
    for block in rxlearn.open_capture(path).blocks(size=block_samples):
        started = time.perf_counter()
        signal.spectrogram(block, nperseg=1024, noverlap=512, return_onesided=False)
        seconds += time.perf_counter() - started
    return seconds


def through_python(path: Path) -> float:
    started = time.perf_counter()
    rxlearn.classify(path)
    return time.perf_counter() - started


def large(path: Path, rng: np.random.Generator) -> bool:
    write_large(path, rng)
    # One call for 1 GiB of cf32, and four for cu8, which would not fit in memory. Then a tuned loop.
    baseline, tuned = bare_spectrogram(path, 1 << 27), bare_spectrogram(path, 1 << 18)
    seconds, megabytes, output = run(*RXLEARN, path)
    print(
        f"1 GiB {path.suffix[1:]}: command {seconds:.1f} s in {megabytes:.0f} MB, "
        f"Python {through_python(path):.1f} s, "
        f"spectrogram {baseline:.1f} s; command / spectrogram {seconds / baseline:.2f} "
        f"({seconds / tuned:.2f} against cache-sized blocks, {tuned:.1f} s); "
        f"{len(json.loads(output)['signals'])} signals for {BURSTS} bursts"
    )
    path.unlink()
    return seconds <= baseline and megabytes < MOST_MEGABYTES


def short(path: Path, rng: np.random.Generator) -> bool:
    samples = noise(rng, 1 << 18)
    for number in range(3):
        add_burst(samples, number, rng)
    samples.tofile(path)
    commands = (*RXLEARN, path), (*RXLEARN[:-1], path), (sys.executable, "-c", "import scipy.signal")
    as_json, as_table, baseline = np.median([[run(*each)[0] for each in commands] for _ in range(7)], axis=0)
    through_python(path)
    print(
        f"262,144 samples: command {as_table:.2f} s ({as_json:.2f} s with --json), "
        f"Python {through_python(path):.2f} s, "
        f"import scipy.signal {baseline:.2f} s; command / import {as_table / baseline:.2f}"
    )
    return max(as_json, as_table) <= 2 * baseline


def main() -> int:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        met = [short(Path(folder, "short.cf32"), rng)]
        met += [large(Path(folder, name), rng) for name in ("large.cf32", "large.cu8")]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
