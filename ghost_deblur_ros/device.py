"""Chooses between the CPU and a CUDA GPU."""

import ctypes
import os
from functools import cache

from ghost_deblur_ros.errors import InputError


def usable_cores() -> int:
    return min(len(os.sched_getaffinity(0)), 8)  # more gain nothing on one frame


@cache
def has_gpu() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False  # spares machines without the driver the seconds that importing torch takes
    import torch

    return torch.cuda.is_available()


def resolve_device(device: str) -> str:
    if device not in ("auto", "cpu", "cuda"):
        raise InputError(f"device must be auto, cpu or cuda, not '{device}'")
    if device == "cuda" and not has_gpu():
        raise InputError("device is cuda, but torch finds no CUDA GPU; use device cpu or auto")
    return "cuda" if device != "cpu" and has_gpu() else "cpu"
