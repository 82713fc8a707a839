"""Timing a command from outside."""

import subprocess
import tempfile
import time
from pathlib import Path


def run(*command: object) -> tuple[float, float, bytes]:
    """Wall seconds, peak megabytes apart from mapped file pages, and the output."""
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen([*map(str, command)], stdout=output)
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                if line.startswith("RssAnon"):
                    peak = max(peak, int(line.split()[1]))
            time.sleep(0.005)
        seconds = time.perf_counter() - started
        output.seek(0)
        return seconds, peak * 1024 / 1e6, output.read()
