"""Which device to use, and in which precision."""

import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from fsl_core.errors import SettingError

CPU = torch.device("cpu")


def usable_gpus() -> list[int]:
    """The GPUs that this build of PyTorch has code for. It reports the others as available too."""
    if torch.version.hip:  # AMD's builds name their architectures otherwise
        return list(range(torch.cuda.device_count()))
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))

    def served(gpu: tuple[int, int]) -> bool:  # a binary serves its own generation, and "compute" all later ones
        return any(
            (int(major), int(minor)) <= gpu and (kind == "compute" or int(major) == gpu[0])
            for kind, major, minor in built
        )

    return [index for index in range(torch.cuda.device_count()) if served(torch.cuda.get_device_capability(index))]


def resolve_device(device: str | torch.device = "auto") -> torch.device:
    """`"auto"` is CUDA where there is a GPU that PyTorch can use, and the CPU otherwise."""
    name = str(device)
    if name in ("cpu", "cpu:0"):
        return torch.device("cpu")
    if not re.fullmatch(r"auto|cuda(:\d+)?", name):
        raise SettingError(f"device={name!r} is unknown: use 'auto', 'cpu', 'cuda' or 'cuda:N'")
    usable, index = usable_gpus(), int(name.partition(":")[2] or 0)
    if name == "auto":
        return torch.device("cpu" if not usable else "cuda" if usable[0] == 0 else f"cuda:{usable[0]}")
    if index >= torch.cuda.device_count():
        raise SettingError(
            f"device={name!r} was asked for, but PyTorch {torch.__version__} sees {torch.cuda.device_count()} "
            "CUDA devices. Use device='cpu', or install a CUDA build of PyTorch on a machine with a GPU."
        )
    if index not in usable:
        raise SettingError(
            f"device={name!r} is a {torch.cuda.get_device_name(index)}, which PyTorch {torch.__version__} was not "
            "built for. Use device='cpu', or install a build of PyTorch that supports it."
        )
    return torch.device(name)


@contextmanager
def true_float32() -> Iterator[None]:
    """Recent GPUs otherwise round float32 to TF32, which keeps 10 bits of 23, in convolutions and LSTMs."""
    backends: Any = torch.backends
    operations = backends.cudnn.conv, backends.cudnn.rnn, backends.cuda.matmul
    before = [operation.fp32_precision for operation in operations]
    try:
        for operation in operations:
            operation.fp32_precision = "ieee"
        yield
    finally:
        for operation, precision in zip(operations, before, strict=True):
            operation.fp32_precision = precision


def gains_from_bfloat16(device: torch.device) -> bool:
    """True only with native instructions: emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return bool(torch.cpu._is_avx512_bf16_supported())


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return str(torch.cuda.get_device_name(device))
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    threads = torch.get_num_threads()
    return f"{names[0] if names else platform.machine()}, {threads} thread{'s' * (threads > 1)}"
