"""Samples a marker's grid of cells."""

import cv2
import numpy as np

from ghost_deblur_ros.frame import Array
from ghost_deblur_ros.geometry import UNIT_SQUARE, homography

SAMPLES = 5  # per cell and axis, of which the outer ones lie too near the next cell


def straightened(image: Array, outline: Array, side: int) -> Array:
    """(side, side): what lies within the outline, seen square on."""
    to_image = homography(UNIT_SQUARE * side - 0.5, outline)
    return cv2.warpPerspective(image, to_image, (side, side), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def cell_means(image: Array, outline: Array, cells: int) -> Array:
    """(cells, cells): the mean of each cell's middle."""
    samples = straightened(image, outline, cells * SAMPLES)
    return samples.reshape(cells, SAMPLES, cells, SAMPLES)[:, 1:-1, :, 1:-1].mean((1, 3), dtype=np.float32)
