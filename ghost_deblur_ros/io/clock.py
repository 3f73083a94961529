"""A recording's own time."""

from array import array

import numpy as np

from ghost_deblur_ros.core.frame import Array

LONGEST_PAUSE = 3600.0  # s; after more, the camera's clock has been set


class Clock:
    """Seconds since the first frame. Where stamps stand still or jump, the camera's rate stands in."""

    def __init__(self, rate: float, has_stamps: bool) -> None:
        self._rate = rate
        self._has_stamps = has_stamps
        self._stamps = array("q")
        self._seconds = 0.0
        self._number = 0

    @property
    def stamps(self) -> Array:
        return np.array(self._stamps) / 1e9

    def __call__(self, number: int, stamp_ns: int) -> float:
        if self._stamps:
            step = (stamp_ns - self._stamps[-1]) / 1e9
            is_usable = self._has_stamps and 0 < step < LONGEST_PAUSE
            self._seconds += step if is_usable else (number - self._number) / self._rate
        self._stamps.append(stamp_ns)
        self._number = number
        return self._seconds
