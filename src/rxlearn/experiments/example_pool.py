"""Simulating many scenes on all cores, in shards on disk so that an interrupted run loses little."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rxlearn.atomic import replacing
from rxlearn.classification.examples import scene_examples
from rxlearn.parallel import ordered_map
from rxlearn.synthesis.scenes import draw_scene

SHARD_SCENES = 250
Pool = dict[str, NDArray[Any]]


def _make_shard(folder: Path, seed: int, number: int) -> Path:
    path = folder / f"{seed}-{number}.npz"
    if not path.exists():
        generators = (np.random.default_rng([seed, number, scene]) for scene in range(SHARD_SCENES))
        features, labels = zip(
            *(pair for rng in generators for pair in scene_examples(draw_scene(rng), rng)), strict=True
        )
        arrays: dict[str, Any] = {name: np.stack([each[name] for each in features]) for name in features[0]}
        with replacing(path) as scratch:
            np.savez(scratch, label=np.array(labels), **arrays)
    return path


def make_shards(folder: Path, seed: int, count: int, progress: Callable[[float], None]) -> list[Path]:
    """Shards 0 to `count` - 1. Each depends only on the seed and its number, and is kept if it is there."""
    paths = []
    for path in ordered_map(partial(_make_shard, folder, seed), range(count), fork=True):
        paths.append(path)
        progress(len(paths) / count)
    return paths


def read_shard(path: Path) -> Pool:
    with np.load(path) as arrays:
        return dict(arrays)
