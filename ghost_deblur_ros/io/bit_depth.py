"""Brings values of 16 bits down to 8. Drivers put a sensor's 10, 12 or 14 bits at either end, and do not say which."""

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array

SENSOR_BITS = (8, 10, 12, 14, 16)


class BitDepth:
    """One camera's: the fewest bits that have held all its frames, so that a dark frame does not flash bright."""

    def __init__(self) -> None:
        self._bits = SENSOR_BITS[0]

    def to_bytes(self, values: Array) -> Array:
        if values.dtype == np.uint8:
            return values
        values = np.ascontiguousarray(values, np.uint16)
        used = int(np.bitwise_or.reduce(values[1:], None))  # some cameras write their settings into the first row
        is_high_byte = used > 0 and used % 256 == 0
        needed = 16 if is_high_byte else next(bits for bits in SENSOR_BITS if bits >= used.bit_length())
        self._bits = bits = max(self._bits, needed)
        return cv2.convertScaleAbs(values >> (bits - 8)).reshape(values.shape)
