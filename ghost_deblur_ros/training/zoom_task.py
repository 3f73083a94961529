"""Teaches the zoom network to restore the marker in a roughly placed crop, and to say when there is none."""

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ghost_deblur_ros.frame import Array
from ghost_deblur_ros.geometry import UNIT_SQUARE, homography, same_place, transformed
from ghost_deblur_ros.markers.crops import CROP_SIDE, MARKER_IN_CROP, MARKER_SIDE, cut
from ghost_deblur_ros.synthesis.dice import Dice
from ghost_deblur_ros.synthesis.scenes import SINGLE_MARKERS, Scenes, Square

RECIPE = SINGLE_MARKERS
EMPTY_SHARE = 0.14
CROP_PIXELS = np.stack(np.meshgrid(np.arange(CROP_SIDE), np.arange(CROP_SIDE)), -1).astype(np.float32)


def examples(scenes: Scenes, view: int, dice: Dice) -> tuple[Tensor, ...]:
    """Each view of the same scenes draws other markers and other errors of placement."""
    images, rng = ((scenes.blurred[:, 0] + 1) * 127.5).round().byte().cpu().numpy(), dice.rng
    weights = np.array(
        [
            (s.pattern is not None) * s.weight * (1 if s.hidden < 0.05 else 0.25 * (s.hidden < 0.3))
            for s in scenes.squares
        ]
    )
    crops, targets = [], []
    for _ in images:
        if not weights.any() or rng.random() < EMPTY_SHARE:
            scene, guess = _place_without_marker(scenes, rng)
            targets.append(np.zeros((2, CROP_SIDE, CROP_SIDE), np.float32))
        else:
            square = scenes.squares[rng.choice(len(weights), p=weights / weights.sum())]
            scene, guess = square.scene, _rough(square.quad, rng)
            targets.append(_target(square, guess))
        crops.append(cut(images[scene], guess))
    return (dice.tensor(np.stack(crops))[:, None] - 128) / 127.5, dice.tensor(np.stack(targets))


def _rough(quad: Array, rng: np.random.Generator) -> Array:
    """The quad as a proposal might give it: off in place, size, angle and shape, and starting at any corner."""
    error = rng.uniform(0.1, 1)
    angle, size = rng.normal(0, 0.13 * error), np.exp(np.clip(rng.normal(0, 0.11 * error), -0.2, 0.25))
    warp = size * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    corners = (UNIT_SQUARE - 0.5) @ (warp + rng.normal(0, 0.05 * error, (2, 2))) + 0.5
    corners += rng.normal(0, 0.06 * error, 2) + rng.normal(0, 0.02 * error, (4, 2))
    return transformed(homography(UNIT_SQUARE, quad), np.roll(corners[:: rng.choice([-1, 1])], rng.integers(4), 0))


def _place_without_marker(scenes: Scenes, rng: np.random.Generator) -> tuple[int, Array]:
    """A decoy, a part of a marker, the gap between two, or anywhere."""
    count, side = len(scenes.blurred), scenes.blurred.shape[-1]
    decoys = [square for square in scenes.squares if square.pattern is None and square.hidden < 0.3]
    while True:
        kind = rng.random()
        if kind < 0.45 and decoys:
            square = decoys[rng.integers(len(decoys))]
            scene, quad = square.scene, square.quad
        elif kind < 0.65 and scenes.squares:
            square = scenes.squares[rng.integers(len(scenes.squares))]
            shifted = (UNIT_SQUARE - 0.5) * np.exp(rng.uniform(-0.9, 0.6)) + rng.normal(0.5, 0.45, 2)
            scene, quad = square.scene, transformed(homography(UNIT_SQUARE, square.quad), shifted)
        else:
            scene, quad = (
                int(rng.integers(count)),
                (UNIT_SQUARE - 0.5) * np.exp(rng.uniform(2, 4)) + rng.uniform(0, side, 2),
            )
        markers = [square.quad for square in scenes.squares if square.scene == scene and square.pattern is not None]
        if not same_place(quad, np.reshape(markers, (-1, 4, 2))).any():
            return scene, _rough(quad, rng)


def _target(square: Square, guess: Array) -> Array:
    """(2, side, side): the sharp pattern, and the share of each pixel that lies on the marker."""
    assert square.pattern is not None
    cells = len(square.pattern)
    to_cells = homography(square.quad, UNIT_SQUARE * cells) @ homography(MARKER_IN_CROP, guess)
    position = cv2.perspectiveTransform(CROP_PIXELS, to_cells)
    seam = position.round()
    softened = seam + ((position - seam) * (MARKER_SIDE / cells)).clip(-0.5, 0.5) - 0.5
    white = cv2.remap(
        square.pattern.astype(np.float32), softened, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    inside = cv2.remap(np.ones((cells, cells), np.float32), softened, None, cv2.INTER_LINEAR)
    return np.stack([white, inside])


def loss(output: Tensor, target: Tensor) -> Tensor:
    weight = torch.stack([2.5 * target[:, 1], torch.ones_like(target[:, 1])], 1)
    return F.binary_cross_entropy_with_logits(output, target, weight)
