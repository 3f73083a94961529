"""How far a marker's corners may be off. The figures are fitted to simulated flights; see docs/poses.md."""

import math

import numpy as np

from ghost_deblur_ros.frame import Array
from ghost_deblur_ros.geometry import side_of
from ghost_deblur_ros.markers.marker import Marker

LEAST, PER_SIDE, PER_EDGE_WIDTH = 0.08, 0.001, 0.03  # px, of each corner on its own
SHARED_SHIFT, SHARED_GROWTH = 1.0, 1.5  # in units of the above


def corner_noise(marker: Marker) -> float:
    """The standard deviation of one coordinate, in pixels."""
    return math.hypot(LEAST, PER_SIDE * float(side_of(marker.corners)), PER_EDGE_WIDTH * marker.edge_width)


def corner_covariance(marker: Marker) -> Array:
    """(8, 8). Blur shifts all four corners alike and glare shrinks the whole square, so errors are not independent."""
    outwards = (marker.corners - marker.corners.mean(0)).ravel()
    growth = np.outer(outwards, outwards) * 8 / (outwards @ outwards)
    shift = np.kron(np.ones((4, 4)), np.eye(2))
    return corner_noise(marker) ** 2 * (np.eye(8) + SHARED_SHIFT**2 * shift + SHARED_GROWTH**2 * growth)
