"""From a torch network to a model folder, and its weights back again."""

import copy
import inspect
import io
import logging
import os
import textwrap
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from rxlearn.errors import RxlearnError
from rxlearn.parallel import is_primary
from rxlearn.runtime.session import Session
from rxlearn.store import ModelCard, read_arrays, write_model

OPSET = 18  # Fixed, so that a newer torch does not write what an older onnxruntime cannot read.
TOLERANCE = 1e-3  # Of the largest output. Float32 rounding is far below it, and a wrong graph far above.
_Converter = Callable[[nn.Module, dict[str, Tensor], dict[str, dict[int, str]], list[str]], Any]


def export_onnx(
    network: nn.Module, example: dict[str, Tensor], dynamic: dict[str, dict[int, str]], outputs: list[str]
) -> bytes:
    """One self-contained ONNX graph of `network` in evaluation mode, checked against torch.

    Args:
        network: Returns a tensor or a tuple of them. It is not changed.
        example: Typical keyword inputs of `forward`, at least 2 long on each dynamic axis.
        dynamic: The axes that may have any length, as in `{"iq": {0: "batch", 2: "time"}}`.
        outputs: A name for each tensor returned.
    """
    source = type(getattr(network, "layers", network)).__name__  # not that of our wrapper
    for name, axes in dynamic.items():
        for axis in axes:
            # torch takes a length of 0 or 1 to be a constant.
            if name not in example or not 0 <= axis < example[name].ndim or example[name].shape[axis] < 2:
                raise RxlearnError(f"{source}: the example needs '{name}' at least 2 long on axis {axis}")
    network = copy.deepcopy(network).cpu().eval()
    example = {name: tensor.detach().cpu().clone() for name, tensor in example.items()}

    def checked(convert: _Converter) -> bytes:
        try:
            with _quiet(), _AnyLength():
                model = convert(network, example, dynamic, outputs)
        except Exception as error:  # An exporter runs the caller's code, which can raise anything.
            cause = textwrap.shorten(str(error.__cause__ or error), 300, placeholder="...")
            if "data-dependent" in cause:
                cause = (
                    "its forward has an `if` or a length that depends on a tensor's values; use torch.where"
                )
            raise RxlearnError(f"{source}: cannot be exported to ONNX ({cause})") from error
        _strip_notes(model)
        session = Session(graph := bytes(model.SerializeToString()), f"the ONNX export of {source}")
        # A second size shows up any length that was frozen into the graph.
        for inputs in (example, _doubled(example, dynamic)):
            _compare(network, session, inputs, outputs, source)
        return graph

    # Tracing is over ten times as fast, but it is torch's older way, so it gets only layers that we know.
    if all(type(each).__module__.startswith(("rxlearn.", "torch.nn.")) for each in network.modules()):
        with suppress(RxlearnError):
            return checked(_traced)
    return checked(_captured)


def save_network(
    folder: str | Path,
    network: nn.Module,
    card: ModelCard,
    example: dict[str, Tensor],
    dynamic: dict[str, dict[int, str]],
    outputs: list[str],
) -> None:
    """Write a model folder; see `export_onnx`. Of the processes that ran `fit`, only the first writes."""
    if is_primary():
        arrays = {name: tensor.numpy(force=True) for name, tensor in network.state_dict().items()}
        write_model(folder, card, arrays, export_onnx(network, example, dynamic, outputs))


def load_weights(folder: str | Path, network: nn.Module) -> None:
    """Give `network` the weights in a model folder. If they do not all fit, it is left as it was."""
    arrays = read_arrays(folder)
    saved = {name: array.shape for name, array in arrays.items()}
    wanted = {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}
    for name in wanted | saved:
        if saved.get(name) != wanted.get(name):
            raise RxlearnError(
                f"{folder}: the weights are for another architecture ({name!r} is "
                f"{saved.get(name, 'absent')} there and {wanted.get(name, 'absent')} in this network)"
            )
    network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})


