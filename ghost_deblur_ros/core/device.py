"""Chooses between the CPU and a CUDA GPU. A GPU is used only for what it has been seen to compute rightly."""

import ctypes
import logging
import os
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Generic, TypeVar

from ghost_deblur_ros.core.errors import InputError, described

Engine = TypeVar("Engine")
Result = TypeVar("Result")


def usable_cores() -> int:
    return min(len(os.sched_getaffinity(0)), 8)  # more gain nothing on one frame


@cache
def has_gpu() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False  # spares machines without the driver the seconds that importing torch takes
    if not find_spec("torch"):
        return False
    import torch

    return torch.cuda.is_available()


def resolve_device(device: str) -> str:
    if device not in ("auto", "cpu", "cuda"):
        raise InputError(f"device must be auto, cpu or cuda, not '{device}'")
    if device == "cuda" and not has_gpu():
        problem = "torch finds no CUDA GPU" if find_spec("torch") else "torch is not installed"
        raise InputError(f"device is cuda, but {problem}; use device cpu or auto")
    if device == "cpu" or not has_gpu():
        return "cpu"
    if problem := _torch_problem():
        _give_up(device, "torch", problem)
        return "cpu"
    return "cuda"


def require_agreement(does_agree: bool) -> None:
    if not does_agree:
        raise InputError("its result differs from the CPU's")


class OnGpuOrCpu(Generic[Engine]):
    """`on_gpu` opens an engine and checks it. If that or a later job fails, `auto` turns to the CPU."""

    def __init__(self, device: str, part: str, on_gpu: Callable[[], Engine], on_cpu: Callable[[], Engine]) -> None:
        self._wanted = device
        self._part = part
        self._on_cpu = on_cpu
        self.device = resolve_device(device)
        if self.device == "cpu":
            self.engine = on_cpu()
            return
        try:
            self.engine = on_gpu()
        except Exception as error:  # the GPU libraries' errors share no base class
            self._turn_to_cpu(error)

    def run(self, job: Callable[[Engine], Result]) -> Result:
        if self.device == "cuda":
            try:
                return job(self.engine)
            except Exception as error:
                self._turn_to_cpu(error)
        return job(self.engine)

    def _turn_to_cpu(self, error: Exception) -> None:
        self.engine = self._on_cpu()  # first, so that a fault of the model is not blamed on the GPU
        _give_up(self._wanted, self._part, described(error))
        self.device = "cpu"


@cache
def _torch_problem() -> str:
    """It also finds a card that it has no kernels for, or whose memory is full."""
    import torch

    values = torch.linspace(0, 1, 4 * 4 * 16 * 16).reshape(4, 4, 16, 16)
    try:
        on_gpu = torch.conv2d(values.cuda(), values[..., :3, :3].cuda()).cpu()
        require_agreement(torch.allclose(on_gpu, torch.conv2d(values, values[..., :3, :3]), rtol=0.01))
    except Exception as error:
        return described(error)
    return ""


_reported: set[str] = set()


def _give_up(device: str, part: str, problem: str) -> None:
    if device == "cuda":
        raise InputError(f"device is cuda, but {part} fails on the GPU: {problem}; use device cpu or auto")
    if part not in _reported:
        _reported.add(part)
        logging.getLogger(__name__).warning("%s fails on the GPU, so the CPU takes over: %s", part, problem)
