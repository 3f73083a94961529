"""Samples markers' grids of cells."""

from collections.abc import Iterable
from functools import cache

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import UNIT_SQUARE, homographies

SAMPLES = 5  # per cell and axis, of which the outer ones lie too near the next cell


def straightened(images: Iterable[Array], outlines: Array, side: int) -> Array:
    """(n, side, side): what lies within each image's outline, seen square on."""
    pairs = zip(images, homographies(UNIT_SQUARE * side - 0.5, outlines), strict=True)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.array([cv2.warpPerspective(image, to_image, (side, side), flags=flags) for image, to_image in pairs])


def cell_means(images: Iterable[Array], outlines: Array, cells: int) -> Array:
    """(n, cells, cells): the mean of each cell's middle."""
    weights = _middles(cells)
    return weights @ straightened(images, outlines, cells * SAMPLES) @ weights.T


@cache
def _middles(cells: int) -> Array:
    middle = np.pad(np.full(SAMPLES - 2, 1 / (SAMPLES - 2)), 1)
    return np.kron(np.eye(cells), middle).astype(np.float32)