def _traced(
    network: nn.Module, example: dict[str, Tensor], dynamic: dict[str, dict[int, str]], outputs: list[str]
) -> Any:
    import onnx  # Deferred because it is slow to load, and `select` exports nothing.

    inputs = inspect.signature(network.forward).bind(**example).arguments  # in the order that it takes them
    warnings.filterwarnings("error", category=torch.jit.TracerWarning)  # type: ignore[attr-defined]
    torch.onnx.export(
        network,
        f=(file := io.BytesIO()),  # type: ignore[arg-type]
        kwargs=example,
        input_names=list(inputs),
        output_names=outputs,
        dynamic_axes=dynamic,
        opset_version=OPSET,
        dynamo=False,
    )
    return onnx.load_from_string(file.getvalue())


def _captured(
    network: nn.Module, example: dict[str, Tensor], dynamic: dict[str, dict[int, str]], outputs: list[str]
) -> Any:
    program = torch.onnx.export(
        network,
        kwargs=example,
        output_names=outputs,
        dynamic_shapes={name: dynamic.get(name, {}) for name in example},
        opset_version=OPSET,
        dynamo=True,
        verbose=False,
    )
    assert program is not None
    return program.model_proto


class _AnyLength(TorchFunctionMode):
    """Stands in for the operations whose export would freeze a length of their input."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (nn.functional.max_pool1d, torch.max_pool1d):
            func = _max_pool_as_2d
        elif func in (torch.unflatten, Tensor.unflatten):
            func = _unflatten_as_reshape
        return func(*args, **(kwargs or {}))


def _unflatten_as_reshape(input: Tensor, dim: int, sizes: Any) -> Tensor:
    dim %= input.ndim
    return input.reshape(*input.shape[:dim], *sizes, *input.shape[dim + 1 :])


def _max_pool_as_2d(
    input: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,  # Always false: pooling with indices is another function.
) -> Tensor:
    size, step, pad, spread = (
        value if isinstance(value, int) else value[0]
        for value in (kernel_size, stride or kernel_size, padding, dilation)
    )
    pooled = torch.max_pool2d(input.unsqueeze(-2), (1, size), (1, step), (0, pad), (1, spread), ceil_mode)
    return pooled.squeeze(-2)


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter talks through logs, warnings and plain prints, and from C++ to standard output."""
    level, output = logging.root.manager.disable, os.dup(1)
    logging.disable(logging.CRITICAL)
    try:
        with (
            Path(os.devnull).open("w", encoding="utf-8") as sink,
            redirect_stdout(sink),
            redirect_stderr(sink),
        ):
            os.dup2(sink.fileno(), 1)
            with warnings.catch_warnings(action="ignore"):
                yield
    finally:
        os.dup2(output, 1)
        os.close(output)
        logging.disable(level)


def _strip_notes(message: Any) -> None:
    """Clear, at every depth of a protobuf, the fields where torch leaves stack traces with local paths."""
    for field, value in message.ListFields():
        if field.name in ("doc_string", "metadata_props"):
            message.ClearField(field.name)
        elif field.message_type is not None:
            for child in [value] if hasattr(value, "ListFields") else value:
                _strip_notes(child)


def _doubled(example: dict[str, Tensor], dynamic: dict[str, dict[int, str]]) -> dict[str, Tensor]:
    """The example repeated along each dynamic axis, which keeps its masks, lengths and strides valid."""
    return {
        name: tensor.repeat([2 if axis in dynamic.get(name, {}) else 1 for axis in range(tensor.ndim)])
        for name, tensor in example.items()
    }


def _compare(
    network: nn.Module, session: Session, inputs: dict[str, Tensor], outputs: list[str], source: str
) -> None:
    results = session.run({name: tensor.numpy() for name, tensor in inputs.items()})
    if len(results) != len(outputs):
        raise RxlearnError(f"{source}: returns {len(results)} outputs, but {len(outputs)} are named")
    with torch.no_grad():
        returned = network(**inputs)
    tensors = [returned] if isinstance(returned, Tensor) else returned
    for name, result, tensor in zip(outputs, results, tensors, strict=True):
        expected = tensor.double().numpy(force=True)
        if not np.isfinite(expected).all():
            raise RxlearnError(f"{source}: output '{name}' is not finite on the example")
        allowed = TOLERANCE * np.abs(expected).max(initial=0) + 1e-6
        if result.shape != expected.shape or not np.allclose(result, expected, rtol=0, atol=allowed):
            raise RxlearnError(
                f"{source}: output '{name}' of the ONNX export differs from torch's; "
                "forward must not draw random numbers or turn a length into a Python number"
            )
