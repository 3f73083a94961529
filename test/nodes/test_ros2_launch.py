"""Under the real `ros2 launch`, which pip does not have. They run where ROS is sourced and the package is built."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import time

import pytest
from manual import blocks, commands

pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="needs the real `ros2 launch`")

ROBOT = """
import sys
from launch import LaunchDescription
from launch.actions import *
from launch.substitutions import *
from launch_ros.actions import *
from launch_ros.substitutions import FindPackageShare

def ours(**arguments):
    path = PathJoinSubstitution([FindPackageShare("ghost_deblur_ros"), "launch", "pipeline.launch.py"])
    return IncludeLaunchDescription(path, launch_arguments=arguments.items())

def generate_launch_description():
    return LaunchDescription([ExecuteProcess(cmd=["sleep", "600"], name="autopilot"), {}])
"""


@pytest.fixture
def launch(rig, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")

    def start(*words, file=""):
        (tmp_path / "robot.launch.py").write_text(file)
        rig.start("launch", ["ros2", "launch", "--noninteractive", *(words or ["robot.launch.py"])])

    return start


def process_ids(rig, name):
    return [int(each) for each in re.findall(rf"\[{name}-\d+\]: process started with pid \[(\d+)\]", rig.log)]


def is_running(process_id):
    return os.path.exists(f"/proc/{process_id}")


def range_seen(rig, flight, clip, namespace, image_topic, info_topic):
    """Of the first tag, as a multiple of the true one."""
    rig.image_topic = image_topic
    rig.info_topic = info_topic
    frame, camera_pose = clip[0]
    records = rig.listen(f"{namespace}/markers_json", "std_msgs/String")
    rig.play(rig.camera(flight.camera, frame), [frame], records)
    marker = records[0]["markers"][0]
    truth = camera_pose.inverse() @ flight.tags["tag36h11", marker["id"]].pose
    return marker["pose"]["position"][2] / truth.position[2]


@pytest.mark.parametrize("command", commands("ros2 launch"))
def test_the_manuals_launch_lines(launch, rig, flight, clip, command):
    launch(*shlex.split(command)[2:])
    rig.image_topic = "/camera/image_raw"
    records = rig.listen("/ghost_deblur/markers_json", "std_msgs/String")
    rig.play(rig.camera(), [clip[0][0]], records)
    assert records[0]["markers"] and "ERROR" not in rig.log


def test_the_manuals_two_cameras(launch, rig, flight, clip, tmp_path):
    (file,) = (block for block in blocks("python") if "generate_launch_description" in block)
    (tmp_path / "down.yaml").write_text("tag_size: 0.8")
    launch(file=file)
    for name, expected in (("front", 1), ("down", 5)):
        topics = f"/{name}_camera/image_raw", f"/{name}_camera/camera_info"
        assert range_seen(rig, flight, clip, f"/{name}", *topics) == pytest.approx(expected, rel=0.03)
    assert "[ghost_deblur]" not in rig.log


def test_a_second_include_keeps_its_own_file(launch, rig, flight, clip, tmp_path):
    (tmp_path / "rear.yaml").write_text("{tag_size: 0.8, markers: {ids: [900], frames: [y]}}")
    launch(file=ROBOT.format('ours(namespace="a", tag_size="0.16"), ours(namespace="b", params_file="rear.yaml")'))
    assert range_seen(rig, flight, clip, "/b", "/camera/image_raw", "/camera/camera_info") == pytest.approx(5, rel=0.03)
    assert rig.log.count("ignoring tag_size") == 1


def test_a_pushed_namespace_remappings_and_parameters_hold(launch, rig, flight, clip):
    group = """GroupAction([
        PushRosNamespace("robot"), SetParameter("tag_size", 0.32), SetParameter("wheel_radius", 0.1),
        SetRemap("/camera/image_raw", "/eye/colour"), SetRemap("/camera/camera_info", "/eye/lens"),
        SetRemap("markers_json", "tags/markers_json"), ours(),
    ])"""
    launch(file=ROBOT.format(group))
    seen = range_seen(rig, flight, clip, "/robot/ghost_deblur/tags", "/eye/colour", "/eye/lens")
    assert seen == pytest.approx(2, rel=0.03)


def test_a_crashed_node_respawns_and_nothing_else_is_touched(launch, rig, flight, clip):
    launch(file=ROBOT.format('ours(tag_size="0.16", composed="false")'))
    rig.until(lambda: "judging" in rig.log)
    os.kill(process_ids(rig, "core_node")[0], signal.SIGSEGV)
    rig.until(lambda: rig.log.count("judging") == 2)
    topics = "/camera/image_raw", "/camera/camera_info"
    assert range_seen(rig, flight, clip, "/ghost_deblur", *topics) == pytest.approx(1, rel=0.03)
    for name in ("autopilot", "deblur_node", "citrus_node"):
        (process_id,) = process_ids(rig, name)
        assert is_running(process_id)


@pytest.mark.parametrize("mistake", ['tag_size="16cm"', 'model="16cm", composed="false"'])
def test_a_bad_setting_is_one_line_and_leaves_the_robot_running(launch, rig, mistake):
    launch(file=ROBOT.format(f"ours({mistake})"))
    rig.until(lambda: "16cm" in rig.log)
    time.sleep(4)  # several respawn delays
    assert rig.log.count("16cm") == 1 and "Traceback" not in rig.log
    assert is_running(*process_ids(rig, "autopilot"))
    assert not any(map(is_running, process_ids(rig, r"\w+_node")))


def test_alone_a_bad_argument_fails():
    command = ["ros2", "launch", "ghost_deblur_ros", "pipeline.launch.py", "tag_size:=16cm"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1 and (result.stdout + result.stderr).count("16cm") == 1
