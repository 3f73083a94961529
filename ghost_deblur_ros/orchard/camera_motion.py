"""How far the view has slid since the first frame."""

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array, to_grey

WORKING_SIDE = 256
LEAST_RESPONSE = 0.08
MOST_MISSES = 5


class CameraMotion:
    """By phase correlation, which bears blur and jumps of a third of the frame, where following corners fails."""

    def __init__(self) -> None:
        self._last: Array | None = None
        self._offset = np.zeros(2)
        self._misses = 0

    def __call__(self, image: Array) -> Array | None:
        """Add it to a point to get that point in the first frame. None means that this frame is a new first one."""
        scale = min(WORKING_SIDE / max(image.shape), 1)
        size = tuple(max(round(side * scale), 8) for side in image.shape[1::-1])
        small = cv2.resize(to_grey(image), size, interpolation=cv2.INTER_AREA).astype(np.float32)
        small = (small - small.mean()) * np.sqrt(cv2.createHanningWindow(size, cv2.CV_32F))
        if self._last is not None and self._last.shape == small.shape:
            shift, response = cv2.phaseCorrelate(small.copy(), self._last.copy())
            if response > LEAST_RESPONSE:
                self._offset = self._offset + np.multiply(shift, image.shape[1::-1]) / size
                self._last = small
                self._misses = 0
                return self._offset
            self._misses += 1
            if self._misses < MOST_MISSES:  # the next frame may match the last good one again
                return self._offset
        self._last = small
        self._offset = np.zeros(2)
        self._misses = 0
        return None
