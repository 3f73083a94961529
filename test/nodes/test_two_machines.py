import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest
from launching import launched_commands

from ghost_deblur_ros.io.bags.writing import write_camera_bag
from ghost_deblur_ros.tools.synthesis.flight import VGA

FIRST_RESTORED_RECORD = """
import json, os, rclpy, std_msgs.msg
def hear(message):
    if json.loads(message.data)["restored"]:
        print(message.data, flush=True)
        os._exit(0)
rclpy.init()
node = rclpy.create_node("listener")
node.create_subscription(std_msgs.msg.String, "/ghost_deblur/markers_json", hear, 10)
rclpy.spin(node)
"""


@pytest.fixture
def machines():
    """Two network namespaces, joined to each other and to nothing else."""
    names = [f"ghost_{os.getpid()}_{side}" for side in "ab"]
    if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", names[0]], capture_output=True).returncode:
        pytest.skip("network namespaces need root and iproute2")
    commands = [f"netns add {names[1]}", f"link add wire netns {names[0]} type veth peer wire netns {names[1]}"]
    for number, name in enumerate(names, 1):
        steps = [
            "link set lo up",
            f"address add 192.0.2.{number}/24 dev wire",
            "link set wire up",
            "route add default dev wire",
        ]
        commands += [f"-n {name} {step}" for step in steps]
    try:
        for command in commands:
            subprocess.run(["ip", *command.split()], check=True)
        yield [["ip", "netns", "exec", name] for name in names]
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name])


def test_the_deblur_node_on_another_machine(ros, machines, clip, tmp_path):
    (robot, server), environment = (
        machines,
        os.environ | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", "ROS_LOCALHOST_ONLY": "0"},
    )
    write_camera_bag(tmp_path / "bag", "/eye/image", [frame for frame, _ in clip[7:9]], VGA)
    (tmp_path / "p.yaml").write_text("{max_delay: 5, second_look.thorough: true}")
    local = launched_commands(
        {
            "bag": str(tmp_path / "bag"),
            "loop": "true",
            "rate": "0.2",
            "remote_deblur": "true",
            "params_file": str(tmp_path / "p.yaml"),
        }
    )
    own_memory = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /dev/shm && exec "$@"', "-"]
    remote = [*server, *own_memory, sys.executable, "-m", "ghost_deblur_ros.ros", "deblur_node"]
    with ExitStack() as stack:
        for command in (remote, *([*robot, *each] for each in local.values())):
            stack.callback(stack.enter_context(subprocess.Popen(command, env=environment)).send_signal, signal.SIGINT)
        record = subprocess.check_output(
            [*robot, sys.executable, "-c", FIRST_RESTORED_RECORD], env=environment, timeout=120
        )
    assert json.loads(record)["markers"] and "deblur_node" not in local
