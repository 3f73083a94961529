"""A rolling shutter reads the rows one after another, so a moving tag is skewed by its speed times the readout."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.markers.marker import Marker

USUAL_READOUT = 0.02  # s, one standard deviation: 0 for a global shutter, and up to a frame's period
LEAST_READOUT_SIGMA = 0.001  # s; so that it never stops learning
LONGEST_GAP = 0.5  # s between frames that still tell the motion
USUAL_SPEED = 0.15  # frame heights per second, where nothing tells it
CHANGE_PER_SECOND = 3.0  # share by which the speed at a frame differs from the mean since the last; hand-held
LEAST_SPEED_ERROR = 0.01  # frame heights per second


@dataclass(frozen=True)
class Readout:
    """Seconds from the first row to the last; negative if the picture is turned over."""

    mean: float = 0.0
    sigma: float = USUAL_READOUT

    @property
    def typical(self) -> float:
        return float(np.hypot(self.mean, self.sigma))

    def updated(self, error: float, variance: float) -> "Readout":
        """By a fit that found it off by so many standard deviations, with that variance."""
        return Readout(self.mean + error * self.sigma, max(self.sigma * variance**0.5, LEAST_READOUT_SIGMA))


@dataclass(frozen=True, eq=False)
class Motion:
    velocities: Array  # (n, 2) px/s, of each marker
    error: float  # px/s, one standard deviation that they share


class MotionMeter:
    """From where each marker was in the last frame. One that is new moves as the others do."""

    def __init__(self) -> None:
        self._stamp_ns = 0
        self._centres: dict[tuple[str, int], Array] = {}

    def __call__(self, markers: list[Marker], corners: Array, height: int, stamp_ns: int) -> Motion:
        keys = [(marker.family, marker.id) for marker in markers]
        copies = Counter(keys)
        centres = corners.mean(1)
        seconds = (stamp_ns - self._stamp_ns) / 1e9
        last = self._centres if 0 < seconds <= LONGEST_GAP else {}
        self._stamp_ns = stamp_ns
        self._centres = {key: centre for key, centre in zip(keys, centres, strict=True) if copies[key] == 1}
        followed = [index for index, key in enumerate(keys) if key in last and copies[key] == 1]
        if not followed:
            return Motion(np.zeros_like(centres), USUAL_SPEED * height)
        measured = (centres[followed] - [last[keys[index]] for index in followed]) / seconds
        velocities = np.tile(measured.mean(0), (len(keys), 1))
        velocities[followed] = measured
        speed = float(np.sqrt((measured**2).mean()))
        return Motion(velocities, LEAST_SPEED_ERROR * height + min(CHANGE_PER_SECOND * seconds, 1) * speed)


def row_times(corners: Array, height: int) -> Array:
    """(..., 4, 1): when each corner is read, in readouts after the middle row."""
    return (corners[..., 1:] + 0.5) / height - 0.5
