import numpy as np
import pytest

from ghost_deblur_ros.core.rigid import Pose, rotation_from_rpy
from ghost_deblur_ros.poses.odometry import OdometryCorrection

ODOM_IN_MAP = Pose(rotation_from_rpy(0, 0, 0.5), np.array([3.0, -1, 0]))


def drive(correction, number, offset=(0, 0, 0), sigma=0.005):
    """One frame of a robot that drives straight, and sees itself this far off. Returns where it then believes it is."""
    in_odom = Pose(position=np.array([0.02 * number, 0, 0.3]))
    true = ODOM_IN_MAP @ in_odom
    correction.add(Pose(true.rotation, true.position + offset, np.eye(6) * sigma**2), in_odom, number * 10**8)
    return (correction.odom_in_map @ in_odom).position - true.position


def test_a_vague_pose_or_one_wild_one_moves_the_robot_little_and_two_are_believed():
    correction = OdometryCorrection()
    assert all(np.abs(drive(correction, number)).max() < 1e-9 for number in range(5))
    assert np.linalg.norm(drive(correction, 5, (0.3, 0, 0), sigma=0.3)) < 0.005
    assert np.linalg.norm(drive(correction, 6, (2, 0, 0))) < 0.005
    assert drive(correction, 7, (2, 0, 0)) == pytest.approx([2, 0, 0])


def test_after_a_long_dropout_the_odometrys_drift_is_taken_out_at_once():
    correction = OdometryCorrection()
    drive(correction, 0)
    assert drive(correction, 500, (0.3, 0, 0)) == pytest.approx([0.3, 0, 0], abs=0.003)
