"""The frames that are timed."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ghost_deblur_ros.frame import Array, to_bgr
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.synthesis.leaves import dead_leaves
from ghost_deblur_ros.synthesis.trials import trial

SIZES = {"480p": (640, 480), "720p": (1280, 720), "1080p": (1920, 1080), "4k": (3840, 2160)}
SCENES, TILE = 5, 320
TAG_SHARE, BLUR_SHARE = 1 / 12, 0.22  # of the frame's height; of the tag's side


@dataclass(frozen=True)
class Frames:
    size: str
    photos: Sequence[Array] = ()  # to tile the background with; without them it is generated

    def __call__(self, *, blurred: bool, tags: int = 10, colour: bool = True) -> list[Array]:
        side, images = SIZES[self.size][1] * TAG_SHARE, []
        for seed in range(SCENES):
            rng, blur = np.random.default_rng(seed), BLUR_SHARE * side * blurred
            images.append(
                trial(self._background(rng), family("tag36h11"), side, blur, rng, count=tags, colour=colour).image
            )
        return images

    def _background(self, rng: np.random.Generator) -> Array:
        width, height = SIZES[self.size]
        photos = self.photos or [dead_leaves(rng, TILE, TILE) for _ in range(3)]
        choice = rng.integers(len(photos), size=(-(-height // TILE), -(-width // TILE)))
        return np.vstack([np.hstack([_tile(photos[index]) for index in row]) for row in choice])[:height, :width]


def _tile(photo: Array) -> Array:
    side = min(photo.shape[:2])
    return cv2.resize(to_bgr(photo[:side, :side]), (TILE, TILE), interpolation=cv2.INTER_AREA)
