"""Dead leaves: overlapping shapes with power-law sizes, which have the edge statistics of photos."""

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array


def dead_leaves(rng: np.random.Generator, height: int, width: int, tint: tuple[int, int, int] | None = None) -> Array:
    """A BGR picture, in shades around `tint` if one is given."""
    count = height * width // 40
    size = (2 * width, 2 * height)
    base = rng.uniform(60, 200, 3) if tint is None else np.array(tint)
    colours = (base * rng.uniform(0.15, 1.7, (count, 1)) + rng.normal(0, 12, (count, 3))).clip(0, 255)
    radii = (rng.uniform(3, 14) * (1 + rng.pareto(1.5, count))).clip(max=min(height, width, 200))
    picture = np.full((size[1], size[0], 3), base, np.uint8)
    for radius, colour, (x, y, thinness, turn, shape) in zip(
        radii, colours.tolist(), rng.random((count, 5)), strict=True
    ):
        box = ((x * size[0], y * size[1]), (2 * radius, 2 * radius * (0.05 + 0.95 * thinness)), 180 * turn)
        if shape < 0.5:
            cv2.ellipse(picture, box, colour, -1)
        else:
            cv2.fillConvexPoly(picture, cv2.boxPoints(box).astype(np.int32), colour)
    return cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
