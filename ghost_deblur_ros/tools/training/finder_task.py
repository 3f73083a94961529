"""Teaches the finder where markers are."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import side_of
from ghost_deblur_ros.markers import quad_encoding
from ghost_deblur_ros.markers.quad_encoding import STRIDE
from ghost_deblur_ros.tools.synthesis.printed import Squares
from ghost_deblur_ros.tools.synthesis.sampler import Sampler
from ghost_deblur_ros.tools.synthesis.scenes import MarkerScenes

MARKER_WEIGHT = 3.0  # a missed place loses a marker; a wrong one costs only a crop
FAR_AWAY = 1e4  # cells


def as_the_finder_sees(images: Tensor) -> Tensor:
    table = torch.from_numpy(quad_encoding.LOG_BRIGHTNESS).to(images.device, non_blocking=True).float()
    return (table[((images + 1) * 127.5).round().long()] - 128) / 127.5


def examples(scenes: MarkerScenes, view: int, sampler: Sampler) -> tuple[Tensor, ...]:
    """Each view of the same scenes is mirrored another way."""
    count, _, _, side = scenes.blurred.shape
    markers = scenes.squares[scenes.squares.is_marker]
    flipped = np.array([view & 1, view & 2], bool)
    images = scenes.blurred.flip([axis for axis, flip in zip((3, 2), flipped, strict=True) if flip])
    quads = np.where(flipped, side - 1 - markers.quads, markers.quads)
    if view & 4:
        images = images.mT
        quads = quads[..., ::-1]
    return as_the_finder_sees(images), _targets(sampler.tensor(_by_scene(markers, quads, count)), side, sampler)


def _by_scene(markers: Squares, quads: Array, count: int) -> Array:
    """(count, most markers, 9): a marker's code from the origin, its side in cells, and whether it is wanted."""
    sides = side_of(quads)
    is_wanted = (sides <= quad_encoding.LARGEST_SIDE) & (markers.hidden < 0.2)
    rows = np.column_stack([quad_encoding.encode(quads, np.zeros(2)), sides / STRIDE, is_wanted])
    order = np.argsort(markers.scenes, kind="stable")
    scenes = markers.scenes[order]
    slots = np.arange(len(scenes)) - np.searchsorted(scenes, scenes)
    table = np.tile([FAR_AWAY, FAR_AWAY, 0, 0, 0, 0, 0, 1, 0], (count, slots.max(initial=0) + 1, 1))
    table[scenes, slots] = rows[order]
    return table


def _targets(markers: Tensor, side: int, sampler: Sampler) -> Tensor:
    """(n, 9, cells, cells): is a marker's middle; counts at all; the nearest marker's code."""
    cells = side // STRIDE
    origins = sampler.tensor(quad_encoding.cell_centres(*np.divmod(np.arange(cells * cells), cells)) / STRIDE)
    distances, nearest = (markers[:, None, :, :2] - origins[:, None]).norm(dim=3).min(2)
    centres, shapes, sides, is_wanted = markers.take_along_dim(nearest[..., None], 1).split([2, 5, 1, 1], 2)
    offsets = centres - origins
    reach = distances[..., None] / sides
    in_cell = offsets.abs().amax(2, keepdim=True) < 0.5 + 0.5 / STRIDE
    is_middle = (is_wanted > 0) & (in_cell | (reach < 0.25))
    counts = is_middle | (~in_cell & (reach > 0.45))
    return torch.cat([is_middle, counts, offsets, shapes], 2).mT.unflatten(2, (cells, cells))


def loss(output: Tensor, target: Tensor) -> Tensor:
    middle, counted = target[:, 0], target[:, 1]
    heat = F.binary_cross_entropy_with_logits(
        output[:, 0], middle, counted + (MARKER_WEIGHT - 1) * middle, reduction="sum"
    )
    shape = (F.smooth_l1_loss(output[:, 1:], target[:, 2:], reduction="none", beta=0.1).sum(1) * middle).sum()
    return (heat + 1.5 * shape) / torch.clamp(middle.sum(), min=len(output))
