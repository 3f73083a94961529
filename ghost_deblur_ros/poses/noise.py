"""How far a marker's corners may be off. `rig_noise` scales these figures by the misfit; see docs/poses.md."""

import math

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.markers.marker import Marker

# Standard deviations in pixels: of each coordinate on its own, and of an error in size that all four share.
RAW_LEAST = 0.05
RAW_PER_EDGE_WIDTH = 0.025
RAW_SIZE_PER_EDGE_WIDTH = 0.07
SADDLE_LEAST = 0.03  # of an AprilGrid's corners
SADDLE_FACTOR = 2.0  # over the error that their fit claims
ZOOM_LEAST = 0.0022  # in marker sides
ZOOM_PER_SOFTNESS = 1.6
ZOOM_PER_SQUARED_SOFTNESS = 450  # under long blur, a whole corner may be misplaced
SOFTEST = 0.007  # beyond it, softness tells of the frame's edge and not of blur
ZOOM_PER_SMEAR = 0.034
SIZE_SHARE = 0.6  # of the second look's noise, or of a blemish's
USUAL_MISFIT = 3.0  # a pose leaves two of the eight coordinates over, so clean corners stay under this in 78%
COARSE_FACTOR = 2.0  # `zoom_lite` errs more, and its softness and smear come out lower
SHARED_PER_SMEAR = 0.011
BENDING_SMEAR = 0.21  # beyond it, the path's bend grows faster than the smear
OWN_AND_SHIFT = np.eye(8) + 0.15**2 * np.kron(np.ones((4, 4)), np.eye(2))


def corner_noise(marker: Marker) -> float:
    """The standard deviation of one coordinate. It grows with blur."""
    if marker.saddle_error is not None:
        return math.hypot(SADDLE_LEAST, SADDLE_FACTOR * marker.saddle_error)
    if marker.blur is None:
        return math.hypot(RAW_LEAST, RAW_PER_EDGE_WIDTH * marker.edge_width, marker.doubt)
    softness = marker.blur.softness
    of_edges = softness * math.hypot(ZOOM_PER_SOFTNESS, ZOOM_PER_SQUARED_SOFTNESS * min(softness, SOFTEST))
    in_sides = math.hypot(ZOOM_LEAST, of_edges, ZOOM_PER_SMEAR * marker.blur.smear)
    return math.hypot(in_sides * marker.side * (COARSE_FACTOR if marker.blur.is_coarse else 1), marker.doubt)


def size_noise(marker: Marker) -> float:
    """The standard deviation by which all its coordinates move outwards together."""
    if marker.blur is None and marker.saddle_error is None:
        return math.hypot(RAW_SIZE_PER_EDGE_WIDTH * marker.edge_width, SIZE_SHARE * marker.doubt)
    return SIZE_SHARE * corner_noise(marker)


def excess_noise(misfits: Array) -> Array:
    """By how much a tag's corners are noisier than expected, from its pose's squared error in standard deviations."""
    return np.sqrt(np.maximum(misfits / USUAL_MISFIT, 1))


def shared_shift(marker: Marker) -> float:
    """Along a bent path, a smear's middle is not where the camera pointed at mid-exposure. All tags share that."""
    smear = marker.blur.smear if marker.blur else 0.0
    return SHARED_PER_SMEAR * smear * math.hypot(1, (smear / BENDING_SMEAR) ** 2) * marker.side


def outwards(corners: Array) -> Array:
    """(n, 4, 2) -> (n, 8): how the coordinates move when each edge moves out by about a pixel."""
    arms = (corners - corners.mean(1, keepdims=True)).reshape(-1, 8)
    return arms / np.sqrt((arms**2).mean(1, keepdims=True))


def corner_covariances(markers: list[Marker]) -> Array:
    """(n, 8, 8). Blur shifts all four corners alike and glare shrinks the square, so errors are not independent."""
    noise = np.array([corner_noise(marker) for marker in markers])
    in_size = np.array([size_noise(marker) for marker in markers])
    corners = np.array([marker.corners for marker in markers])
    growth = outwards(corners) * in_size[:, None]
    return noise[:, None, None] ** 2 * OWN_AND_SHIFT + growth[:, :, None] * growth[:, None]
