"""Finds in the raw pixels what the detectors paint over: they take every cell for black or white, and every border
for one cell wide. The numbers were tuned with scripts/blemished_ids.py.
"""

from dataclasses import replace

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.markers.cells import cell_means
from ghost_deblur_ros.markers.decoding import words_that_fit
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.markers.looks import Look
from ghost_deblur_ros.markers.marker import Marker
from ghost_deblur_ros.markers.pattern_fit import fit_pattern
from ghost_deblur_ros.markers.reblur import covered_cells, explained_share, unexplained

BLEMISH = 0.33  # unexplained share of the contrast at which a blemish starts
BLEMISH_EXTENT = 0.25  # and at which it ends
LONG_SMEAR = 0.25  # sides; beyond it, the surroundings spill over a marker too
BLEMISH_IF_SMEARED = 0.47
CLEAN = 0.17  # unexplained share under which nothing else lies on a marker
BURNT_OUT = 235  # grey level
WIDE_BORDER_PURITY = -0.05  # by which a grid of two more cells must fit better, for a wide border to be considered
WIDE_IF_SHARP_PURITY = -0.16  # the same for a sharp marker, whose edges tell more surely
WIDE_BORDER_EXPLAINED = -0.15  # by which it must then explain more; the outline was drawn to suit the narrow one
LEAST_EXPLAINED = 0.5  # under long blur, neither border explains the pixels


def is_in_doubt(marker: Marker, grey: Array) -> bool:
    """Whether another word or rotation fits too, if the cells under a shadow, glare or finger count as unknown."""
    if not _is_ambiguous(marker, grey):
        return False
    fit = fit_pattern(grey, marker)  # a blemish may have pulled the outline, and every cell with it
    return fit is None or _is_ambiguous(replace(marker, corners=fit.corners), grey)


def is_in_doubt_under_glare(marker: Marker, grey: Array) -> bool:
    """For a stock detection. Its local thresholds see through most shadows, but a burnt-out cell may be black."""
    layout = family(marker.family)
    pattern = layout.pattern(marker.id)
    (cells,) = cell_means([grey], marker.outline[None], layout.cells)
    if cells.max() < BURNT_OUT or words_that_fit(layout, pattern, cells < BURNT_OUT) <= 1:
        return False
    return bool(unexplained(grey, marker.outline, pattern).max() > BLEMISH)  # or else all its white is overexposed


def has_wide_border(look: Look, marker: Marker, grey: Array) -> bool:
    """As Kalibr's AprilGrid has, whose tags carry tag36h11's words but have other corners."""
    layout = family(marker.family)
    narrow, wide = look.purities([layout.cells, layout.cells + 2])
    if wide - narrow < WIDE_IF_SHARP_PURITY or layout.cells > layout.corner_cells:
        return False
    if look.blur.is_sharp and fit_pattern(grey, marker) is None:
        return True
    if wide - narrow < WIDE_BORDER_PURITY:
        return False
    pattern = layout.pattern(marker.id)
    narrow, wide = (explained_share(grey, marker.outline, each) for each in (pattern, np.pad(pattern, 1)))
    return wide - narrow > WIDE_BORDER_EXPLAINED and wide > LEAST_EXPLAINED


def _is_ambiguous(marker: Marker, grey: Array) -> bool:
    layout = family(marker.family)
    pattern = layout.pattern(marker.id)
    misfit = unexplained(grey, marker.outline, pattern)
    least = BLEMISH_IF_SMEARED if marker.blur and marker.blur.smear > LONG_SMEAR else BLEMISH
    if misfit.max() < least or words_that_fit(layout, pattern, ~covered_cells(misfit > BLEMISH_EXTENT)) == 1:
        return False
    corner = _worst_corner(misfit, layout.cells)  # a screw there hides no more than its own cell
    if unexplained(grey, marker.outline, pattern, corner).max() > CLEAN:
        return True
    return words_that_fit(layout, pattern, ~corner) > 1


def _worst_corner(misfit: Array, cells: int) -> Array:
    """(cells, cells), true on the border's corner and the payload's."""
    half = len(misfit) // 2
    turns = max(range(4), key=lambda turns: np.square(np.rot90(misfit, turns)[:half, :half]).sum())
    return np.rot90(np.pad(np.ones((2, 2), bool), (0, cells - 2)), -turns)
