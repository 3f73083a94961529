"""Fits a decoded marker's outline to every edge of its pattern, ignoring those that are covered or out of view."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import UNIT_SQUARE, homography, is_plausible, transformed
from ghost_deblur_ros.markers.families import Family, family
from ghost_deblur_ros.markers.marker import Marker

# For each round, in cells: how far an edge is sought, and beyond what distance from the fit it no longer counts.
ROUNDS = ((1.0, 0.6), (1.0, 0.35), (0.6, 0.2), (0.5, 0.12))
LEAST_TOLERANCE = 0.5  # px
FAINTEST = 0.35  # of the usual edge's rise
INNER_WEIGHT = 0.05  # in the last round; a lens bends the grid, so the payload only stands in for a missing border
LEAST_AGREEING = 0.85  # of the edges in view
REWEIGHTINGS = 3
STATIONS = 2  # along each cell's edge
FEWEST_SAMPLES = 8  # per cell
MOST_SAMPLES = 32


@dataclass(frozen=True)
class PatternFit:
    corners: Array
    corner_error: float  # px, one standard deviation at the least certain corner
    edge_width: float  # px
    spread: float  # px by which ink or light has moved every edge; the corners include it, as the stock ones do


@dataclass(frozen=True)
class _Edges:
    """Stations on a pattern's edges. Places are in cells from its middle."""

    index: tuple[Array, Array, Array]  # the axis that crosses it, its station along the other, and its grid line
    places: Array  # (n, 2)
    polarity: Array  # 1 if it gets brighter along its axis, else -1
    is_border: Array
    slopes: Array  # (n, 9): how it moves with a small homography, and with ink or light that spreads


def fit_pattern(grey: Array, marker: Marker) -> PatternFit | None:
    """None if too few edges lie where they should."""
    layout = family(marker.family)
    edges = _edges_of(layout, marker.id)
    square = (UNIT_SQUARE - 0.5) * layout.corner_cells
    cell = marker.side / layout.corner_cells
    to_frame = homography(square, marker.corners)
    for reach, tolerance in ROUNDS:
        offsets, rises, widths = _measured(grey, to_frame, layout.cells, edges, cell, reach)
        points = transformed(to_frame, edges.places)
        in_view = ((points > 1) & (points < np.array(grey.shape[::-1]) - 2)).all(1)
        if not in_view.any():
            return None
        trust = 1.0 * (in_view & (rises > FAINTEST * np.median(rises[in_view])))
        is_last = tolerance == ROUNDS[-1][1]
        weights = np.where(edges.is_border, trust, trust * (INNER_WEIGHT if is_last else 1))
        tolerance = max(tolerance, LEAST_TOLERANCE / cell)
        step, covariance = _robust_step(edges.slopes, offsets, weights, tolerance)
        to_frame = to_frame @ (np.eye(3) + np.append(step[:8], 0).reshape(3, 3))
    spread = step[8] if layout.cells == layout.corner_cells else -step[8]
    corners = transformed(to_frame, square + np.sign(square) * spread)
    agrees = (trust > 0) & (np.abs(offsets - edges.slopes @ step) < tolerance)
    if not (is_plausible(corners) and agrees[in_view].mean() >= LEAST_AGREEING):
        return None
    motion = _motion(square).reshape(8, 8)
    variances = np.diag(motion @ covariance[:8, :8] @ motion.T)
    return PatternFit(
        corners,
        cell * float(np.sqrt(variances.max())),
        cell * float(np.median(widths[agrees])),
        cell * abs(float(spread)),
    )


def _robust_step(slopes: Array, offsets: Array, weights: Array, tolerance: float) -> tuple[Array, Array]:
    """Least squares with Tukey's weights, and its covariance."""
    errors = offsets / 2  # the first pass is lenient, since all edges may be off together
    for _ in range(REWEIGHTINGS):
        robust = weights * (1 - (errors / (1.5 * tolerance)) ** 2).clip(0) ** 2
        inverse = np.linalg.inv((slopes.T * robust) @ slopes + 1e-3 * np.eye(9))
        step = inverse @ (slopes.T @ (robust * offsets))
        errors = offsets - slopes @ step
    return step, inverse * (robust @ errors**2 / max(robust.sum(), 1e-6))


def _measured(
    grey: Array, to_frame: Array, cells: int, edges: _Edges, cell: float, reach: float
) -> tuple[Array, Array, Array]:
    """For each station: where its edge lies, by how many grey levels it rises, and how wide it is, in cells."""
    samples = 4 * int(np.clip(cell, FEWEST_SAMPLES, MOST_SAMPLES) // 4)
    side = (cells + 2) * samples
    start = (1 - side) / 2 / samples
    to_cells = np.array([[1 / samples, 0, start], [0, 1 / samples, start], [0, 0, 1]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    square = cv2.warpPerspective(grey, to_frame @ to_cells, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    # The middle half of each cell, whose ends lie too near the next edge.
    quarters = np.array([square, square.T], np.float32).reshape(2, cells + 2, 4, samples // 4, side)
    profiles = quarters[:, 1:-1, 1:3].mean(3).reshape(2, cells * STATIONS, side)
    axis, station, line = edges.index
    steps = np.arange(-int(reach * samples) + 1, int(reach * samples))
    slopes = np.diff(profiles, axis=2)[axis[:, None], station[:, None], ((line + 1) * samples - 1)[:, None] + steps]
    rises = (slopes * edges.polarity[:, None]).clip(0)
    weights = (rises - 0.25 * rises.max(1, keepdims=True)).clip(0) + 1e-9
    total = rises.sum(1)
    return weights @ steps / weights.sum(1) / samples, total, total**2 / ((rises**2).sum(1) + 1e-9) / samples


@lru_cache(1024)
def _edges_of(layout: Family, marker_id: int) -> _Edges:
    is_reversed = layout.cells > layout.corner_cells
    shades = np.where(layout.free, np.nan, layout.pattern(marker_id))
    shades = np.pad(shades, 1, constant_values=np.nan if is_reversed else 1)
    steps = np.nan_to_num(np.diff([shades, shades.T], axis=2))[:, 1:-1].repeat(STATIONS, 1)
    axis, station, line = np.nonzero(steps)
    across = line - layout.cells / 2
    along = station // STATIONS + 0.375 + 0.25 * (station % STATIONS) - layout.cells / 2
    places = np.where(axis[:, None] == 0, np.column_stack([across, along]), np.column_stack([along, across]))
    polarity = steps[axis, station, line]
    is_border = (np.abs(across) == layout.corner_cells / 2) & (np.abs(along) < layout.corner_cells / 2)
    slopes = np.column_stack([_motion(places)[np.arange(len(axis)), axis], polarity])
    return _Edges((axis, station, line), places, polarity, is_border, slopes)


def _motion(places: Array) -> Array:
    """(n, 2, 8): how points move with the entries of a homography that is nearly the identity."""
    points = np.column_stack([places, np.ones(len(places))])
    affine = np.einsum("ab,nc->nabc", np.eye(2), points).reshape(-1, 2, 6)
    return np.concatenate([affine, -places[:, :, None] * places[:, None]], 2)
