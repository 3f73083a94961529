"""Plays a bag through the real nodes on loopback, and collects what they publish."""

import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field

from ghost_deblur_ros.errors import InputError
from ghost_deblur_ros.frame import Array
from ghost_deblur_ros.io.encodings import decode_message, stamp_ns
from ghost_deblur_ros.result import Record
from ghost_deblur_ros.ros import environment
from ghost_deblur_ros.ros.launch_plan import plan
from ghost_deblur_ros.topics import DEFAULT_NAMESPACE

LONGEST_SILENCE, LAST_RESULTS = 180.0, 1.5  # s; the first start compiles the networks
DEPTH = 60


@dataclass
class Replay:
    """By stamp."""

    records: dict[int, Record] = field(default_factory=dict)
    images: dict[int, Array] = field(default_factory=dict)
    delays: dict[int, float] = field(default_factory=dict)  # s from the camera's message to the markers'


def replay(arguments: Mapping[str, str], on_result: Callable[[], object]) -> Replay:
    """`arguments` are the launch's, and name the bag and its `image` topic."""
    os.environ.update(environment.private_loopback())
    os.environ.update(environment.defaults(os.environ))
    import rclpy
    from sensor_msgs.msg import Image
    from std_msgs.msg import String

    seconds_per_ns = 1e-9 / float(arguments.get("rate", 1))
    result, answered, offsets = Replay(), dict[int, float](), list[float]()

    def hear_markers(message: String) -> None:
        record = json.loads(message.data)
        result.records[record["stamp_ns"]] = record
        answered[record["stamp_ns"]] = time.monotonic()
        on_result()

    def hear_camera(message: Image) -> None:
        offsets.append(time.monotonic() - stamp_ns(message.header) * seconds_per_ns)

    def hear_restored(message: Image) -> None:
        result.images[stamp_ns(message.header)] = decode_message(message).image

    with ExitStack() as stack:
        log = stack.enter_context(tempfile.TemporaryFile("w+"))
        rclpy.init(args=[], signal_handler_options=rclpy.SignalHandlerOptions.NO)
        stack.callback(rclpy.shutdown)
        node = rclpy.create_node("listener", namespace=DEFAULT_NAMESPACE)
        stack.callback(node.destroy_node)
        node.create_subscription(Image, arguments["image"], hear_camera, DEPTH)
        node.create_subscription(Image, "image_restored", hear_restored, DEPTH)
        node.create_subscription(String, "markers_json", hear_markers, DEPTH)
        processes = []
        for each in plan(arguments):
            processes.append(process := subprocess.Popen(each.command, stdout=log, stderr=log))
            stack.callback(_stop, process)
        deadline, results = time.monotonic() + LONGEST_SILENCE, 0
        while time.monotonic() < deadline and not any(process.poll() for process in processes):
            rclpy.spin_once(node, timeout_sec=0.05)
            if len(result.records) > results:
                deadline, results = time.monotonic() + LONGEST_SILENCE, len(result.records)
            if processes[-1].poll() == 0:
                deadline = min(deadline, time.monotonic() + LAST_RESULTS)
        if processes[-1].poll() != 0 or not (result.records and offsets):
            log.seek(0)
            raise InputError(f"the nodes stopped or gave no results: {(log.readlines() or ['no output'])[-1]}")
    # The player keeps the stamps' pace, so the promptest image tells when each was sent.
    result.delays = {stamp: when - stamp * seconds_per_ns - min(offsets) for stamp, when in answered.items()}
    return result


def _stop(process: "subprocess.Popen[bytes]") -> None:
    process.send_signal(signal.SIGINT)
    try:
        process.wait(5)
    except subprocess.TimeoutExpired:
        process.kill()
