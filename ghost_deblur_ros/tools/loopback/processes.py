"""Runs processes on loopback, in a ROS domain of their own, beside a node to talk to them with."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import IO, Any

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.topics import DEFAULT_NAMESPACE
from ghost_deblur_ros.ros import environment

LONGEST_SILENCE = 180.0  # s; a checkpoint without a graph is compiled first


@dataclass(frozen=True)
class Launch:
    node: Any
    executor: Any
    processes: list["subprocess.Popen[bytes]"]
    log: IO[str]

    def spin(self, seconds: float) -> None:
        """Handles at most one message."""
        self.executor.spin_once(timeout_sec=seconds)
        if any(process.poll() for process in self.processes):
            raise self.failure()

    def failure(self) -> InputError:
        self.log.seek(0)
        return InputError(
            f"the nodes stopped or gave no results: {(self.log.readlines() or ['no output'])[-1].strip()}"
        )


def node_command(executable: str, image: str, parameters: Mapping[str, Any], namespace: str = "") -> list[str]:
    """Starts one of the package's executables without `ros2`."""
    rules = ["-r", f"__ns:=/{namespace or DEFAULT_NAMESPACE}", "-r", f"image:={image}"]
    for name, value in parameters.items():
        rules += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
    return [sys.executable, "-m", "ghost_deblur_ros.ros", executable, "--ros-args", *rules]


@contextmanager
def private_launch(commands: list[list[str]]) -> Iterator[Launch]:
    os.environ.update(environment.private_loopback())
    os.environ.update(environment.defaults(os.environ))
    import rclpy
    from rclpy.executors import SingleThreadedExecutor

    with ExitStack() as stack:
        log = stack.enter_context(tempfile.TemporaryFile("w+"))
        context = rclpy.Context()
        rclpy.init(args=[], context=context, signal_handler_options=rclpy.SignalHandlerOptions.NO)
        stack.callback(context.shutdown)
        node = rclpy.create_node("listener", namespace=DEFAULT_NAMESPACE, context=context)
        stack.callback(node.destroy_node)
        launch = Launch(node, SingleThreadedExecutor(context=context), [], log)
        launch.executor.add_node(node)
        stack.callback(launch.executor.shutdown)
        for command in commands:
            launch.processes.append(process := subprocess.Popen(command, stdout=log, stderr=log))
            stack.callback(_stop, process)
        yield launch


def _stop(process: "subprocess.Popen[bytes]") -> None:
    process.send_signal(signal.SIGINT)
    try:
        process.wait(5)
    except subprocess.TimeoutExpired:
        process.kill()
