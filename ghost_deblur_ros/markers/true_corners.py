"""Holds each marker's corners against the raw pixels. A screw, a finger or the frame's edge pulls every detector's.

The numbers were tuned with scripts/blemished_poses.py.
"""

import math
from dataclasses import replace

import numpy as np

from ghost_deblur_ros.frame import Array
from ghost_deblur_ros.geometry import stacked
from ghost_deblur_ros.markers.edges import measure_edges
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.markers.marker import Marker
from ghost_deblur_ros.markers.pattern_fit import fit_pattern

USUAL_MISFIT, USUAL_MISFIT_PER_SIDE = 0.3, 0.007  # px; clean edges stay within the larger of the two
SHARP_SMEAR = 0.08  # beyond it, the second look knows the edges better than the raw pixels do
SHARP_WIDTH, SHARP_WIDTH_PER_SIDE = 1.5, 0.06  # px; the same for a stock detection, as their sum
DOUBT_PER_MISFIT = 2.0
DOUBT_PER_FIT_ERROR = 2.0
DOUBT_PER_SPREAD = 0.7
MOST_FITS_IN_A_HURRY = 2  # of 0.8 ms each; further markers keep their corners, with their doubt


def with_true_corners(grey: Array, markers: list[Marker], hurry: bool) -> list[Marker]:
    """Each marker, fitted afresh if its corners miss its edges, or else with their doubt."""
    unsure = [each for each in markers if (each.blur.smear < SHARP_SMEAR if each.blur else _is_suspect(each, grey))]
    if not unsure:
        return markers
    cells = np.array([family(marker.family).corner_cells for marker in unsure])
    edges = measure_edges(grey, stacked([marker.corners for marker in unsure]), cells)
    # Motion widens opposite edges alike, and a blemish only one of them.
    widths = np.minimum(edges.widths[:, :2], edges.widths[:, 2:]).max(1).tolist()
    mended: dict[Marker, Marker] = {}
    fits_left = MOST_FITS_IN_A_HURRY if hurry else len(unsure)
    for index in np.argsort(-edges.given_misfits).tolist():
        marker = replace(unsure[index], misfit=float(edges.given_misfits[index]))
        if not _is_suspect(marker, grey):
            continue
        is_sharp = marker.blur is not None or widths[index] < SHARP_WIDTH + SHARP_WIDTH_PER_SIDE * marker.side
        mended[unsure[index]] = marker = replace(marker, doubt=DOUBT_PER_MISFIT * marker.misfit)
        if is_sharp and fits_left:
            fits_left -= 1
            mended[unsure[index]] = _fitted(grey, marker)
    return [mended.get(marker, marker) for marker in markers]


def _is_suspect(marker: Marker, grey: Array) -> bool:
    if marker.misfit > max(USUAL_MISFIT, USUAL_MISFIT_PER_SIDE * marker.side):
        return True
    xs, ys = marker.corners.T.tolist()
    return min(*xs, *ys, grey.shape[1] - 1 - max(xs), grey.shape[0] - 1 - max(ys)) < 2


def _fitted(grey: Array, marker: Marker) -> Marker:
    fit = fit_pattern(grey, marker)
    if fit is None:
        return marker
    doubt = math.hypot(DOUBT_PER_FIT_ERROR * fit.corner_error, DOUBT_PER_SPREAD * fit.spread)
    return replace(marker, corners=fit.corners, edge_width=fit.edge_width, blur=None, doubt=doubt)
