"""The one place that starts onnxruntime."""

import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rxlearn.errors import RxlearnError

# Read once, as the library loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

# A tensor kept in another file names it under the key "location", and onnxruntime has no switch against
# following that. Protobuf stores the key verbatim after its length, which ends in 8, or in 0 if padded.
_EXTERNAL_DATA = re.compile(rb"location(?<=[\x00\x08]location)")
_FATAL_ONLY = 4  # Errors reach the caller as exceptions; logging them too would say everything twice.


class Session:
    """A self-contained ONNX graph, ready to run on the CPU. `source` names it in errors."""

    def __init__(self, graph: bytes, source: str, threads: int = 1) -> None:
        if threads < 1:
            raise RxlearnError(f"threads must be at least 1, not {threads}")
        if _EXTERNAL_DATA.search(graph):
            raise RxlearnError(f"{source}: refers to data in other files; only self-contained ONNX is run")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.inter_op_num_threads = 1
        options.log_severity_level = _FATAL_ONLY
        options.add_session_config_entry("session.load_model_format", "ONNX")
        # Idle workers otherwise spin, taking a core from the signal processing between calls.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.inter_op.allow_spinning", "0")
        self._source = source
        try:
            # The fallback to other providers prints, and there is none to fall back on.
            self._session = onnxruntime.InferenceSession(
                graph, options, providers=["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise self._failure("cannot be loaded", error) from error

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
        """The graph's outputs in order, for inputs of its names and types. Safe from many threads at once."""
        try:
            return list(self._session.run(None, {name: np.asarray(x) for name, x in inputs.items()}))
        except Exception as error:
            raise self._failure("cannot run on these inputs", error) from error

    def _failure(self, what: str, error: Exception) -> RxlearnError:
        return RxlearnError(f"{self._source}: {what} ({' '.join(str(error).split())[:300]})")
