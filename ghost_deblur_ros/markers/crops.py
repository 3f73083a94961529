"""Cuts places out of a frame, straightened and scaled to what the zoom network was trained on."""

import cv2
import numpy as np

from ghost_deblur_ros.frame import Array
from ghost_deblur_ros.geometry import UNIT_SQUARE, homography, side_of

CROP_SIDE, MARKER_SIDE = 96, 64
MARKER_IN_CROP = UNIT_SQUARE * MARKER_SIDE + (CROP_SIDE - MARKER_SIDE - 1) / 2
LARGEST_UNSHRUNK_SIDE = 80  # beyond this, sampling without averaging first would alias


def cut(grey: Array, quad: Array) -> Array:
    to_frame = homography(MARKER_IN_CROP, quad)
    oversampling = int(np.ceil(side_of(quad) / LARGEST_UNSHRUNK_SIDE))
    if oversampling == 1:
        return _warped(grey, to_frame, CROP_SIDE, cv2.INTER_CUBIC)
    oversampling = min(oversampling + 1, 6)
    step, start = 1 / oversampling, (1 / oversampling - 1) / 2
    finer = to_frame @ np.array([[step, 0, start], [0, step, start], [0, 0, 1]])
    large = _warped(grey, finer, CROP_SIDE * oversampling, cv2.INTER_LINEAR)
    return cv2.resize(large, (CROP_SIDE, CROP_SIDE), interpolation=cv2.INTER_AREA)


def _warped(grey: Array, to_frame: Array, side: int, interpolation: int) -> Array:
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(grey, to_frame, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE)
