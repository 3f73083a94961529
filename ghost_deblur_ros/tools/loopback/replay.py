"""Plays a bag through the real nodes on loopback, and collects what they publish."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.io.encodings import decode_message, stamp_ns
from ghost_deblur_ros.io.records import Record
from ghost_deblur_ros.settings import Settings, changed_settings
from ghost_deblur_ros.tools.loopback.processes import LONGEST_SILENCE, node_command, private_launch

LAST_RESULTS = 1.5  # s
DEPTH = 60


@dataclass
class Replay:
    """By stamp."""

    records: dict[int, Record] = field(default_factory=dict)
    images: dict[int, Array] = field(default_factory=dict)
    delays: dict[int, float] = field(default_factory=dict)  # s from the camera's message to the markers'


def replay(bag: Path, topic: str, settings: Settings, on_result: Callable[[], object]) -> Replay:
    from sensor_msgs.msg import Image
    from std_msgs.msg import String

    result = Replay()
    answered = dict[int, float]()
    offsets = list[float]()

    def hear_markers(message: String) -> None:
        record = json.loads(message.data)
        result.records[record["stamp_ns"]] = record
        answered[record["stamp_ns"]] = time.monotonic()
        on_result()

    def hear_camera(message: Image) -> None:
        offsets.append(time.monotonic() - stamp_ns(message.header) / 1e9)

    def hear_restored(message: Image) -> None:
        result.images[stamp_ns(message.header)] = decode_message(message).image

    commands = [
        node_command("pipeline_node", topic, changed_settings(settings)),
        node_command("player_node", topic, {"bag": str(bag)}),
    ]
    with private_launch(commands) as launch:
        launch.node.create_subscription(Image, topic, hear_camera, DEPTH)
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
    result.delays = {stamp: when - stamp / 1e9 - min(offsets) for stamp, when in answered.items()}
    return result
