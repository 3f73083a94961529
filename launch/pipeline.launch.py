"""Starts the pipeline on a live camera or a bag. The decisions are in ghost_deblur_ros/ros/launch_plan.py."""

import json
import os
import subprocess
import sys

from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown

from launch import LaunchContext, LaunchDescription

ARGUMENTS = {
    "image": "The camera's Image or CompressedImage topic (default: /camera/image_raw, or the bag's camera).",
    "camera_info": "Its CameraInfo topic (default: the image topic's sibling).",
    "family": "Marker families, separated by commas (default: tag36h11).",
    "tag_size": "Edge between a tag's corners, in metres; without it there are no poses.",
    "model": "ghost, agg, swift or a checkpoint's path (default: by device).",
    "device": "auto, cpu or cuda.",
    "params_file": "A parameter file, or a shipped one: landing.yaml, orchard.yaml. Arguments override it.",
    "bag": "A ROS 1 or ROS 2 bag to play in place of a camera.",
    "rate": "The bag's speed (default: 1).",
    "loop": "Play the bag again and again (default: false).",
    "composed": "Run all nodes in one process; false gives deblur and citrus their own (default: true).",
    "remote_deblur": "Leave out the deblur node, which runs on another machine (default: false).",
    "rqt": "Open rqt with the annotated image, the gate's plot and diagnostics (default: false).",
    "namespace": "One for each camera (default: ghost_deblur).",
    "use_sim_time": "Follow /clock, which the bag's player then publishes (default: false).",
}


def processes(context: LaunchContext) -> list[ExecuteProcess]:
    # `ros2` runs on the system's Python, which does not see a virtual environment's libraries.
    python = os.path.join(os.environ["VIRTUAL_ENV"], "bin", "python") if "VIRTUAL_ENV" in os.environ else sys.executable
    arguments = json.dumps({name: context.launch_configurations[name] for name in ARGUMENTS})
    planner = subprocess.run(
        [python, "-m", "ghost_deblur_ros.ros.launch_plan", arguments], capture_output=True, text=True
    )
    if planner.returncode:
        raise RuntimeError(planner.stderr.strip().splitlines()[-1])
    return [
        ExecuteProcess(
            cmd=each["command"],
            name=each["name"],
            output="screen",
            respawn=each["respawn"],
            respawn_delay=1.0,
            on_exit=[Shutdown()] if each["essential"] else None,
        )
        for each in json.loads(planner.stdout)
    ]


def generate_launch_description() -> LaunchDescription:
    declared = [DeclareLaunchArgument(name, default_value="", description=text) for name, text in ARGUMENTS.items()]
    return LaunchDescription([*declared, OpaqueFunction(function=processes)])
