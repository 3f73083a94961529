"""Where the odometry's frame lies in the map (REP 105). It holds while no tag is in view."""

import numpy as np

from ghost_deblur_ros.core.rigid import Pose, rotations

# The odometry's error, as the variance that a metre, a radian and a second add to the position and to the rotation.
PER_METRE = 0.05**2, 0.02**2
PER_RADIAN = 0.02**2, 0.05**2
PER_SECOND = 0.005**2, 0.002**2
MOST_SURPRISE = 40.0  # squared standard deviations
SURPRISES_TO_BELIEVE = 2  # in a row: then the robot has slipped or been carried


class OdometryCorrection:
    """Weighs each pose against the odometry since the last, so that one far tag does not throw the robot about."""

    def __init__(self) -> None:
        self.odom_in_map: Pose | None = None
        self._covariance = np.zeros((6, 6))  # of the camera in the map
        self._last_in_odom = Pose()
        self._last_stamp_ns = 0
        self._surprises = 0

    def add(self, camera_in_map: Pose, camera_in_odom: Pose, stamp_ns: int) -> None:
        step = camera_in_odom.minus(self._last_in_odom)
        seconds = (stamp_ns - self._last_stamp_ns) / 1e9
        self._last_in_odom = camera_in_odom
        self._last_stamp_ns = stamp_ns
        best = camera_in_map
        if self.odom_in_map and seconds >= 0:
            amounts = np.array([np.linalg.norm(step[:3]), np.linalg.norm(step[3:]), seconds])
            self._covariance = self._covariance + np.diag((amounts @ [PER_METRE, PER_RADIAN, PER_SECOND]).repeat(3))
            best = self._fused(self.odom_in_map @ camera_in_odom, camera_in_map)
        self._covariance = best.covariance
        self.odom_in_map = Pose(best.rotation, best.position) @ camera_in_odom.inverse()

    def _fused(self, expected: Pose, seen: Pose) -> Pose:
        difference = seen.minus(expected)
        weights = np.linalg.inv(self._covariance + seen.covariance)
        self._surprises = self._surprises + 1 if difference @ weights @ difference > MOST_SURPRISE else 0
        if self._surprises >= SURPRISES_TO_BELIEVE:
            return seen
        gain = np.zeros((6, 6)) if self._surprises else self._covariance @ weights
        change = gain @ difference
        covariance = self._covariance - gain @ self._covariance
        return Pose(rotations(change[3:]) @ expected.rotation, expected.position + change[:3], covariance)
