"""What befalls real markers: shadows, glare, fingers and screws. Each changes a (h, w, c) picture of linear light."""

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import side_of


def shadow(linear: Array, corners: Array, rng: np.random.Generator) -> None:
    side = side_of(corners)
    across = np.abs(_offsets(linear, _spot_on(corners, rng), _direction(rng)).imag)
    cover = _soft(side * rng.uniform(0.05, 0.2) - across, rng.uniform(0.5, 0.05 * float(side) + 1))
    linear *= 1 - cover * rng.uniform(0.7, 0.98)


def glare(linear: Array, corners: Array, rng: np.random.Generator) -> None:
    distance = np.abs(_offsets(linear, _spot_on(corners, rng))) / (side_of(corners) * rng.uniform(0.05, 0.18))
    linear += rng.uniform(0.7, 5) * np.exp(-0.5 * distance ** rng.choice([2, 2, 4]))


def finger(linear: Array, corners: Array, rng: np.random.Generator) -> None:
    side = side_of(corners)
    offsets = _offsets(linear, _spot_on(corners, rng), _direction(rng))
    distance = np.abs(offsets - offsets.real.clip(0, 1.3 * side))
    linear += _soft(side * rng.uniform(0.06, 0.16) - distance, 1) * (rng.uniform(0.15, 0.9) ** 2.2 - linear)


def screw(linear: Array, corners: Array, rng: np.random.Generator) -> None:
    """A dot on one corner: mostly as dark as the ink, and sometimes of any grey."""
    radius = side_of(corners) * rng.uniform(0.04, 0.24)
    centre = corners[rng.integers(4)] + rng.normal(0, 0.3 * radius, 2)
    level = rng.uniform(0.05, 0.2 if rng.random() < 0.7 else 0.9) ** 2.2
    linear += _soft(radius - np.abs(_offsets(linear, centre)), 1) * (level - linear)


def _spot_on(corners: Array, rng: np.random.Generator) -> Array:
    return corners.mean(0) + side_of(corners) * rng.uniform(-0.3, 0.3, 2)


def _direction(rng: np.random.Generator) -> complex:
    return np.exp(2j * np.pi * rng.random())


def _offsets(linear: Array, origin: Array, direction: complex = 1) -> Array:
    """(h, w, 1): each pixel as x + iy from the origin, with x along the direction."""
    y, x = np.ogrid[: linear.shape[0], : linear.shape[1]]
    return ((x - origin[0] + 1j * (y - origin[1])) / direction)[..., None]


def _soft(depth: Array, width: float) -> Array:
    return (0.5 + depth / width).clip(0, 1)
