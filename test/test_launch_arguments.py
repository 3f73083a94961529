import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from launching import Launch

from ghost_deblur_ros.cli.launch_arguments import SETTING_OF_ARGUMENT, Options
from ghost_deblur_ros.core.declaration import declared
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.io.bags.writing import write_camera_bag
from ghost_deblur_ros.tools.synthesis.flight import VGA


def settings_of(nodes):
    return nodes["pipeline_node"].parameters[0]


@pytest.fixture
def rear(tmp_path):
    (tmp_path / "rear.yaml").write_text("{tag_size: 0.8, deblur: true}")
    return str(tmp_path / "rear.yaml")


def test_the_launch_file_declares_exactly_the_arguments_that_are_read():
    assert set(Launch().file.ARGUMENTS) == {*SETTING_OF_ARGUMENT, *(each.name for each in declared(Options()))}


def test_reading_them_imports_no_heavy_library():
    program = "import sys, ghost_deblur_ros.cli.launch_arguments; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_nodes_get_only_what_was_given_and_an_override_is_named(rear):
    launch = Launch()
    nodes = launch.include(params_file=rear, tag_size="1", family="tag25h9", model="")
    assert list(nodes) == ["pipeline_node"]
    assert settings_of(nodes) == {
        "ignore_foreign_parameters": True,
        "tag_size": 1.0,
        "family": '["tag25h9"]',
        "deblur": True,
    }
    assert launch.log == [f"the argument tag_size:=1 overrides tag_size: 0.8 in {rear}"]


def test_a_second_include_inherits_nothing_but_the_clock(rear):
    launch = Launch()
    launch.include(namespace="front", image="/front/image", tag_size="0.16", use_sim_time="true")
    second = launch.include(params_file=rear)
    assert (settings_of(second)["tag_size"], settings_of(second)["use_sim_time"]) == (0.8, True)
    assert second["pipeline_node"].namespace == "ghost_deblur"
    (line,) = launch.log
    assert "tag_size" in line and "GroupAction" in line
    assert settings_of(launch.include(tag_size="0.16"))["tag_size"] == 0.16


@pytest.mark.parametrize(
    ("pushed", "name", "topic"),
    [("", "eye/raw", "/eye/raw"), ("/robot", "eye/raw", "/robot/eye/raw"), ("/robot", "/eye/raw/", "/eye/raw")],
)
def test_relative_topics_follow_a_pushed_namespace(pushed, name, topic):
    nodes = Launch(ros_namespace=pushed).include(image=name, camera_info=name)
    assert nodes["pipeline_node"].remappings == [("image", topic)]
    assert settings_of(nodes)["camera.info_topic"] == topic


def test_a_crash_respawns_and_a_failed_start_ends_only_that_include():
    launch = Launch()
    nodes = launch.include(composed="False")
    (other,) = launch.include(namespace="rear").values()
    assert list(nodes) == ["deblur_node", "core_node", "citrus_node"]
    for node in nodes.values():
        assert node.respawn and node.on_exit(SimpleNamespace(returncode=-9), None) == []
        (ending,) = node.on_exit(SimpleNamespace(returncode=os.EX_CONFIG), None)
        assert all(map(ending.event.process_matcher, nodes.values())) and not ending.event.process_matcher(other)


def test_a_bag_brings_its_topic(tmp_path, clip):
    write_camera_bag(tmp_path / "my bag", "/eye/image", [clip[0][0]], VGA)
    nodes = Launch(ros_namespace="/robot").include(bag=str(tmp_path / "my bag"))
    assert list(nodes) == ["pipeline_node", "player_node"]
    assert all(node.remappings == [("image", "/eye/image")] for node in nodes.values())


@pytest.mark.parametrize(
    ("name", "value"),
    [("composed", "maybe"), ("tag_size", "16cm"), ("bag", "absent"), ("params_file", "absent"), ("namespace", "a-1")],
)
def test_a_mistake_is_one_line_and_an_error_only_outside_a_robots_launch(name, value, monkeypatch):
    launch = Launch()
    assert launch.include(**{name: value}) == {}
    (line,) = launch.log
    assert value in line
    monkeypatch.setattr(sys, "argv", ["ros2", "launch", "ghost_deblur_ros", "pipeline.launch.py"])
    with pytest.raises(InputError, match=value):
        launch.include(**{name: value})
