"""Where a run happens: its device, precision and processes, as a launched Fabric."""

import atexit
import gc
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import torch
from lightning_fabric import Fabric
from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from lightning_fabric.plugins.precision.amp import MixedPrecision
from lightning_utilities.core.apply_func import apply_to_collection
from torch import Tensor
from torch.optim import Optimizer

from rxlearn.errors import RxlearnError
from rxlearn.training.settings import TrainingSettings


class _Autocast(MixedPrecision):
    """Fabric's mixed precision, less two habits that do not suit signals or a fused optimiser."""

    def convert_input(self, data: Any) -> Any:
        # Rounding samples to bf16's 8 bits would bury a weak signal beside a strong one.
        return data

    def unscale_gradients(self, optimizer: Optimizer) -> None:
        # Fabric refuses this for fused optimisers, though torch's scaler has supported it since 2.0.
        if self.scaler is not None:
            self.scaler.unscale_(optimizer)


def launch(settings: TrainingSettings) -> Fabric:
    """A Fabric on one device, or on this process's share of a job that torchrun or srun started."""
    logging.getLogger("lightning_fabric").setLevel(logging.WARNING)
    device = choose_device(settings.device)
    precision = choose_precision(settings.precision, device)
    plugins: list[Any] = [] if precision == "32" else [_Autocast(precision, device.type)]
    processes, per_node = (1, 1) if settings.alone else _job_size()
    if processes == 1:
        # Naming the environment keeps Fabric from probing for MPI or SLURM.
        devices = [device.index or 0] if device.type == "cuda" else 1
        return Fabric(accelerator=device.type, devices=devices, plugins=[*plugins, LightningEnvironment()])
    if device.type != "cpu" and (device.index is not None or per_node > torch.cuda.device_count()):
        raise RxlearnError(
            f"device '{device}' cannot give each of {per_node} processes a CUDA GPU of its own; "
            "use device 'cuda' with one process a GPU, or 'cpu'"
        )
    fabric = Fabric(
        accelerator=device.type,
        strategy="ddp",
        devices=per_node,
        num_nodes=processes // per_node,
        plugins=plugins,
    )
    if not torch.distributed.is_initialized():
        atexit.register(_leave_job)
    fabric.launch()
    return fabric


def choose_device(name: str) -> torch.device:
    """The device called `name`, or for `auto` the fastest one here."""
    present = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    if name == "auto":
        name = present[0].removesuffix(":0")
    if name not in present and f"{name}:0" not in present:
        raise RxlearnError(f"device '{name}' is not available here; choose from auto, {', '.join(present)}")
    return torch.device(name)


def choose_precision(name: str, device: torch.device) -> Literal["32", "bf16-mixed", "16-mixed"]:
    """The precision called `name`, or for `auto` bf16 where the hardware has it: emulated, it is slow."""
    if name == "auto":
        if device.type == "cuda":
            return "bf16-mixed" if torch.cuda.get_device_capability(device) >= (8, 0) else "16-mixed"
        # torch has no public test for this in every version that we support.
        has_bf16 = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
        return "bf16-mixed" if device.type == "cpu" and has_bf16() else "32"
    return "32" if name == "32" else "16-mixed" if name == "16-mixed" else "bf16-mixed"


def to_device(batch: Any, device: torch.device) -> Any:
    """Move a nest of tensors without waiting for the work that the device already has."""

    def move(tensor: Tensor) -> Tensor:
        if device.type == "cuda" and tensor.is_cpu:
            return tensor.contiguous().pin_memory().to(device, non_blocking=True)
        return tensor.to(device)

    return apply_to_collection(batch, Tensor, move, allow_frozen=True)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the weights of networks that are built inside, and leave the caller's generator alone."""
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        yield


def seed_torch(seed: int, device: torch.device) -> None:
    """Seed only the generators that a run on `device` draws from: `torch.manual_seed` is slow for a step."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(seed)
    elif device.type == "mps":
        torch.mps.manual_seed(seed)


def _leave_job() -> None:
    """Fabric closes only NCCL's group. A gloo thread that outlives the interpreter can abort the process."""
    if torch.distributed.is_initialized():
        gc.collect()  # Discarded wrappers still hold the group, which would keep its threads alive.
        torch.distributed.destroy_process_group()


def _job_size() -> tuple[int, int]:
    """The number of processes in all and on each machine."""
    if "TORCHELASTIC_RUN_ID" in os.environ:
        return int(os.environ["WORLD_SIZE"]), int(os.environ["LOCAL_WORLD_SIZE"])
    # Only srun sets the step's variables; a batch script without it is one process, whatever it reserved.
    tasks = int(os.environ.get("SLURM_STEP_NUM_TASKS", 1))
    return tasks, tasks // int(os.environ.get("SLURM_STEP_NUM_NODES", 1))
