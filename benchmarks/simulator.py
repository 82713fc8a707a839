"""Examples the simulator makes per CPU second: 1024 samples, every modulation, impairments on.

Run it with `python benchmarks/simulator.py`. It exits with 1 if either way misses the goal.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# TorchSig 2.2.0's best on one server core. A stated figure, not measured by this script.
BASELINE = 174
GOAL = 3500
BATCH, BATCHES = 384, 50


def through_python() -> float:
    """Batches for training, as a data loader asks for them."""
    import numpy as np

    from rxlearn.synthesis import load_recipe, simulate_windows

    recipe, rng = load_recipe("all", length=1024), np.random.default_rng(0)
    start = time.process_time()
    for _ in range(BATCHES):
        simulate_windows(recipe, BATCH, rng)
    return BATCH * BATCHES / (time.process_time() - start)


def through_the_command() -> float:
    """The whole process: starting Python, importing, simulating and writing the file."""
    before = os.times()
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["synth", "all", "--length", "1024", "--json", "-o", Path(folder) / "all.h5"]
        output = subprocess.check_output([sys.executable, "-m", "rxlearn", *arguments])
    after = os.times()
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return json.loads(output)["windows"] / seconds


def main() -> int:
    # Set before NumPy loads: idle BLAS threads spin, and would be charged as CPU time.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    speeds = {"simulate_windows": through_python(), "rxlearn synth": through_the_command()}
    for name, speed in speeds.items():
        print(f"{name:<18}{speed:8,.0f} examples per CPU second, {speed / BASELINE:.0f} times the baseline")
    return int(min(speeds.values()) < GOAL)


if __name__ == "__main__":
    sys.exit(main())
