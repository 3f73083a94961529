"""Times the nodes in one process, from publishing a frame to receiving its detections."""

import json
import re
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import Float32, String, UInt32

from ghost_deblur_ros.evaluation.bench.frames import Frames
from ghost_deblur_ros.evaluation.bench.timing import Figure, Plan
from ghost_deblur_ros.frame import Array, Frame
from ghost_deblur_ros.result import Record
from ghost_deblur_ros.ros.launch_plan import USUAL_IMAGE_TOPIC
from ghost_deblur_ros.ros.messages import image_message
from ghost_deblur_ros.ros.private_launch import LONGEST_SILENCE, Launch, private_launch

RATE, DEPTH, SETTLING_TIME = 30, 30, 1.5  # Hz; messages; s


def figures(frames: Frames, plan: Plan) -> Iterator[Figure]:
    """Each scene is sharp for `plan.runs` frames, and then blurred for as many."""
    scenes = zip(frames(blurred=False), frames(blurred=True), strict=True)
    stream = [image for both in scenes for image in both for _ in range(plan.runs)]
    with private_launch({"device": plan.device}) as launch:
        camera = _Camera(launch)
        yield Figure("start to the first result", 1000 * camera.seconds_to_first_result(stream[-1]))
        yield from camera.played(stream, "markers")
        launch.node.create_subscription(UInt32, "citrus_count", lambda _: None, DEPTH)
        camera.wait_for("citrus", stream[0])
        yield from camera.played(stream, "markers with citrus on", "citrus")
        peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{launch.processes[0].pid}/status").read_text())[0]
        yield Figure("peak memory", int(peak) / 1000, "MB")


class _Camera:
    def __init__(self, launch: Launch) -> None:
        self._launch, self._sent, self._judged = launch, list[float](), list[float]()
        self._heard: dict[str, dict[int, Record]] = {"markers": {}, "citrus": {}}
        self._publisher = launch.node.create_publisher(Image, USUAL_IMAGE_TOPIC, DEPTH)
        for name in self._heard:
            launch.node.create_subscription(String, f"{name}_json", partial(self._hear, name), DEPTH)
        launch.node.create_subscription(
            Float32, "sharpness", lambda _: self._judged.append(time.monotonic() - self._sent[-1]), DEPTH
        )

    def seconds_to_first_result(self, image: Array) -> float:
        start = time.monotonic()
        self.wait_for("markers", image)
        return time.monotonic() - start

    def wait_for(self, name: str, image: Array) -> None:
        deadline = time.monotonic() + LONGEST_SILENCE
        while not self._heard[name]:
            if time.monotonic() > deadline:
                raise self._launch.failure()
            self._send(image, until=time.monotonic() + 0.1)

    def played(self, images: list[Array], *titles: str) -> Iterator[Figure]:
        """A title for each of the first outputs."""
        self._listen(time.monotonic() + SETTLING_TIME)
        first, start, self._judged = len(self._sent), time.monotonic(), []
        for number, image in enumerate(images, 1):
            self._send(image, until=start + number / RATE)
        self._listen(time.monotonic() + SETTLING_TIME)
        for title, heard in zip(titles, self._heard.values(), strict=False):
            records = [record for stamp, record in heard.items() if stamp >= first]
            yield Figure(f"{title}: frames answered at {RATE} Hz", 100 * len(records) / len(images), "%")
            if delays := [1000 * record["delay"] for record in records]:
                yield Figure(f"{title}: median delay", float(np.median(delays)))
                yield Figure(f"{title}: 99th percentile", float(np.percentile(delays, 99)))
            if title == "markers" and records:
                yield Figure(
                    f"{title}: frames restored", 100 * sum(each["restored"] for each in records) / len(images), "%"
                )
                yield Figure("to the gate's verdict: one hop and the gate", 1000 * float(np.median(self._judged)))

    def _send(self, image: Array, until: float) -> None:
        message = image_message(Frame(image, len(self._sent)))
        self._sent.append(time.monotonic())
        self._publisher.publish(message)
        self._listen(until)

    def _listen(self, until: float) -> None:
        while (left := until - time.monotonic()) > 0:
            self._launch.spin(left)

    def _hear(self, name: str, message: String) -> None:
        now, record = time.monotonic(), json.loads(message.data)
        self._heard[name][record["stamp_ns"]] = record | {"delay": now - self._sent[record["stamp_ns"]]}
