"""The file from which an interrupted run carries on."""

import io
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import nn

from rxlearn.atomic import replacing
from rxlearn.errors import RxlearnError
from rxlearn.training.settings import TrainingSettings

FORMAT_VERSION = 1
# A run may resume on other hardware, and report or save at another pace.
_FREE_TO_CHANGE = ("device", "precision", "checkpoint_seconds", "progress_seconds")
_REMEDY = "delete it to start again"


def describe_run(settings: TrainingSettings, network: nn.Module, processes: int) -> dict[str, str]:
    """What must stay the same for a checkpoint to belong to a run. Text, as NumPy scalars would not load."""
    fixed = {name: str(value) for name, value in asdict(settings).items() if name not in _FREE_TO_CHANGE}
    shapes = [(name, tuple(tensor.shape)) for name, tensor in network.state_dict().items()]
    trained = [name for name, parameter in network.named_parameters() if parameter.requires_grad]
    return fixed | {"processes": str(processes), "network": str((shapes, trained))}


def write_checkpoint(path: Path, run: dict[str, str], state: dict[str, Any]) -> None:
    """Save `state`, a nest of tensors and plain values, whole or not at all."""
    buffer = io.BytesIO()  # torch.save would turn a full disk into an obscure RuntimeError.
    torch.save({"format_version": FORMAT_VERSION, "run": run, "state": state}, buffer)
    try:
        with replacing(path) as scratch:
            scratch.write_bytes(buffer.getbuffer())
    except OSError as error:
        raise RxlearnError(f"{path}: cannot write the checkpoint ({error.strerror})") from error


def read_checkpoint(path: Path, run: dict[str, str]) -> dict[str, Any]:
    """The state saved in `path`, if it is whole and belongs to `run`. Runs no code from the file."""
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip() is not None:  # torch writes checksums but does not check them.
                raise zipfile.BadZipFile
        saved = torch.load(path, map_location="cpu", weights_only=True)
        version = int(saved["format_version"])
        if version == FORMAT_VERSION:
            saved_run, state = dict(saved["run"]), dict(saved["state"])
    except Exception as error:  # A broken archive or pickle can raise nearly anything.
        raise RxlearnError(f"{path}: damaged, or not an rxlearn checkpoint; {_REMEDY}") from error
    if version != FORMAT_VERSION:
        raise RxlearnError(
            f"{path}: checkpoint format {version}, but this rxlearn reads {FORMAT_VERSION}; "
            f"use the rxlearn that wrote it, or {_REMEDY}"
        )
    changes = [
        "another network" if name == "network" else f"{name} {saved_run.get(name)}, not {value}"
        for name, value in run.items()
        if saved_run.get(name) != value
    ]
    if changes:
        raise RxlearnError(
            f"{path}: checkpoint of a run with other settings ({'; '.join(changes)}); "
            f"use the same ones, or {_REMEDY}"
        )
    return state
