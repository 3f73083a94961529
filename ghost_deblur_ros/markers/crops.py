"""Cuts places out of a frame, straightened and scaled to what a zoom network was trained on."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import UNIT_SQUARE, homographies, side_of

MOST_SHRINKING = 1.25  # beyond this, sampling without averaging first would alias
MOST_OVERSAMPLING = 6


@dataclass(frozen=True)
class CropFormat:
    side: int
    marker_side: int

    @cached_property
    def marker(self) -> Array:
        """Where a well placed marker's outline lies in the crop."""
        return UNIT_SQUARE * self.marker_side + (self.side - self.marker_side - 1) / 2

    def cut(self, grey: Array, quads: Array) -> Array:
        """(n, 4, 2) quads -> (n, side, side)."""
        shrinking = np.ceil(side_of(quads) / (MOST_SHRINKING * self.marker_side)).astype(int).tolist()
        to_frames = homographies(self.marker, quads)
        return np.stack([self._crop(grey, *each) for each in zip(to_frames, shrinking, strict=True)])

    def _crop(self, grey: Array, to_frame: Array, shrinking: int) -> Array:
        if shrinking <= 1:
            return _warped(grey, to_frame, self.side, cv2.INTER_CUBIC)
        oversampling = min(shrinking + 1, MOST_OVERSAMPLING)
        step = 1 / oversampling
        start = (step - 1) / 2
        finer = to_frame @ np.array([[step, 0, start], [0, step, start], [0, 0, 1]])
        large = _warped(grey, finer, self.side * oversampling, cv2.INTER_LINEAR)
        return cv2.resize(large, (self.side, self.side), interpolation=cv2.INTER_AREA)


# By the network's role.
CROP_FORMATS = {
    "zoom": CropFormat(side=96, marker_side=64),
    "zoom_lite": CropFormat(side=48, marker_side=32),
    "zoom_heavy": CropFormat(side=96, marker_side=64),
}


def _warped(grey: Array, to_frame: Array, side: int, interpolation: int) -> Array:
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(grey, to_frame, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE)
