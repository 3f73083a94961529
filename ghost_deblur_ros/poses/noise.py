"""How far a marker's corners may be off. The figures are fitted to simulated flights; see docs/poses.md."""

import math

import numpy as np

from ghost_deblur_ros.frame import Array
from ghost_deblur_ros.markers.marker import Marker

# Standard deviations in pixels: of each coordinate on its own, and of an error in size that all four share.
RAW_LEAST, RAW_PER_EDGE_WIDTH, RAW_SIZE_PER_EDGE_WIDTH = 0.05, 0.025, 0.07
ZOOM_LEAST, ZOOM_PER_DOUBT, ZOOM_PER_DOUBT_SQUARED, ZOOM_SIZE_SHARE = 0.04, 1.9, 8.0, 0.7
OWN_AND_SHIFT = np.eye(8) + 0.25**2 * np.kron(np.ones((4, 4)), np.eye(2))


def corner_noise(marker: Marker) -> float:
    """The standard deviation of one coordinate. Both kinds of doubt grow with blur."""
    if (doubt := marker.outline_doubt) is None:
        return math.hypot(RAW_LEAST, RAW_PER_EDGE_WIDTH * marker.edge_width)
    return max(ZOOM_LEAST, ZOOM_PER_DOUBT * doubt + ZOOM_PER_DOUBT_SQUARED * doubt**2)


def corner_covariance(marker: Marker) -> Array:
    """(8, 8). Blur shifts all four corners alike and glare shrinks the whole square, so errors are not independent."""
    noise, outwards = corner_noise(marker), (marker.corners - marker.corners.mean(0)).ravel()
    in_size = RAW_SIZE_PER_EDGE_WIDTH * marker.edge_width if marker.outline_doubt is None else ZOOM_SIZE_SHARE * noise
    growth = np.outer(outwards, outwards) * 8 / (outwards @ outwards)
    return noise**2 * OWN_AND_SHIFT + in_size**2 * growth
