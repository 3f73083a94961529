"""Reads a marker that has others inside it, as a landing pad has. OpenCV stops at the innermost."""

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import UNIT_SQUARE, are_inside, homography, side_of, stacked, transformed
from ghost_deblur_ros.markers.candidate import Candidate
from ghost_deblur_ros.markers.cells import cell_means
from ghost_deblur_ros.markers.decoding import Decoding, decode
from ghost_deblur_ros.markers.families import Family
from ghost_deblur_ros.markers.marker import Marker

LEAST_RATIO = 2.5  # of the outer side to the inner
MOST_HIDDEN = 0.25  # of the payload
CELL_MIDDLE = 0.3  # cells from a cell's centre, as far as it is sampled
CLEAR = 0.5  # of the way from mid grey to black or white
SURE = 10  # log odds of a cell that is fully black or white


def enclosing_marker(grey: Array, candidate: Candidate, found: list[Marker]) -> Marker | None:
    """The candidate, read from the raw pixels of the cells that the markers inside it leave open."""
    quad = candidate.outline
    largest_inner = float(side_of(quad)) / LEAST_RATIO
    if not (small := [marker.outline for marker in found if marker.side < largest_inner]):
        return None
    inner = stacked(small)
    inner = inner[are_inside(inner.mean(1), quad[None])]
    for layout in candidate.looks[-1].decodings if len(inner) else ():
        if decoding := _decoded(grey, layout, quad, _hidden_cells(layout, quad, inner)):
            return candidate.read_as(decoding)
    return None


def _hidden_cells(layout: Family, quad: Array, inner: Array) -> Array:
    in_cells = transformed(homography(quad, UNIT_SQUARE * layout.cells), inner)
    centres = np.arange(layout.cells)[:, None] + 0.5
    touches = (in_cells.min(1)[:, None] < centres + CELL_MIDDLE) & (in_cells.max(1)[:, None] > centres - CELL_MIDDLE)
    return (touches[:, :, None, 1] & touches[:, None, :, 0]).any(0)


def _decoded(grey: Array, layout: Family, quad: Array, is_hidden: Array) -> Decoding | None:
    if is_hidden.sum() > MOST_HIDDEN * layout.codes.shape[1]:
        return None
    (cells,) = cell_means([grey], quad[None], layout.cells)
    black = cells[~is_hidden].min()
    white = cells[~is_hidden].max()
    shades = np.where(is_hidden, 0, 2 * (cells - black) / max(white - black, 1) - 1)
    if (np.abs(shades[~is_hidden]) < CLEAR).any() or ((shades > 0) != layout.blank)[layout.border].any():
        return None
    (decoding,) = decode(layout, SURE * shades[None])
    return decoding if decoding.hamming == 0 and decoding.lead > SURE * CLEAR else None
