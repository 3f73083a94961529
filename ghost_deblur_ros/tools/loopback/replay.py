"""Plays a bag through the real nodes on loopback, and collects what they publish."""

import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.io.encodings import decode_message, stamp_ns
from ghost_deblur_ros.io.records import Record
from ghost_deblur_ros.ros.launch_plan import plan
from ghost_deblur_ros.tools.loopback.processes import LONGEST_SILENCE, private_launch

LAST_RESULTS = 1.5  # s
DEPTH = 60


@dataclass
class Replay:
    """By stamp."""

    records: dict[int, Record] = field(default_factory=dict)
    images: dict[int, Array] = field(default_factory=dict)
    delays: dict[int, float] = field(default_factory=dict)  # s from the camera's message to the markers'


def replay(arguments: Mapping[str, str], on_result: Callable[[], object]) -> Replay:
    """`arguments` are the launch's, and name the bag and its `image` topic."""
    from sensor_msgs.msg import Image
    from std_msgs.msg import String

    seconds_per_ns = 1e-9 / float(arguments.get("rate", 1))
    result = Replay()
    answered = dict[int, float]()
    offsets = list[float]()

    def hear_markers(message: String) -> None:
        record = json.loads(message.data)
        result.records[record["stamp_ns"]] = record
        answered[record["stamp_ns"]] = time.monotonic()
        on_result()

    def hear_camera(message: Image) -> None:
        offsets.append(time.monotonic() - stamp_ns(message.header) * seconds_per_ns)

    def hear_restored(message: Image) -> None:
        result.images[stamp_ns(message.header)] = decode_message(message).image

    with private_launch([process.command for process in plan(arguments)]) as launch:
        launch.node.create_subscription(Image, arguments["image"], hear_camera, DEPTH)
        launch.node.create_subscription(Image, "image_restored", hear_restored, DEPTH)
        launch.node.create_subscription(String, "markers_json", hear_markers, DEPTH)
        deadline = time.monotonic() + LONGEST_SILENCE
        results = 0
        player = launch.processes[-1]
        while time.monotonic() < deadline:
            launch.spin(0.05)
            if len(result.records) > results:
                deadline = time.monotonic() + LONGEST_SILENCE
                results = len(result.records)
            if player.poll() == 0:
                deadline = min(deadline, time.monotonic() + LAST_RESULTS)
        if player.poll() != 0 or not (result.records and offsets):
            raise launch.failure()
    # The player keeps the stamps' pace, so the promptest image tells when each was sent.
    result.delays = {stamp: when - stamp * seconds_per_ns - min(offsets) for stamp, when in answered.items()}
    return result
