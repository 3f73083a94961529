"""Follows the camera along a row. Keyframes take the drift out when it passes back."""

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.orchard.registration import WORKING_SIDE, Similarity, registered, view_of

MOST_MISSES = 5
# Between views: their middles' distance in frames, plus the logarithm of their zoom and their roll.
KEYFRAME_SPACING = 0.15
MOST_PARALLAX = 0.09  # a keyframe from further away would misplace near and far fruit
MOST_KEYFRAMES = 1000
NEIGHBOURHOOD = 40  # keyframes; drift may bend a long row until its ends seem to meet


class CameraMotion:
    def __init__(self) -> None:
        self._last: Array | None = None
        self._misses = 0
        self._views: list[Array] = []  # of the keyframes
        self._poses = np.zeros((2, 0), complex)  # the factors and shifts from each of them to the last frame
        self._stations = np.zeros(0, int)
        self.station = 0  # keyframes between here and the start
        self.is_lost = False  # the last frame could not be placed, and its step stands for nothing

    def __call__(self, image: Array) -> Similarity | None:
        """The step from the last frame to this one. None means that this frame is a new first one."""
        view = view_of(image)
        step = None if self._last is None else registered(self._last, view, Similarity())
        self.is_lost = False
        if step:
            step = self._corrected(step, view)
        else:
            self._misses += bool(view.std() > 1)  # a covered lens shows no other place
            if self._last is not None and self._misses < MOST_MISSES:  # the next frame may match the last good one
                self.is_lost = True
                return Similarity()
            self._forget(len(self._views))
            self._add_keyframe(view)
        self._last = view
        self._misses = 0
        return step

    def are_near(self, stations: Array) -> Array:
        return np.abs(stations - self.station) <= NEIGHBOURHOOD

    def _corrected(self, step: Similarity, view: Array) -> Similarity:
        factors, shifts = self._moved(step)
        middle = complex(*view.shape[::-1]) / WORKING_SIDE / 2
        distances = np.abs(factors * middle + shifts - middle) + np.abs(np.log(factors))
        nearest = np.where(self.are_near(self._stations), distances, np.inf).argmin()
        expected = Similarity(factors[nearest], shifts[nearest])
        if distances[nearest] < MOST_PARALLAX and (seen := registered(self._views[nearest], view, expected)):
            step = seen.after(expected.inverse()).after(step)
        self._poses = self._moved(step)
        self.station = int(self._stations[nearest])
        if distances[nearest] > KEYFRAME_SPACING:
            self.station += 1
            self._add_keyframe(view)
        return step

    def _moved(self, step: Similarity) -> Array:
        return np.array([step.factor * self._poses[0], step(self._poses[1])])

    def _add_keyframe(self, view: Array) -> None:
        self._views.append(view)
        self._poses = np.hstack([self._poses, [[1], [0]]])
        self._stations = np.append(self._stations, self.station)
        self._forget(int(len(self._views) > MOST_KEYFRAMES))

    def _forget(self, oldest: int) -> None:
        del self._views[:oldest]
        self._poses = self._poses[:, oldest:]
        self._stations = self._stations[oldest:]
