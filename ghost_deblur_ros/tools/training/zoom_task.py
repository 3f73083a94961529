"""Teaches a zoom network to restore the marker in a roughly placed crop, and to say when there is none."""

from collections.abc import Iterator

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import UNIT_SQUARE, homography, same_place, stacked, transformed
from ghost_deblur_ros.markers.crops import CROP_FORMATS, CropFormat
from ghost_deblur_ros.markers.proposals import Network, propose, pyramid_of
from ghost_deblur_ros.tools.synthesis.sampler import Sampler
from ghost_deblur_ros.tools.synthesis.scenes import SINGLE_MARKERS, SMALL_MARKERS, Scenes, Square

Place = tuple[int, Array]  # a scene, and a guess in it

EMPTY_SHARE = 0.14
MINED_SHARE = 0.25  # of examples are tried for a false proposal, which about half of the scenes have
TEACHER_SHARE = 0.5  # of a marker's target; the rest is the truth


class ZoomTask:
    """With a `teacher`, the targets take in its doubt. A `finder`'s false proposals are hard negatives."""

    def __init__(self, role: str, teacher: Network | None = None, finder: Network | None = None) -> None:
        self.RECIPE = SINGLE_MARKERS if role == "zoom" else SMALL_MARKERS
        self._crop = CROP_FORMATS[role]
        self._teacher = teacher
        self._finder = finder

    def examples(self, scenes: Scenes, view: int, sampler: Sampler) -> tuple[Tensor, ...]:
        """Each view of the same scenes draws other markers and other errors of placement."""
        images = ((scenes.blurred[:, 0] + 1) * 127.5).round().byte().cpu().numpy()
        places, targets = zip(*self._drawn(scenes, images, sampler.rng), strict=True)

        def crops(crop: CropFormat) -> Array:
            return np.stack([crop.cut(images[scene], guess[None]) for scene, guess in places])

        target = sampler.tensor(np.stack(targets))
        if self._teacher:
            logits = self._teacher(crops(CROP_FORMATS["zoom"]).transpose(0, 2, 3, 1))
            taught = F.adaptive_avg_pool2d(sampler.tensor(logits).permute(0, 3, 1, 2).sigmoid(), self._crop.side)
            target = torch.lerp(target, taught, TEACHER_SHARE * target.amax((1, 2, 3), keepdim=True))
        return (sampler.tensor(crops(self._crop)) - 128) / 127.5, target

    @staticmethod
    def loss(output: Tensor, target: Tensor) -> Tensor:
        weight = torch.stack([2.5 * target[:, 1], torch.ones_like(target[:, 1])], 1)
        return F.binary_cross_entropy_with_logits(output, target, weight)

    def _drawn(self, scenes: Scenes, images: Array, rng: np.random.Generator) -> Iterator[tuple[Place, Array]]:
        """Each example's place and target."""
        weights = np.array(
            [
                (s.pattern is not None) * s.weight * (1 if s.hidden < 0.05 else 0.25 * (s.hidden < 0.3))
                for s in scenes.squares
            ]
        )
        nothing = np.zeros((2, self._crop.side, self._crop.side), np.float32)
        for scene, image in enumerate(images):
            if (
                self._finder
                and rng.random() < MINED_SHARE
                and len(false := _false_proposals(self._finder, scenes, scene, image))
            ):
                yield (scene, np.roll(false[rng.integers(len(false))], rng.integers(4), 0)), nothing
            elif not weights.any() or rng.random() < EMPTY_SHARE:
                yield _place_without_marker(scenes, rng), nothing
            else:
                square = scenes.squares[rng.choice(len(weights), p=weights / weights.sum())]
                guess = _rough(square.quad, rng)
                yield (square.scene, guess), _target(square, guess, self._crop)


def _rough(quad: Array, rng: np.random.Generator) -> Array:
    """The quad as a proposal might give it: off in place, size, angle and shape, and starting at any corner."""
    error = rng.uniform(0.1, 1)
    angle = rng.normal(0, 0.13 * error)
    size = np.exp(np.clip(rng.normal(0, 0.11 * error), -0.2, 0.25))
    warp = size * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    corners = (UNIT_SQUARE - 0.5) @ (warp + rng.normal(0, 0.05 * error, (2, 2))) + 0.5
    corners += rng.normal(0, 0.06 * error, 2) + rng.normal(0, 0.02 * error, (4, 2))
    return transformed(homography(UNIT_SQUARE, quad), np.roll(corners[:: rng.choice([-1, 1])], rng.integers(4), 0))


def _markers_in(scenes: Scenes, scene: int) -> Array:
    return stacked([square.quad for square in scenes.squares if square.scene == scene and square.pattern is not None])


def _false_proposals(finder: Network, scenes: Scenes, scene: int, image: Array) -> Array:
    quads = propose(finder, pyramid_of(image), range(len(image))).quads
    return quads[~same_place(quads[:, None], _markers_in(scenes, scene)).any(1)]


def _place_without_marker(scenes: Scenes, rng: np.random.Generator) -> Place:
    """A decoy, a part of a marker, the gap between two, or anywhere."""
    count = len(scenes.blurred)
    side = scenes.blurred.shape[-1]
    decoys = [square for square in scenes.squares if square.pattern is None and square.hidden < 0.3]
    while True:
        kind = rng.random()
        if kind < 0.45 and decoys:
            square = decoys[rng.integers(len(decoys))]
            scene, quad = square.scene, square.quad
        elif kind < 0.65 and scenes.squares:
            square = scenes.squares[rng.integers(len(scenes.squares))]
            shifted = (UNIT_SQUARE - 0.5) * np.exp(rng.uniform(-0.9, 0.6)) + rng.normal(0.5, 0.45, 2)
            scene = square.scene
            quad = transformed(homography(UNIT_SQUARE, square.quad), shifted)
        else:
            scene = int(rng.integers(count))
            quad = (UNIT_SQUARE - 0.5) * np.exp(rng.uniform(2, 4)) + rng.uniform(0, side, 2)
        if not same_place(quad, _markers_in(scenes, scene)).any():
            return scene, _rough(quad, rng)


def _target(square: Square, guess: Array, crop: CropFormat) -> Array:
    """(2, side, side): the sharp pattern, and the share of each pixel that lies on the marker."""
    assert square.pattern is not None
    cells = len(square.pattern)
    to_cells = homography(square.quad, UNIT_SQUARE * cells) @ homography(crop.marker, guess)
    pixels = np.indices((crop.side, crop.side), np.float32).T
    position = cv2.perspectiveTransform(pixels, to_cells)
    seam = position.round()
    softened = seam + ((position - seam) * (crop.marker_side / cells)).clip(-0.5, 0.5) - 0.5
    white = cv2.remap(
        square.pattern.astype(np.float32), softened, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    inside = cv2.remap(np.ones((cells, cells), np.float32), softened, None, cv2.INTER_LINEAR)
    return np.stack([white, inside])
