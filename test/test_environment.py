from pathlib import Path
from types import SimpleNamespace
from xml.etree.ElementTree import canonicalize

import pytest

from ghost_deblur_ros.core.files import shipped_config
from ghost_deblur_ros.ros import environment


@pytest.mark.parametrize("own", [*environment.USERS_OWN_TRANSPORT, "ROS_LOCALHOST_ONLY"])
def test_the_users_own_dds_choice_stands(own):
    assert list(environment.defaults({own: "1"})) == ["AMENT_PREFIX_PATH"]


@pytest.mark.parametrize(
    ("rclpy", "variable", "tag"),
    [
        ("3.3.17", "FASTRTPS_DEFAULT_PROFILES_FILE", "<heartbeatPeriod>"),
        ("7.1.6", "FASTRTPS_DEFAULT_PROFILES_FILE", "<heartbeatPeriod>"),
        ("9.1.2", "FASTDDS_DEFAULT_PROFILES_FILE", "<heartbeat_period>"),
        ("10.0.4", "FASTDDS_DEFAULT_PROFILES_FILE", "<heartbeat_period>"),
    ],
)
def test_each_fast_dds_gets_only_the_profile_that_it_reads(monkeypatch, rclpy, variable, tag):
    monkeypatch.setattr(environment.metadata, "distributions", lambda name: [SimpleNamespace(version=rclpy)])
    added = environment.defaults({"AMENT_PREFIX_PATH": "/opt/ros"})
    assert list(added) == [variable] and tag in Path(added[variable]).read_text()


def test_the_profiles_differ_only_in_that_tag():
    old, new = (canonicalize(from_file=shipped_config(file)) for _, file in environment.PROFILES.values())
    assert old.replace("heartbeatPeriod", "heartbeat_period") == new
