"""Starts the pipeline on a live camera or a bag. It can be included, once for each camera."""

import os
import site
import sys
from importlib.util import find_spec
from pathlib import Path

from launch.actions import DeclareLaunchArgument, EmitEvent, GroupAction, OpaqueFunction
from launch.events.process import ProcessExited, ShutdownProcess
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription

# `ros2` runs on the system's Python, and the package's libraries may lie in a virtual environment.
PYTHON = sys.executable
if venv := os.environ.get("VIRTUAL_ENV"):
    PYTHON = os.path.join(venv, "bin", "python")
    if not find_spec("ghost_deblur_ros"):  # installed by pip alone, without colcon
        site.addsitepackages(None, [venv])

from ghost_deblur_ros.cli.launch_arguments import Used, read_arguments  # noqa: E402
from ghost_deblur_ros.core.errors import InputError  # noqa: E402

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


def pipeline_nodes(context: LaunchContext) -> list[Node]:
    logger = get_logger("ghost_deblur")
    configurations = context.launch_configurations
    try:
        given = {name: configurations[name] for name in ARGUMENTS}
        arguments = read_arguments(given, configurations.get("ros_namespace", ""), PYTHON)
    except InputError as error:
        if Path(__file__).name in (Path(word).name for word in sys.argv):
            raise  # not when included: it would stop the whole robot
        logger.error(f"not started: {error}")
        return []
    for note in arguments.notes:
        logger.warning(note)
    options = arguments.options

    def stop_after_bad_setting(event: ProcessExited, _: LaunchContext) -> list[EmitEvent]:
        """A node that cannot start would fail again, so this include's processes end, and no others."""
        if event.returncode != os.EX_CONFIG:
            return []
        return [EmitEvent(event=ShutdownProcess(process_matcher=lambda process: process in nodes))]

    def node(executable: str, parameters: dict[str, object], **process_options: object) -> Node:
        return Node(
            executable=PYTHON,
            arguments=["-m", "ghost_deblur_ros.ros", executable],
            exec_name=executable,
            namespace=options.namespace,
            remappings=[("image", options.image)],
            parameters=[{name: ParameterValue(value, value_type=type(value)) for name, value in parameters.items()}],
            output="screen",
            **process_options,
        )

    respawning = {"respawn": True, "respawn_delay": 1.0, "on_exit": stop_after_bad_setting}
    nodes = [node(executable, arguments.parameters, **respawning) for executable in options.executables]
    if options.bag:
        nodes.append(node("player_node", arguments.player_parameters))
    if options.rqt:
        nodes.append(node("open_rqt", {}))
    return nodes


def mark_arguments_as_used(context: LaunchContext) -> None:
    configurations = context.launch_configurations
    for name in ARGUMENTS.keys() & configurations.keys():
        configurations[name] = Used(configurations[name])


def generate_launch_description() -> LaunchDescription:
    declared = [DeclareLaunchArgument(name, default_value="", description=text) for name, text in ARGUMENTS.items()]
    return LaunchDescription(
        [
            GroupAction([*declared, OpaqueFunction(function=pipeline_nodes)]),  # keeps the defaults from other includes
            OpaqueFunction(function=mark_arguments_as_used),
        ]
    )
