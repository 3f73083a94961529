import numpy as np
import pytest

from ghost_deblur_ros.core.rigid import Pose, rotation_from_rpy
from ghost_deblur_ros.poses.frame_tree import FrameTree
from ghost_deblur_ros.poses.transform_queue import TransformQueue

MS = 10**6


def slid(x):
    return Pose(position=np.array([x, 0.0, 0]))


def test_the_frame_tree_interpolates_and_recovers_from_a_looping_bag():
    tree = FrameTree()
    second = 10**9
    tree.add("base", "lidar", Pose(position=np.array([0.0, 0, 1])))
    tree.add("gimbal", "/eye", Pose(position=np.array([1.0, 0, 0])))
    for stamp, yaw in ((50 * second, 0), (50 * second + 100 * MS, np.pi / 2)):
        tree.add("base", "gimbal", Pose(rotation_from_rpy(0, 0, yaw)), stamp)
    assert tree.lookup("lidar", "eye", 50 * second + 50 * MS).position == pytest.approx([0.5**0.5, 0.5**0.5, -1])
    assert tree.lookup("lidar", "eye", 51 * second) is None and tree.lookup("map", "eye", 50 * second) is None
    tree.add("base", "gimbal", Pose(), second)
    assert tree.lookup("base", "eye", second).position == pytest.approx([1, 0, 0])
    assert tree.lookup("base", "eye", 50 * second) is None


def test_a_moving_link_is_known_only_between_near_samples():
    tree = FrameTree()
    for time, x in ((100, 1), (0, 0), (600, 6), (1500, 6)):
        tree.add("base", "eye", slid(x), time * MS)
    known = {
        time: pose.position[0]
        for time in (-20, 0, 30, 100, 150, 900, 1520)
        if (pose := tree.lookup("base", "eye", time * MS))
    }
    assert known == pytest.approx({0: 0, 30: 0.3, 100: 1, 900: 6})


def test_a_result_waits_for_the_sample_after_its_stamp():
    tree = FrameTree()
    sent = []
    warnings = []
    queue = TransformQueue(tree, "base", warnings.append)
    queue.add("eye", 0, sent.append)
    assert "does not link 'base' to the camera's frame 'eye'" in warnings.pop()
    tree.add("base", "eye", slid(0), 10 * MS)
    for time in (5, 20, 40):
        queue.add("eye", time * MS, sent.append)
    assert not sent
    tree.add("base", "eye", slid(4), 50 * MS)
    queue.retry()
    assert [pose.position[0] for pose in sent] == pytest.approx([1, 3]) and "no samples around" in warnings.pop()
