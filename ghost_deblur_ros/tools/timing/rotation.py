"""Times DFRCP's rotation of a B x C x H x W tensor: the CuPy kernel, and `grid_sample` on each device."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec

import torch

from ghost_deblur_ros.tools.dfrcp.rotation import rotated_mean, with_torch
from ghost_deblur_ros.tools.dfrcp.switch import DEGREES
from ghost_deblur_ros.tools.timing.frames import SIZES, Frames
from ghost_deblur_ros.tools.timing.measuring import Figure, Plan, median_ms

BATCH = 16
CHANNELS = 128  # of YOLO11n's middle level, as is the stride
STRIDE = 16


def figures(frames: Frames, plan: Plan) -> Iterator[Figure]:
    features = torch.randn(BATCH, CHANNELS, *(side // STRIDE for side in SIZES[frames.size][::-1]))
    ways = {"grid_sample on the CPU": (with_torch, features)}
    if plan.device == "cuda":
        ways["grid_sample on the GPU"] = with_torch, features.cuda()
        if find_spec("cupy"):
            ways["CuPy kernel"] = rotated_mean, features.cuda()
    for name, (rotate, tensor) in ways.items():
        yield Figure(name, median_ms(partial(_finished, rotate), [tensor], plan.runs))


def _finished(rotate: Callable[..., torch.Tensor], features: torch.Tensor) -> float:
    return rotate(features, DEGREES)[0, 0, 0, 0].item()  # which waits for the GPU
