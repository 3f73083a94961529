"""The frames that are timed."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array, to_bgr
from ghost_deblur_ros.core.geometry import overhang
from ghost_deblur_ros.core.spectra import TO_LINEAR
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.tools.synthesis.dead_leaves import dead_leaves
from ghost_deblur_ros.tools.synthesis.drawing import photograph
from ghost_deblur_ros.tools.synthesis.trials import Trial, swept, trial

SIZES = {"480p": (640, 480), "720p": (1280, 720), "1080p": (1920, 1080), "4k": (3840, 2160)}
SCENES = 5
TILE = 320
TAG_SHARE = 1 / 12  # of the frame's height
BLUR_SHARE = 0.22  # of the tag's side
PAN_FRAMES = 120
PAN_TAGS = 20
SWINGS = 8
PAN_TAG_SHARE = 1 / 20
PAN_BLUR_SHARE = 0.3


@dataclass(frozen=True)
class Frames:
    size: str
    photos: Sequence[Array] = ()  # to tile the background with; without them it is generated

    def __call__(self, *, blurred: bool, tags: int = 10, colour: bool = True) -> list[Array]:
        side = SIZES[self.size][1] * TAG_SHARE
        images = []
        for seed in range(SCENES):
            rng = np.random.default_rng(seed)
            blur = BLUR_SHARE * side * blurred
            images.append(
                trial(self._background(rng), family("tag36h11"), side, blur, rng, count=tags, colour=colour).image
            )
        return images

    def pan(self) -> list[Trial]:
        """A loop in which the camera is shaken for half of the time. The blur is its own motion over one period."""
        rng = np.random.default_rng(0)
        side = SIZES[self.size][1] * PAN_TAG_SHARE
        wall = trial(self._background(rng), family("tag36h11"), side, 0, rng, count=PAN_TAGS, colour=True)
        linear = TO_LINEAR[wall.image]
        shots = []
        radius = PAN_BLUR_SHARE * side * PAN_FRAMES / (2 * np.pi * SWINGS)
        for number in range(PAN_FRAMES):
            turn = 2 * np.pi * (number + np.linspace(-0.5, 0.5, 64)) / PAN_FRAMES
            path = radius * np.sqrt(np.sin(turn).clip(0)) * np.exp(1j * SWINGS * turn)
            shift = np.round([path.mean().real, path.mean().imag]).astype(int)
            view = np.roll(swept(linear, path - complex(*shift)), -shift[::-1], (0, 1))
            moved = [(marker_id, corners - shift) for marker_id, corners in wall.truth]
            truth = [(marker_id, corners) for marker_id, corners in moved if overhang(corners, view.shape) == 0]
            shots.append(Trial(photograph(view, rng), truth))
        return shots

    def _background(self, rng: np.random.Generator) -> Array:
        width, height = SIZES[self.size]
        photos = self.photos or [dead_leaves(rng, TILE, TILE) for _ in range(3)]
        choice = rng.integers(len(photos), size=(-(-height // TILE), -(-width // TILE)))
        return np.vstack([np.hstack([_tile(photos[index]) for index in row]) for row in choice])[:height, :width]


def _tile(photo: Array) -> Array:
    side = min(photo.shape[:2])
    return cv2.resize(to_bgr(photo[:side, :side]), (TILE, TILE), interpolation=cv2.INTER_AREA)
