"""A witness that needs no network: whether the raw pixels are the decoded pattern, blurred."""

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import UNIT_SQUARE, homography, scaled, side_of, transformed
from ghost_deblur_ros.markers.cells import straightened

PER_CELL = 4  # samples
REACH = 3  # the blur may spread light by three quarters of a cell
COARSE_PER_CELL = 3  # samples, for longer blur
LONG_REACH = 4
RIM = 2  # samples around the marker
MOST_AVERAGING = 4
DARKEST = 0.15  # of white; keeps the weights of black samples finite


def explained_share(grey: Array, outline: Array, pattern: Array) -> float:
    """Of the pixels' variance, by the pattern under the blur that fits best."""
    shifted = _shifted(pattern, PER_CELL, REACH)
    seen = straightened([grey], outline[None], len(pattern) * PER_CELL).ravel()
    seen = seen - seen.mean()
    parts = shifted - shifted.mean(0)
    rest = seen - parts @ _best_shares(parts, seen)
    return float(1 - rest @ rest / (seen @ seen)) if seen.any() else 0.0


def unexplained(grey: Array, outline: Array, pattern: Array, ignored: Array | None = None) -> Array:
    """What neither blur nor a slope of light explains, in shares of the marker's contrast.

    It has COARSE_PER_CELL samples for each cell, and RIM more on each side. `ignored` cells take their rim with them.
    """
    on_marker = len(pattern) * COARSE_PER_CELL
    side = on_marker + 2 * RIM
    averaging = int(np.clip(np.ceil(side_of(outline) / on_marker), 1, MOST_AVERAGING))
    paper = scaled(outline, side / on_marker)
    (fine,) = straightened([grey], paper[None], side * averaging)
    places = transformed(homography(UNIT_SQUARE * side - 0.5, paper), np.mgrid[:side, :side].T)
    counts = ((places > averaging) & (places < np.array(grey.shape[::-1]) - 1 - averaging)).all(2)
    if ignored is not None:
        counts &= ~np.pad(ignored.repeat(COARSE_PER_CELL, 0).repeat(COARSE_PER_CELL, 1), RIM, "edge")
    seen = cv2.resize(fine.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)
    seen /= max(np.percentile(seen, 95), 1)

    shifted = _shifted(pattern, COARSE_PER_CELL, LONG_REACH, RIM)
    slopes = (np.mgrid[:side, :side].reshape(2, -1) / side - 0.5) * shifted[:, shifted.shape[1] // 2]
    lighting = np.column_stack([np.ones(side * side), *slopes])
    # Blur mixes light, which is about the square of a grey level. The weights make errors count in grey levels again.
    weights = (counts / (cv2.blur(seen, (5, 5)) + DARKEST)).ravel()
    parts = np.hstack([shifted, lighting, -lighting])
    light = parts @ _best_shares(parts * weights[:, None], seen.ravel() ** 2 * weights)
    expected = np.sqrt(light.clip(0)).reshape(side, side)
    black, white = np.percentile(expected, [5, 95])
    return np.abs(cv2.blur((seen - expected) * counts, (2, 2))) / max(white - black, 1e-3)


def covered_cells(is_covered: Array) -> Array:
    """(cells, cells): those that a blemish at these samples of `unexplained` may hide.

    A cover can look just like a cell. So all between the samples counts, and the way to the middle too, as a finger
    shows best on the rim.
    """
    points = np.vstack([np.argwhere(is_covered)[:, ::-1], np.array(is_covered.shape) // 2])
    hull = np.zeros(is_covered.shape, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(points.astype(np.int32)), 1)
    cells = (len(hull) - 2 * RIM) // COARSE_PER_CELL
    hull = cv2.dilate(hull, np.ones((2, 2), np.uint8), anchor=(0, 0))  # the samples that each mean was taken from
    return hull[RIM:-RIM, RIM:-RIM].reshape(cells, COARSE_PER_CELL, cells, -1).any((1, 3))


def _shifted(pattern: Array, per_cell: int, reach: int, rim: int = 0) -> Array:
    """A column for each shift of the pattern on white paper."""
    side = len(pattern) * per_cell + 2 * rim
    drawn = np.pad(pattern.repeat(per_cell, 0).repeat(per_cell, 1), reach + rim, constant_values=True)
    return np.lib.stride_tricks.sliding_window_view(drawn, (side, side)).reshape(-1, side * side).T


def _best_shares(parts: Array, seen: Array) -> Array:
    from scipy.optimize import nnls  # slow to import, and needed only for doubtful markers

    return nnls(parts, seen, maxiter=3000)[0]
