"""Places an AprilGrid tag's corners, where a small square touches each.

The picture there is symmetric about the corner, and stays so under blur, overexposure and spreading ink, all of which
move a plain corner.
"""

from dataclasses import replace

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import NEXT_CORNER, UNIT_SQUARE, homography, is_plausible, stacked, transformed
from ghost_deblur_ros.markers.marker import Marker

REACH = 0.13  # tag sides; the border is 0.2 wide, and the squares usually 0.25 or 0.3
STEPS = 5
FARTHEST = 0.12  # tag sides that a corner may move
MOST_ASYMMETRY = 0.35  # of the patch's contrast; more means that the corner is covered, or has no square
OUTSIDE = 1.24  # half sides from a tag's middle to its squares, and to the gaps between them
ON_BORDER = 0.8
LEAST_DARKNESS = 0.4  # of the squares, over the border's; real grids have over 0.55 and plain tags under 0.1
# Half of a patch, in tag sides. The other half is its mirror image.
OFFSETS = REACH / 3 * np.array([(x, y) for y in range(4) for x in range(-3, 4) if (y, x) > (0, 0)])
NUDGES = 0.5 * np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])


def has_corner_squares(grey: Array, marker: Marker) -> bool:
    """Without them it is a plain tag36h11, whose word can be read on the finer grid too."""
    corners = 2 * UNIT_SQUARE - 1
    places = np.array([OUTSIDE * corners, OUTSIDE * (corners + corners[NEXT_CORNER]) / 2, ON_BORDER * corners])
    squares, gaps, border = _sampled(grey, transformed(homography(corners, marker.corners), places)).mean(1)
    return bool(gaps - squares > LEAST_DARKNESS * (gaps - border) > 0)


def at_saddles(grey: Array, markers: list[Marker]) -> dict[Marker, Marker]:
    """Those whose four corners are saddles, each with its better self."""
    if not markers:
        return {}
    quads = stacked([marker.corners for marker in markers])
    edges = quads[:, NEXT_CORNER] - quads
    offsets = OFFSETS @ np.stack([edges, np.roll(edges, 1, 1)], 2)
    pixels = grey.astype(np.float32)
    corners = quads.copy()
    for _ in range(STEPS):
        centres = corners[:, :, None, None] + NUDGES[:, None]
        ahead = _sampled(pixels, centres + offsets[:, :, None])
        behind = _sampled(pixels, centres - offsets[:, :, None])
        differences = ahead - behind
        slopes = differences[:, :, [1, 3]] - differences[:, :, [2, 4]]
        curvature = slopes @ slopes.swapaxes(2, 3) + 1e-3 * np.eye(2)
        corners -= np.linalg.solve(curvature, slopes @ differences[:, :, 0, :, None])[..., 0]

    misfits = differences[:, :, 0].std(2)
    contrasts = (ahead + behind)[:, :, 0].std(2)
    errors = misfits * np.sqrt(np.linalg.inv(curvature).trace(axis1=2, axis2=3) / 2)
    sides = np.array([marker.side for marker in markers])
    reach = np.abs(offsets).max(2)
    is_in_view = ((corners > reach) & (corners < np.array(grey.shape[::-1]) - 1 - reach)).all(2)
    is_near = np.linalg.norm(corners - quads, axis=2) < FARTHEST * sides[:, None]
    usable = (is_in_view & is_near & (misfits < MOST_ASYMMETRY * contrasts)).all(1) & is_plausible(corners)
    found = zip(markers, corners, np.sqrt((errors**2).mean(1)).tolist(), usable, strict=True)
    return {marker: replace(marker, corners=quad, saddle_error=error) for marker, quad, error, ok in found if ok}


def _sampled(pixels: Array, points: Array) -> Array:
    grid = points.reshape(len(points), -1, 2).astype(np.float32)
    return cv2.remap(pixels, grid, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE).reshape(points.shape[:-1])
