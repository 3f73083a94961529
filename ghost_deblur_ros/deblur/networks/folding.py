"""Rewrites a 3x3 convolution of an enlarged or widened map as an equal, cheaper one of the map itself."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ghost_deblur_ros.deblur.networks.blocks import depth_to_space

# Three taps on a doubled row touch two of its original pixels: [output's phase][original pixel][tap]
TAPS_OF_PHASE = (((1, 1, 0), (0, 0, 1)), ((1, 0, 0), (0, 1, 1)))


def enlarged(x: Tensor, factor: int = 2) -> Tensor:
    return F.interpolate(x, scale_factor=factor, mode="nearest")


def through_lateral(kernel: Tensor, lateral: Tensor) -> Tensor:
    """The kernel that does a 1x1 convolution without bias, and then this one."""
    return torch.einsum("omyx,mi->oiyx", kernel, lateral[:, :, 0, 0])


def through_doubling(kernel: Tensor) -> Tensor:
    """The 2x2 kernel for `convolved_doubled`, which takes 4/9 of the arithmetic."""
    taps = kernel.new_tensor(TAPS_OF_PHASE)
    return torch.einsum("pay,qbx,oiyx->pqoiab", taps, taps, kernel).flatten(0, 2)


def convolved_doubled(x: Tensor, kernel: Tensor) -> Tensor:
    """Equals the original convolution of `enlarged(x)`."""
    return depth_to_space(F.conv2d(x, kernel, padding=1), 2)[:, :, 1:-1, 1:-1]
