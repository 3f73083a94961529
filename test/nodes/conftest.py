import os
from importlib import import_module

import pytest


@pytest.fixture(scope="session")
def ros():
    """Real rclpy and message packages. Their absence fails in CI, and skips elsewhere."""
    for name in ("rclpy", "apriltag_msgs.msg", "tf2_msgs.msg", "vision_msgs.msg"):
        import_module(name) if os.environ.get("CI") else pytest.importorskip(name, reason="run `make test`")
    rclpy = import_module("rclpy")
    rclpy.init(args=[], signal_handler_options=rclpy.SignalHandlerOptions.NO)
    yield
    rclpy.shutdown()


@pytest.fixture
def rig(ros, tmp_path):
    from rig import Rig

    with Rig(tmp_path) as rig:
        yield rig
