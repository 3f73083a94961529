"""Teaches the finder where markers are."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import side_of
from ghost_deblur_ros.markers import quad_encoding
from ghost_deblur_ros.tools.synthesis.sampler import Sampler
from ghost_deblur_ros.tools.synthesis.scenes import SMALL_MARKERS, Scenes, Square

RECIPE = SMALL_MARKERS
MARKER_WEIGHT = 3.0  # a missed place loses a marker; a wrong one costs only a crop


def examples(scenes: Scenes, view: int, sampler: Sampler) -> tuple[Tensor, ...]:
    """Each view of the same scenes is mirrored another way."""
    images = scenes.blurred
    side = scenes.blurred.shape[-1]
    markers: list[list[Square]] = [[] for _ in images]
    for square in scenes.squares:
        if square.pattern is not None:
            markers[square.scene].append(square)
    flipped = np.array([view & 1, view & 2], bool)
    images = images.flip([axis for axis, flip in zip((3, 2), flipped, strict=True) if flip])
    images = images.mT if view & 4 else images
    targets = sampler.tensor(np.stack([_target(each, flipped, bool(view & 4), side) for each in markers]))
    brightness = sampler.tensor(quad_encoding.LOG_BRIGHTNESS)[((images + 1) * 127.5).round().long()]
    return (brightness - 128) / 127.5, targets


def _target(markers: list[Square], flipped: Array, transposed: bool, side: int) -> Array:
    """(9, cells, cells): is a marker's middle; counts at all; the marker's code."""
    cells = side // quad_encoding.STRIDE
    target = np.zeros((cells * cells, 9))
    target[:, 1] = 1
    if markers:
        origins = quad_encoding.cell_centres(*np.divmod(np.arange(cells * cells), cells))
        quads = np.array([marker.quad for marker in markers])
        quads = np.where(flipped, side - 1 - quads, quads)[..., :: -1 if transposed else 1]
        sides = side_of(quads)
        offsets = origins[:, None] - quads.mean(1)
        distances = np.linalg.norm(offsets, axis=2)
        nearest = distances.argmin(1)
        rows = np.arange(len(origins))
        reach = distances[rows, nearest] / sides[nearest]
        in_cell = np.abs(offsets[rows, nearest]).max(1) < 4.5
        wanted = (sides <= quad_encoding.LARGEST_SIDE) & (np.array([marker.hidden for marker in markers]) < 0.2)
        target[:, 0] = wanted[nearest] & (in_cell | (reach < 0.25))
        target[:, 1] = np.maximum(target[:, 0], ~in_cell & (reach > 0.45))
        target[:, 2:] = quad_encoding.encode(quads[nearest], origins)
    return target.T.reshape(9, cells, cells)


def loss(output: Tensor, target: Tensor) -> Tensor:
    middle, counted = target[:, 0], target[:, 1]
    heat = F.binary_cross_entropy_with_logits(
        output[:, 0], middle, counted + (MARKER_WEIGHT - 1) * middle, reduction="sum"
    )
    shape = (F.smooth_l1_loss(output[:, 1:], target[:, 2:], reduction="none", beta=0.1).sum(1) * middle).sum()
    return (heat + 1.5 * shape) / torch.clamp(middle.sum(), min=len(output))
