"""How far a marker's corners may be off. The figures are fitted to simulated flights; see docs/poses.md."""

import math

import numpy as np

from ghost_deblur_ros.frame import Array
from ghost_deblur_ros.geometry import side_of
from ghost_deblur_ros.markers.marker import Marker

# Standard deviations in pixels: of each coordinate on its own, and of an error in size that all four share.
RAW_LEAST, RAW_PER_EDGE_WIDTH, RAW_SIZE_PER_EDGE_WIDTH = 0.05, 0.025, 0.07
ZOOM_LEAST, ZOOM_PER_SOFTNESS, ZOOM_PER_SMEAR, ZOOM_SIZE_SHARE = 0.0022, 1.6, 0.034, 0.6  # in marker sides
SHARED_PER_SMEAR = 0.011
OWN_AND_SHIFT = np.eye(8) + 0.15**2 * np.kron(np.ones((4, 4)), np.eye(2))


def corner_noise(marker: Marker) -> float:
    """The standard deviation of one coordinate. It grows with blur."""
    if marker.fuzz is None:
        return math.hypot(RAW_LEAST, RAW_PER_EDGE_WIDTH * marker.edge_width)
    in_sides = math.hypot(ZOOM_LEAST, ZOOM_PER_SOFTNESS * marker.fuzz.softness, ZOOM_PER_SMEAR * marker.fuzz.smear)
    return in_sides * float(side_of(marker.corners))


def shared_shift(marker: Marker) -> float:
    """Along a bent path, a smear's middle is not where the camera pointed at mid-exposure. All tags share that."""
    return SHARED_PER_SMEAR * marker.fuzz.smear * float(side_of(marker.corners)) if marker.fuzz else 0.0


def corner_covariance(marker: Marker) -> Array:
    """(8, 8). Blur shifts all four corners alike and glare shrinks the whole square, so errors are not independent."""
    noise, outwards = corner_noise(marker), (marker.corners - marker.corners.mean(0)).ravel()
    in_size = RAW_SIZE_PER_EDGE_WIDTH * marker.edge_width if marker.fuzz is None else ZOOM_SIZE_SHARE * noise
    growth = np.outer(outwards, outwards) * 8 / (outwards @ outwards)
    return noise**2 * OWN_AND_SHIFT + in_size**2 * growth
