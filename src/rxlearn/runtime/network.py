"""A saved network, ready to run."""

from pathlib import Path

from rxlearn.runtime.session import Session
from rxlearn.store.folder import ONNX, read_card, read_onnx


class Network(Session):
    """The network in a model folder: its `card`, and `run`, which uses `threads` threads a call."""

    def __init__(self, folder: str | Path, threads: int = 1) -> None:
        self.card = read_card(folder)
        super().__init__(read_onnx(folder), str(Path(folder) / ONNX), threads)
