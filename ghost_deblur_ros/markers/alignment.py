"""Places a smeared marker whose id is known, by aligning its whole pattern with the deconvolved picture."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import UNIT_SQUARE, homography, is_plausible, side_of, stacked, transformed
from ghost_deblur_ros.markers.crops import CROP_FORMATS
from ghost_deblur_ros.markers.deconvolution import Deconvolved, cost_of
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.markers.kernels import WITNESSES, kernel_of_markers, sharing_a_kernel
from ghost_deblur_ros.markers.marker import Marker

CROP = CROP_FORMATS["zoom_heavy"]
LONG_SMEAR = 0.2
SOFT = 0.003  # sides; a network's softer outlines gain by aligning, and then err as one of this softness does
SAMPLES = 5  # per cell
RIM = 3  # samples of white paper around it
SOFTENING = 1.2  # samples; about what deconvolution leaves
CRITERIA = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-3
LEAST_CORRELATION = 0.7
FARTHEST = 0.2  # sides that a corner may move


def with_smeared_aligned(grey: Array, markers: list[Marker], has_time_for: Callable[[int], bool]) -> list[Marker]:
    """Their ids are proven, so a marker's own kernel may serve it now."""
    smeared = [each for each in markers if each.blur and each.blur.smear > LONG_SMEAR and each.blur.softness > SOFT]
    outlines = stacked([marker.outline for marker in smeared])
    mended: dict[Marker, Marker] = {}
    for group in sharing_a_kernel(outlines):
        if has_time_for(cost_of(len(group))):
            witnesses = [smeared[index] for index in group[:WITNESSES]]
            kernel = kernel_of_markers(grey, witnesses, float(np.median(side_of(outlines[group]))))
            deconvolved = Deconvolved(grey, outlines[group], kernel)
            mended |= {smeared[index]: _aligned(smeared[index], deconvolved) for index in group}
    return [mended.get(marker, marker) for marker in markers]


def _aligned(marker: Marker, deconvolved: Deconvolved) -> Marker:
    """By the enhanced correlation coefficient (Evangelidis and Psarakis 2008). Where that fails, it stays as it is."""
    layout = family(marker.family)
    (crop,) = deconvolved.cut(CROP, marker.outline[None])
    side = layout.cells * SAMPLES
    drawn = (layout.pattern(marker.id) | layout.free).repeat(SAMPLES, 0).repeat(SAMPLES, 1)
    template = cv2.GaussianBlur(np.pad(drawn, RIM, constant_values=True).astype(np.float32), (0, 0), SOFTENING)
    middle = RIM + (side - 1) / 2
    to_crop = homography((UNIT_SQUARE - 0.5) * side + middle, CROP.marker).astype(np.float32)
    try:
        correlation, to_crop = cv2.findTransformECC(
            template, crop.astype(np.float32), to_crop, cv2.MOTION_HOMOGRAPHY, CRITERIA, None, 1
        )
    except cv2.error:  # it diverged
        return marker
    to_frame = homography(CROP.marker, marker.outline) @ to_crop
    corners: Array = transformed(to_frame, (UNIT_SQUARE - 0.5) * layout.corner_cells * SAMPLES + middle)
    is_near = np.abs(corners - marker.corners).max() < FARTHEST * marker.side
    if not (marker.blur and correlation > LEAST_CORRELATION and is_near and is_plausible(corners)):
        return marker
    return replace(marker, corners=corners, blur=replace(marker.blur, softness=SOFT))
