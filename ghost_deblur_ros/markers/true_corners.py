"""Holds each marker's corners against the raw pixels. A screw, a finger or the frame's edge pulls every detector's.

The numbers were tuned with scripts/blemished_poses.py.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import stacked
from ghost_deblur_ros.markers.edges import measure_edges
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.markers.libapriltag import APRILGRID
from ghost_deblur_ros.markers.marker import Marker
from ghost_deblur_ros.markers.pattern_fit import fit_pattern
from ghost_deblur_ros.markers.saddles import at_saddles

USUAL_MISFIT_PER_SIDE = 0.007  # of clean, sharp edges
USUAL_MISFITS = 0.3, 0.8  # px, its least and most
USUAL_MISFIT_PER_WIDTH = 0.15  # of blurred ones
NEAR_THE_EDGE = 2  # px from the frame's, which the stock detectors take for the marker's
SHARP_WIDTH = 1.5  # px; with the next, the widest edges of a stock detection that is fitted
SHARP_WIDTH_PER_SIDE = 0.06
DOUBT_PER_MISFIT = 2.0
DOUBT_PER_FIT_ERROR = 2.0
DOUBT_PER_SPREAD = 0.7
# A fit takes a millisecond. Under a deadline only the worst get one, and the others keep their corners, with doubt.
MOST_FITS_IN_A_HURRY = 2
GROSS_MISFIT = 0.3  # px, added to the next
GROSS_MISFIT_PER_SIDE = 0.01


def with_true_corners(grey: Array, markers: list[Marker], has_time: Callable[[], bool] | None) -> list[Marker]:
    """Each marker, fitted afresh if its corners miss its edges, or else with their doubt. `has_time` hurries it."""
    mended = at_saddles(grey, [marker for marker in markers if marker.family == APRILGRID])
    markers = [mended.get(marker, marker) for marker in markers]
    unsure = [
        marker
        for marker in markers
        if marker.saddle_error is None
        and (marker.blur.is_sharp if marker.blur else _is_suspect(marker, marker.misfit, grey))
    ]
    if not unsure:
        return markers
    cells = np.array([family(marker.family).corner_cells for marker in unsure])
    edges = measure_edges(grey, stacked([marker.corners for marker in unsure]), cells)
    measured = zip(unsure, edges.given_misfits.tolist(), edges.smears.tolist(), strict=True)
    fits_left = MOST_FITS_IN_A_HURRY if has_time else len(unsure)
    for marker, misfit, width in sorted(measured, key=lambda each: -each[1]):
        if not _is_suspect(marker, misfit, grey):
            continue
        is_sharp = marker.blur is not None or width < SHARP_WIDTH + SHARP_WIDTH_PER_SIDE * marker.side
        if not is_sharp:
            misfit = max(misfit - USUAL_MISFIT_PER_WIDTH * width, 0)
        mended[marker] = replace(marker, doubt=DOUBT_PER_MISFIT * misfit)
        is_gross = misfit > GROSS_MISFIT + GROSS_MISFIT_PER_SIDE * marker.side
        if is_sharp and fits_left and (has_time is None or (is_gross and has_time())):
            fits_left -= 1
            mended[marker] = _fitted(grey, marker) or mended[marker]
    return [mended.get(marker, marker) for marker in markers]


def _is_suspect(marker: Marker, misfit: float, grey: Array) -> bool:
    least, most = USUAL_MISFITS
    if misfit > min(max(USUAL_MISFIT_PER_SIDE * marker.side, least), most):
        return True
    xs, ys = marker.corners.T.tolist()
    return min(*xs, *ys, grey.shape[1] - 1 - max(xs), grey.shape[0] - 1 - max(ys)) < NEAR_THE_EDGE


def _fitted(grey: Array, marker: Marker) -> Marker | None:
    if not (fit := fit_pattern(grey, marker)):
        return None
    doubt = math.hypot(DOUBT_PER_FIT_ERROR * fit.corner_error, DOUBT_PER_SPREAD * fit.spread)
    return replace(marker, corners=fit.corners, edge_width=fit.edge_width, blur=None, doubt=doubt)
