"""A simulated pass along a row of trees, with a known number of fruit."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.tools.synthesis import motion
from ghost_deblur_ros.tools.synthesis.canopy import Cutouts, canopy

HEIGHT = 360
WIDTH = 480
FRUIT_SIDE = 34
FRUIT_PER_FRAME = 10
SPEED = 14  # px per frame
STOP_CHANCE = 0.03  # of each frame, as is the next
DROP_CHANCE = 0.08


@dataclass(frozen=True)
class Row:
    panorama: Array
    boxes: Array

    @classmethod
    def planted(cls, cutouts: Cutouts, frames_long: int, rng: np.random.Generator) -> "Row":
        shape = HEIGHT, WIDTH * frames_long
        panorama, _, boxes = canopy(cutouts, shape, FRUIT_SIDE, FRUIT_PER_FRAME * frames_long, rng)
        return cls(panorama, boxes)

    def frames(self, rng: np.random.Generator) -> Iterator[tuple[Array, int]]:
        """Each frame and its left edge. The vehicle halts for up to 20 frames, and loses up to 6 in a row."""
        left = 0.0
        last = self.panorama.shape[1] - WIDTH
        for _ in range(4):
            yield self._view(0, 0, rng)
        while left < last:
            step = SPEED * rng.uniform(0.6, 1.4)
            left = min(left + step * (rng.integers(2, 8) if rng.random() < DROP_CHANCE else 1), last)
            yield self._view(round(left), 0.6 * step, rng)
            for _ in range(rng.integers(5, 21) if rng.random() < STOP_CHANCE or left == last else 0):
                yield self._view(round(left), 0, rng)

    def _view(self, left: int, blur: float, rng: np.random.Generator) -> tuple[Array, int]:
        view = motion.along_trajectory(self.panorama[:, left : left + WIDTH], blur, 0.2, rng)
        return motion.with_noise(view, 2, rng), left
