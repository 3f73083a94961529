"""Resamples a batch of pictures, each through a homography of its own."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ghost_deblur_ros.core.frame import Array


def places(matrices: Tensor, side: int) -> Tensor:
    """(n, 2, side, side): the x and y to which each matrix takes each pixel."""
    axis = torch.arange(side, device=matrices.device)
    columns = matrices[..., None, None]
    rays = columns[:, :, 0] * axis + (columns[:, :, 1] * axis[:, None] + columns[:, :, 2])
    return rays[:, :2] / rays[:, 2:].clamp(min=1e-3)


def sampled(images: Tensor, at: Tensor, mode: str = "bilinear") -> Tensor:
    """Square pictures at these `places`, with pixel centres at whole numbers."""
    grid = (at * (2 / (images.shape[-1] - 1)) - 1).permute(0, 2, 3, 1)
    return F.grid_sample(images, grid, mode, "border", align_corners=True)


def magnified(textures: Tensor, texels: Tensor, pixels_per_texel: Tensor) -> Tensor:
    """With edges one pixel soft, however large a texel is. Texel i reaches from i to i + 1."""
    seams = texels.round()
    return sampled(textures, seams + ((texels - seams) * pixels_per_texel).clamp(-0.5, 0.5) - 0.5)


def rotations(angles: Array) -> Array:
    cos = np.cos(angles)
    sin = np.sin(angles)
    return np.moveaxis(np.array([[cos, -sin], [sin, cos]]), (0, 1), (-2, -1))


def about(centre: float, linear: Array, target: Array, perspective: Array) -> Array:
    """(..., 3, 3) homographies that take (centre, centre) to `target`, and act near it as `linear` does."""
    centred, local, placed = np.tile(np.eye(3), (3, *linear.shape[:-2], 1, 1))
    centred[..., :2, 2] = -centre
    local[..., :2, :2] = linear
    local[..., 2, :2] = perspective
    placed[..., :2, 2] = target
    return placed @ local @ centred
