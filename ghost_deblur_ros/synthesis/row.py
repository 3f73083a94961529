"""A simulated pass along a row of trees, with a known number of fruit."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ghost_deblur_ros.frame import Array
from ghost_deblur_ros.synthesis import motion
from ghost_deblur_ros.synthesis.canopy import Cuttings, canopy

HEIGHT, WIDTH, FRUIT_SIDE, FRUIT_PER_FRAME = 360, 480, 34, 10
SPEED, STOP_CHANCE, DROP_CHANCE = 14, 0.03, 0.08  # px per frame; of each frame


@dataclass(frozen=True)
class Row:
    panorama: Array
    boxes: Array

    @classmethod
    def planted(cls, cuttings: Cuttings, frames_long: int, rng: np.random.Generator) -> "Row":
        shape = HEIGHT, WIDTH * frames_long
        panorama, _, boxes = canopy(cuttings, shape, FRUIT_SIDE, FRUIT_PER_FRAME * frames_long, rng)
        return cls(panorama, boxes)

    def frames(self, rng: np.random.Generator) -> Iterator[tuple[Array, int]]:
        """Each frame and its left edge. The vehicle halts for up to 20 frames, and loses up to 6 in a row."""
        left, last = 0.0, self.panorama.shape[1] - WIDTH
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
