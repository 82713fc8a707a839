"""Where a job keeps its unfinished networks, so that the same command resumes and any other starts afresh."""

import hashlib
from pathlib import Path

from rxlearn.parallel import is_primary

CHECKPOINT = ".checkpoint-{}.pt"


def _digest(identity: object) -> str:
    return hashlib.sha256(repr(identity).encode()).hexdigest()[:10]


class Checkpoints:
    """Those in `folder` of the job that `identity` names. With no folder, none are kept."""

    def __init__(self, folder: Path | None, *identity: object) -> None:
        self._folder, self._job = folder, _digest(identity)

    def file(self, *network: object) -> Path | None:
        """For one of the job's networks, which `network` tells from any others."""
        return self._folder and self._folder / CHECKPOINT.format(f"{self._job}-{_digest(network)}")

    def clear(self) -> None:
        """Remove them once the job's result is safe. Those of another job, which may yet resume, stay."""
        if self._folder and is_primary():
            for checkpoint in self._folder.glob(CHECKPOINT.format(f"{self._job}-*")):
                checkpoint.unlink()
