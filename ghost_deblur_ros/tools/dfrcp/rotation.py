"""The mean of slightly rotated copies of a (B, C, H, W) tensor: DFRCP's fuzzy features."""

import logging
from collections.abc import Callable, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ghost_deblur_ros.core.device import require_agreement
from ghost_deblur_ros.core.errors import described
from ghost_deblur_ros.core.frame import probe_picture

KERNEL = Path(__file__).with_name("rotation.cu")
THREADS = 256

# Runs the kernel on (source, target, cosines and sines, whether to scatter), all on one device.
Launch = Callable[[Tensor, Tensor, Tensor, bool], None]


def rotated_mean(features: Tensor, degrees: Sequence[float]) -> Tensor:
    """Each copy turns about the centre and is resampled bilinearly; the edge pixels continue outwards."""
    if features.is_cuda and not torch.onnx.is_in_onnx_export() and (launch := _gpu_launch()):
        return with_kernel(features, degrees, launch)
    return with_torch(features, degrees)


@cache
def _gpu_launch() -> Launch | None:
    """None without a CuPy that works."""
    if not find_spec("cupy"):
        return None
    features = torch.from_numpy(probe_picture()).permute(2, 0, 1)[None].float()
    try:
        on_gpu = with_kernel(features.cuda(), (-5, 5), _cupy_launch).cpu()
        require_agreement(torch.allclose(on_gpu, with_torch(features, (-5, 5)), atol=0.1))
    except Exception as error:  # CuPy's errors share no base class
        logging.getLogger(__name__).warning("the CuPy kernel fails, so torch takes over: %s", described(error))
        return None
    return _cupy_launch


def with_torch(features: Tensor, degrees: Sequence[float]) -> Tensor:
    """Serves CPUs and ONNX export."""
    count, _, height, width = features.shape
    y, x = (torch.arange(side, device=features.device).float() - (side - 1) / 2 for side in (height, width))
    total = torch.zeros_like(features)
    for cos, sin in _turns(degrees).tolist():
        across = cos * x[None] - sin * y[:, None]
        down = sin * x[None] + cos * y[:, None]
        grid = torch.stack([2 * across / width, 2 * down / height], 2).expand(count, -1, -1, -1)
        total = total + F.grid_sample(features, grid.to(features.dtype), padding_mode="border", align_corners=False)
    return total / len(degrees)


def with_kernel(features: Tensor, degrees: Sequence[float], launch: Launch) -> Tensor:
    turns = _turns_on(tuple(degrees), features.device)
    return _Kernel.apply(features.float(), turns, launch, False).to(features.dtype)


class _Kernel(torch.autograd.Function):
    """The operation is linear, so its gradient is the same kernel scattering where it gathered."""

    @staticmethod
    def forward(context: Any, source: Tensor, turns: Tensor, launch: Launch, scatter: bool) -> Tensor:
        context.transposed = turns, launch, not scatter
        target = source.new_zeros(source.shape)
        launch(source.detach().contiguous(), target, turns, scatter)
        return target

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return _Kernel.apply(gradient, *context.transposed), None, None, None


def kernel_arguments(source: Tensor, turns: Tensor, scatter: bool) -> tuple[tuple[int, int], tuple[int, ...]]:
    """The grid, and the kernel's whole numbers. A thread serves one pixel of a few planes."""
    count, channels, height, width = source.shape
    grid = -(-height * width // THREADS), min(-(-count * channels // 8), 65535)
    return grid, (count * channels, height, width, len(turns), int(scatter))


def _turns(degrees: Sequence[float]) -> Any:
    return np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


@cache
def _turns_on(degrees: tuple[float, ...], device: torch.device) -> Tensor:
    return torch.tensor(_turns(degrees), dtype=torch.float32, device=device)


@cache
def _compiled() -> Any:
    import cupy

    return cupy.RawKernel(KERNEL.read_text(), "rotated_mean")


def _cupy_launch(source: Tensor, target: Tensor, turns: Tensor, scatter: bool) -> None:
    import cupy

    grid, numbers = kernel_arguments(source, turns, scatter)
    pointers = (np.uintp(each.data_ptr()) for each in (source, target, turns))
    with cupy.cuda.Device(source.device.index), cupy.cuda.ExternalStream(torch.cuda.current_stream().cuda_stream):
        _compiled()(grid, (THREADS,), (*pointers, *map(np.int32, numbers)))
