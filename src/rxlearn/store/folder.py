"""Writing and reading a model's files.

Three files cannot be swapped in one step, and the folder cannot be swapped because it may hold the
user's files too. So a new model first appears whole, by one rename, in the subfolder `.incoming`, and its
files then move up. Readers look there first, so a writer killed at any point leaves one whole model.
"""

import hashlib
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rxlearn.atomic import replacing
from rxlearn.errors import RxlearnError, cause_of
from rxlearn.store.card import FORMAT, ModelCard, damaged, decode_card, encode_card
from rxlearn.store.checkpoints import CHECKPOINT

CARD = "model.json"
WEIGHTS = "weights.safetensors"
ONNX = "model.onnx"
MAX_BYTES = {CARD: 16 * 2**20, WEIGHTS: 2 * 2**30, ONNX: 2 * 2**30}
_INCOMING = ".incoming"


def write_model(
    folder: str | Path, card: ModelCard, arrays: Mapping[str, NDArray[Any]], onnx: bytes | None = None
) -> None:
    """Write a model into `folder`, in place of any model there. Other files in it are left alone."""
    import safetensors.numpy

    folder = Path(folder)
    check_destination(folder)
    try:
        # safetensors copies an array's memory as it lies, whatever its strides.
        files = {WEIGHTS: safetensors.numpy.save({k: np.asarray(v, order="C") for k, v in arrays.items()})}
    except safetensors.SafetensorError as error:
        raise RxlearnError(f"{folder / WEIGHTS}: the arrays cannot be stored ({error})") from error
    if onnx is not None:
        files[ONNX] = onnx
    files[CARD] = encode_card(card, {name: _digest(data) for name, data in files.items()}, folder / CARD)
    for name, data in files.items():
        _check_size(folder / name, len(data))
    try:
        _move_up(folder)
        with replacing(folder / _INCOMING) as staged:
            staged.mkdir()
            for name, data in files.items():
                (staged / name).write_bytes(data)
        _move_up(folder)
        if onnx is None:
            (folder / ONNX).unlink(missing_ok=True)
    except OSError as error:
        raise RxlearnError(f"{folder}: cannot write the model ({cause_of(error)})") from error


def check_destination(folder: str | Path) -> None:
    """Refuse a folder that `write_model` would refuse. Call it before a long training run."""
    folder = Path(folder)
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        raise RxlearnError(f"{existing}: not a folder that can be written; choose another output folder")
    taken = [name for name in MAX_BYTES if _locate(folder, name).exists()]
    # The mark is looked for in the raw text, so that a damaged model can be trained over.
    if taken and not (CARD in taken and f'"{FORMAT}"'.encode() in _read(folder, CARD)):
        raise RxlearnError(
            f"{folder}: holds a {taken[0]} that is not part of an rxlearn model; choose another output folder"
        )


def check_replaceable(folder: str | Path, tasks: Collection[str], start: object = None) -> None:
    """`check_destination`; and refuse a model of none of `tasks`, or the one that is to be the `start`."""
    check_destination(folder)
    try:
        task = read_card(folder).task
    except RxlearnError:  # There is no model, or none that could be used.
        return
    if task not in tasks:
        raise RxlearnError(
            f"{folder}: holds a model of another command ({task}); choose another output folder"
        )
    if isinstance(start, str | os.PathLike) and Path(folder).samefile(start):
        raise RxlearnError(
            f"{folder}: it is the model to start from, and inputs never change; name another output"
        )


def read_card(folder: str | Path) -> ModelCard:
    """The card of the model in `folder`."""
    return _read_index(Path(folder))[0]


def read_arrays(folder: str | Path) -> dict[str, NDArray[Any]]:
    """The arrays of the model in `folder`, checked against its card."""
    import safetensors.numpy

    data = _read_listed(Path(folder), WEIGHTS)
    try:
        return safetensors.numpy.load(data)
    except (safetensors.SafetensorError, KeyError) as error:  # KeyError: a type that NumPy lacks
        raise damaged(Path(folder) / WEIGHTS, "not NumPy arrays in safetensors format") from error


def read_onnx(folder: str | Path) -> bytes:
    """The ONNX graph of the network in `folder`, checked against its card."""
    return _read_listed(Path(folder), ONNX)


def _read_index(folder: Path) -> tuple[ModelCard, dict[str, str]]:
    if not os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises on a folder that may not be entered)
        raise RxlearnError(f"{folder}: no such folder; a model is the folder that holds {CARD}")
    return decode_card(_read(folder, CARD), folder / CARD)


def _read_listed(folder: Path, name: str) -> bytes:
    digests = _read_index(folder)[1]
    if name not in digests:
        raise RxlearnError(f"{folder}: this kind of model has no {name}; give a trained network's folder")
    data = _read(folder, name)
    if _digest(data) != digests[name]:
        raise damaged(folder / name, f"not the file that {CARD} was written with")
    return data


def _read(folder: Path, name: str) -> bytes:
    try:
        path = _locate(folder, name)
        if not path.is_file() and any(folder.glob(CHECKPOINT.format("*"))):
            raise RxlearnError(f"{folder}: its training has not ended; give the same command again to resume")
        if not path.is_file():
            raise RxlearnError(f"{path}: missing; give a whole model folder, as rxlearn wrote it")
        _check_size(path, path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise RxlearnError(f"{folder / name}: cannot be read ({error.strerror})") from error


def _locate(folder: Path, name: str) -> Path:
    incoming = folder / _INCOMING / name
    return incoming if incoming.exists() else folder / name


def _move_up(folder: Path) -> None:
    incoming = folder / _INCOMING
    if incoming.is_symlink():  # Following it would take the files out of some other folder.
        raise RxlearnError(f"{incoming}: a link that rxlearn did not make; choose another output folder")
    if incoming.is_dir():
        for name in MAX_BYTES:
            if (incoming / name).exists():
                (incoming / name).replace(folder / name)
        incoming.rmdir()


def _check_size(path: Path, size: int) -> None:
    if size > (limit := MAX_BYTES[path.name]):
        raise RxlearnError(f"{path}: {size:,} bytes is over the limit of {limit // 2**20} MiB for this file")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
