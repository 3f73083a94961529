"""How the finder network describes a square: seven numbers that vary smoothly as it turns.

The square's edges are size * stretch * rotation. A square repeats every quarter turn, so the angle is kept
as the cosine and sine of four times itself.
"""

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import UNIT_SQUARE

STRIDE = 8
TYPICAL_SIDE = 20
LARGEST_SIDE = 42
# On a log scale, a marker in the dark has the same contrast as one in the sun.
LOG_BRIGHTNESS = np.round(255 * np.log1p(np.arange(256) / 16) / np.log1p(255 / 16)).astype(np.uint8)


def cell_centres(rows: Array, columns: Array) -> Array:
    return np.stack([columns, rows], -1) * STRIDE + (STRIDE - 1) / 2


def encode(quads: Array, origins: Array) -> Array:
    """(n, 4, 2) quads, each seen from an (n, 2) origin -> (n, 7)."""
    points = quads[..., 0] + 1j * quads[..., 1]
    across, down = (points @ (UNIT_SQUARE - 0.5)).T
    turning = (across - 1j * down) / 2
    stretching = (across + 1j * down) / 2
    mirrored = np.abs(stretching) > np.abs(turning)
    turning, stretching = np.where(mirrored, stretching, turning), np.where(mirrored, turning, stretching)
    size = np.abs(turning)
    stretch = 3 * stretching * turning / size**2
    angle = (turning / size) ** 4
    offset = (quads.mean(1) - origins) / STRIDE
    return np.column_stack(
        [offset, 3 * np.log(size / TYPICAL_SIDE), stretch.real, stretch.imag, angle.real, angle.imag]
    )


def decode(codes: Array, origins: Array) -> Array:
    size = TYPICAL_SIDE * np.exp(codes[:, 2:3].clip(-6, 6) / 3)
    stretch = (codes[:, 3:4] + 1j * codes[:, 4:5]) / 3
    stretch = stretch / np.maximum(1, np.abs(stretch) / 0.7)
    turned = np.exp(0.25j * np.arctan2(codes[:, 6:7], codes[:, 5:6])) * ((UNIT_SQUARE - 0.5) @ [1, 1j])
    points = size * (turned + stretch * turned.conj())
    return np.stack([points.real, points.imag], -1) + (origins + codes[:, :2] * STRIDE)[:, None]
