"""Times the nodes beside a bare stock node, from publishing a frame to receiving its markers."""

import json
import math
import re
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import String, UInt32

from ghost_deblur_ros.core.camera import Camera
from ghost_deblur_ros.core.frame import Frame
from ghost_deblur_ros.core.geometry import same_place
from ghost_deblur_ros.core.topics import USUAL_IMAGE_TOPIC, info_topic_of
from ghost_deblur_ros.io.encodings import stamp_ns
from ghost_deblur_ros.ros.messages import header_of, image_message, info_message
from ghost_deblur_ros.tools.loopback.processes import LONGEST_SILENCE, Launch, node_command, private_launch
from ghost_deblur_ros.tools.synthesis.trials import Trial
from ghost_deblur_ros.tools.timing.frames import PAN_FRAMES, Frames
from ghost_deblur_ros.tools.timing.measuring import Figure, Plan

RATE = 30  # Hz
DEPTH = 30  # messages
SETTLING_TIME = 1.0  # s
RUNS_PER_PAN = 5  # only whole pans are played, since their halves differ
STOCK_NODE = [sys.executable, "-m", f"{__package__}.stock_node", "--ros-args", "-r", f"image:={USUAL_IMAGE_TOPIC}"]


def figures(frames: Frames, plan: Plan) -> Iterator[Figure]:
    pan = [(trial, image_message(Frame(trial.image))) for trial in frames.pan()]
    count = PAN_FRAMES * math.ceil(plan.runs / RUNS_PER_PAN)
    with private_launch([STOCK_NODE]) as launch:
        camera = _Camera(launch, pan)
        camera.wait_for("markers")
        stock = camera.played(count)
        yield from _of_markers("stock node", stock)

    ours = [node_command("pipeline_node", USUAL_IMAGE_TOPIC, {"device": plan.device, "tag_size": 0.16})]
    with private_launch(ours) as launch:
        camera = _Camera(launch, pan)
        yield Figure("start to the first result", 1000 * camera.wait_for("markers"))
        yield from _of_markers("our nodes", camera.played(count), stock)

        camera.watch_restored()
        yield from _of_markers("with image_restored", run := camera.played(count), stock)
        yield Figure("with image_restored: frames restored", 100 * len(run.restored) / count, "%")

        launch.node.create_subscription(UInt32, "citrus_count", lambda _: None, DEPTH)
        camera.wait_for("citrus")
        yield from _of_markers("with that and citrus", run := camera.played(count), stock)
        yield Figure("with that and citrus: frames with fruit", 100 * len(run.answers["citrus"]) / count, "%")
        peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{launch.processes[0].pid}/status").read_text())[0]
        yield Figure("peak memory", int(peak) / 1000, "MB")


class _Run:
    """By stamp."""

    def __init__(self) -> None:
        self.sent: dict[int, Trial] = {}
        self.answers: dict[str, dict[int, tuple[float, str]]] = {"markers": {}, "citrus": {}}  # ms of delay, and JSON
        self.restored: set[int] = set()

    def delay(self, percentile: int) -> float:
        return float(np.percentile([delay for delay, _ in self.answers["markers"].values()], percentile))

    def found_pct(self) -> float:
        """A dropped frame's tags count as missed."""
        found = 0
        for stamp, (_, line) in self.answers["markers"].items():
            markers = json.loads(line)["markers"]
            for marker_id, corners in self.sent[stamp].truth:
                found += any(same_place(corners, np.array(m["corners"])) for m in markers if m["id"] == marker_id)
        return 100 * found / sum(len(trial.truth) for trial in self.sent.values())


def _of_markers(title: str, run: _Run, stock: _Run | None = None) -> Iterator[Figure]:
    yield Figure(f"{title}: frames answered", 100 * len(run.answers["markers"]) / len(run.sent), "%")
    yield Figure(f"{title}: tags found", run.found_pct(), "%")
    if run.answers["markers"]:
        yield Figure(f"{title}: median delay", run.delay(50))
        yield Figure(f"{title}: 99th percentile", run.delay(99))
        if stock and stock.answers["markers"]:
            yield Figure(f"{title}: median against the stock node", run.delay(50) / stock.delay(50), "times")


class _Camera:
    """Its stamps are the times of publishing."""

    def __init__(self, launch: Launch, pan: list[tuple[Trial, Image]]) -> None:
        self._launch = launch
        self._shots = pan
        self._run = _Run()
        self._images = launch.node.create_publisher(Image, USUAL_IMAGE_TOPIC, DEPTH)
        self._infos = launch.node.create_publisher(CameraInfo, info_topic_of(USUAL_IMAGE_TOPIC), DEPTH)
        image = pan[0][0].image
        height, width = image.shape[:2]
        lens = Camera(width, height, np.array([[width, 0, width / 2], [0, width, height / 2], [0, 0, 1]]))
        self._info = info_message(Frame(image), None, lens)
        for name in self._run.answers:
            launch.node.create_subscription(String, f"{name}_json", partial(self._hear, name), DEPTH)

    def watch_restored(self) -> None:
        self._launch.node.create_subscription(Image, "image_restored", self._hear_restored, DEPTH)

    def wait_for(self, name: str) -> float:
        """The seconds until that output first answers."""
        start = time.monotonic()
        self._run = _Run()
        while not self._run.answers[name]:
            if time.monotonic() > start + LONGEST_SILENCE:
                raise self._launch.failure()
            self._send(0, until=time.monotonic() + 0.1)
        return time.monotonic() - start

    def played(self, count: int) -> _Run:
        self._listen(time.monotonic() + SETTLING_TIME)
        start = time.monotonic()
        warm_up = round(SETTLING_TIME * RATE)
        for number in range(-warm_up, count):
            if number == 0:
                self._run = _Run()
            self._send(number, until=start + (warm_up + number + 1) / RATE)
        self._listen(time.monotonic() + SETTLING_TIME)
        return self._run

    def _send(self, number: int, until: float) -> None:
        trial, message = self._shots[number % len(self._shots)]
        stamp = time.monotonic_ns()
        self._run.sent[stamp] = trial
        message.header = header_of(Frame(trial.image, stamp, "camera"))
        self._infos.publish(self._info)
        self._images.publish(message)
        self._listen(until)

    def _listen(self, until: float) -> None:
        while (left := until - time.monotonic()) > 0:
            self._launch.spin(left)

    def _hear(self, name: str, message: String) -> None:
        now = time.monotonic_ns()
        stamp = json.loads(message.data)["stamp_ns"]
        if stamp in self._run.sent:
            self._run.answers[name][stamp] = (now - stamp) / 1e6, message.data

    def _hear_restored(self, message: Image) -> None:
        trial = self._run.sent.get(stamp := stamp_ns(message.header))
        if trial and not np.array_equal(np.frombuffer(message.data, np.uint8)[::101], trial.image.ravel()[::101]):
            self._run.restored.add(stamp)
