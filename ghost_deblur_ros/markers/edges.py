"""Measures a marker's four edges in the raw pixels: where exactly they are, and how soft."""

from typing import NamedTuple

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import NEXT_CORNER, corners_of_lines

ALONG = np.linspace(0.15, 0.85, 8)
ACROSS = np.linspace(-1, 1, 25)
LINE_FIT = np.linalg.pinv(np.vander(ALONG, 2))
MOST_SPREAD = 1.0  # px
SPREAD_PER_BLUR = 0.4
LENS_WIDTH = 3.0  # px; an edge may be this wide without any blur


class Edges(NamedTuple):
    quads: Array  # (n, 4, 2), refined
    widths: Array  # px, of each one's softest edge
    smears: Array  # the same, leaving out an edge that is softer than its opposite
    given_misfits: Array  # px by which each given quad's worst side misses its edge
    refined_misfits: Array


def measure_edges(grey: Array, quads: Array, cells: Array) -> Edges:
    """Takes (n, 4, 2) quads with (n,) cells a side."""
    directions = quads[:, NEXT_CORNER] - quads
    lengths = np.linalg.norm(directions, axis=2, keepdims=True)
    normals = directions[..., ::-1] * (1, -1) / lengths
    depths = np.abs(((quads.mean(1, keepdims=True) - quads) * normals).sum(2)) * 2
    reach = np.maximum(0.7 * depths / cells[:, None], 1.5)
    stations = quads[:, :, None] + directions[:, :, None] * ALONG[:, None]
    points = stations[:, :, :, None] + (normals * reach[..., None])[:, :, None, None] * ACROSS[:, None]
    grid = points.reshape(len(quads), -1, 2).astype(np.float32)
    profiles = cv2.remap(grey, grid, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).reshape(points.shape[:-1])
    profiles = profiles.astype(np.float32)
    rises = profiles[..., 2:] - profiles[..., :-2]
    rises = (rises * np.sign(rises.sum((1, 2, 3), keepdims=True))).clip(min=0)  # newer AprilTags are white inside

    weights = rises**2 + 1e-6
    offsets = (weights * ACROSS[1:-1]).sum(3) / weights.sum(3) * reach[..., None]
    slope, intercept = (LINE_FIT @ offsets.reshape(-1, len(ALONG)).T).reshape(2, -1, 4, 1)
    refined = corners_of_lines(quads + normals * intercept, directions + normals * slope)

    step = reach * (ACROSS[1] - ACROSS[0])
    widths = rises.sum((2, 3)) ** 2 / weights.sum((2, 3)) / len(ALONG) * step
    smears = np.minimum(widths[:, :2], widths[:, 2:])  # motion widens opposite edges alike, and a blemish only one
    sharpest = np.maximum(2 * step[:, :2], LENS_WIDTH)  # a rise spans two samples
    given_misfits = _worst_side(_without_spread(offsets, (smears - sharpest).clip(0)))
    refined_misfits = _worst_side(offsets - intercept - slope * ALONG)
    return Edges(refined, widths.max(1), smears.max(1), given_misfits, refined_misfits)


def _without_spread(offsets: Array, blurs: Array) -> Array:
    """Ink and light move all edges alike, and blur moves opposite ones towards their dark side."""
    offsets = offsets - offsets.mean((1, 2), keepdims=True).clip(-MOST_SPREAD, MOST_SPREAD)
    most = SPREAD_PER_BLUR * blurs
    by_blur = offsets.reshape(len(offsets), 2, 2, -1).mean((1, 3)).clip(-most, most)
    return offsets - np.tile(by_blur, 2)[..., None]


def _worst_side(offsets: Array) -> Array:
    return np.sqrt((offsets**2).mean(2).max(1))
