"""Pictures to paste markers on: the user's photos, and generated ones that carry no licence."""

from collections.abc import Iterable

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ghost_deblur_ros.core.frame import Array, to_bgr
from ghost_deblur_ros.tools.synthesis.dead_leaves import dead_leaves
from ghost_deblur_ros.tools.synthesis.sampler import Sampler

SIDE = 320


def background_stock(photos: Iterable[Array], generated: int, colour: bool) -> Tensor:
    """(n, 3 or 1, SIDE, SIDE) uint8, RGB or grey: two corners of each photo, then the generated pictures."""
    pictures = []
    for photo in photos:
        scale = np.clip(min(photo.shape[:2]), SIDE, 2 * SIDE) / min(photo.shape[:2])
        photo = cv2.resize(to_bgr(photo), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        pictures += [photo[:SIDE, :SIDE].copy(), photo[-SIDE:, -SIDE:].copy()]
    pictures += [dead_leaves(np.random.default_rng(seed), SIDE, SIDE) for seed in range(generated)]
    conversion = cv2.COLOR_BGR2RGB if colour else cv2.COLOR_BGR2GRAY
    stock = np.stack([cv2.cvtColor(picture, conversion).reshape(SIDE, SIDE, -1) for picture in pictures])
    return torch.from_numpy(stock).permute(0, 3, 1, 2).contiguous()


def random_views(stock: Tensor, count: int, side: int, most_enlargement: float, sampler: Sampler) -> Tensor:
    """(count, channels, side, side) in [0, 1]: turned, zoomed and sometimes flattened like a plain wall."""
    angle = sampler.rng.integers(4, size=count) * np.pi / 2 + sampler.rng.normal(0, 0.2, count)
    reach = side / SIDE * np.exp(sampler.rng.uniform(-np.log(most_enlargement), 0.6, count))
    cos = reach * np.cos(angle)
    sin = reach * np.sin(angle)
    shift = sampler.rng.uniform(-0.6, 0.6, (2, count))
    warp = sampler.tensor(np.array([[cos, -sin, shift[0]], [sin, cos, shift[1]]]).transpose(2, 0, 1))
    chosen = stock[sampler.indices(sampler.rng.integers(len(stock), size=count))].float() / 255
    grid = F.affine_grid(warp, [count, 1, side, side], align_corners=False)
    views = F.grid_sample(chosen, grid, "bicubic", "reflection", align_corners=False)
    contrast = torch.where(
        sampler.chance(0.25, count), sampler.uniform(0.03, 0.5, count), sampler.uniform(0.8, 1.4, count)
    )
    return torch.lerp(views.mean((2, 3), keepdim=True), views, contrast).clamp(0, 1)
