"""Hears the camera, sends blurred frames to the deblur node, and alone publishes `image_restored`."""

import time
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Float32

from ghost_deblur_ros.errors import InputError
from ghost_deblur_ros.frame import Frame
from ghost_deblur_ros.gate.gate import Gate
from ghost_deblur_ros.gate.queue import Entry, RestorationQueue
from ghost_deblur_ros.io.encodings import decode_message, stamp_ns
from ghost_deblur_ros.ros.camera_input import Calibration, subscribe_to_images
from ghost_deblur_ros.ros.links import Links, Receiver, Sender
from ghost_deblur_ros.ros.messages import info_message
from ghost_deblur_ros.ros.stage_node import QUEUE_DEPTH, StageNode
from ghost_deblur_ros.topics import eye_prefixes

SILENCE, UNPAIRED_KEPT = 3.0, 8  # s; messages


class _Eye:
    """The topics of one camera."""

    def __init__(self, node: "GateNode", number: int, prefix: str, links: Links) -> None:
        self.topic = node.resolve_topic_name(node.settings.camera.right_topic if number else "image")
        self.calibration = Calibration(node, self.topic, from_settings=not number)
        self.blurred, self.restored = (Sender(node, f"{prefix}image_{name}", links) for name in ("blurred", "restored"))
        self.deblurred = Receiver(node, f"{prefix}image_deblurred", links, partial(node.hear_answer, number))
        is_own_input = node.resolve_topic_name(f"{prefix}camera_info") == self.calibration.topic
        self.info = None if is_own_input else node.create_publisher(CameraInfo, f"{prefix}camera_info", QUEUE_DEPTH)
        self.unpaired: dict[int, Any] = {}
        subscribe_to_images(node, self.topic, partial(node.hear_image, number))

    def publish(self, frame: Frame) -> None:
        if self.info and self.info.get_subscription_count():
            original, camera, _ = self.calibration.for_images(frame.image.shape)
            if message := info_message(frame, original, camera):
                self.info.publish(message)
        self.restored.send(frame)


class GateNode(StageNode):
    USES = ("camera", "gate", "device", "deblur")

    def __init__(self, links: Links, **options: Any) -> None:
        super().__init__("gate", **options)
        self._gate, self._queue = Gate(self.settings.gate, self.settings.device), RestorationQueue()
        self.health.device = self._gate.description
        self.health.counts.update(blurred=0, unpaired=0)
        self._sharpness, self._threshold = (
            self.create_publisher(Float32, name, QUEUE_DEPTH) for name in ("sharpness", "threshold")
        )
        self._eyes = [
            _Eye(self, number, prefix, links)
            for number, prefix in enumerate(eye_prefixes(self.settings.camera.right_topic))
        ]
        self._last_image, self._reported = time.monotonic(), Counter[str]()
        self.worker.between_jobs = self._release
        self.get_logger().info(f"judging {self._eyes[0].topic} on {self._gate.description}")

    def hear_image(self, number: int, message: Any) -> None:
        self._last_image, stamp = time.monotonic(), stamp_ns(message.header)
        unpaired = self._eyes[number].unpaired
        unpaired[stamp] = message
        if all(stamp in eye.unpaired for eye in self._eyes):
            self.worker.submit(partial(self._judge, [eye.unpaired.pop(stamp) for eye in self._eyes], self._last_image))
        elif len(unpaired) > UNPAIRED_KEPT:
            del unpaired[next(iter(unpaired))]
            self.health.counts["unpaired"] += 1
            self.health.warn(
                "unpaired", "dropped a stereo frame without a partner; both cameras must give equal stamps"
            )

    def hear_answer(self, number: int, frame: Frame) -> None:
        self.worker.submit_urgent(partial(self._queue.answer, frame, number, time.monotonic()))

    def _judge(self, messages: list[Any], arrived: float) -> None:
        try:
            entry = Entry([decode_message(message) for message in messages], arrived)
        except InputError as error:
            raise InputError(f"{self._eyes[0].topic}: {error}") from error
        self._gate.settings = self.settings.gate
        verdicts = [self._gate(frame.image) for frame in entry.frames]
        entry.frames = [replace(frame, sharp=each.sharp) for frame, each in zip(entry.frames, verdicts, strict=True)]
        blurred = self.settings.deblur and any(verdict.blurred for verdict in verdicts)
        self.health.counts["blurred"] += blurred
        if blurred and not all(eye.deblurred.has_sender for eye in self._eyes):
            self.health.warn("deblur", "the deblur node is not running, so blurred frames leave raw; start it")
            blurred = False
        if self._queue.add(entry, blurred, self.settings.max_delay, time.monotonic()):
            for eye, frame in zip(self._eyes, entry.frames, strict=True):
                eye.blurred.send(frame)
        self._sharpness.publish(Float32(data=min(verdict.sharpness for verdict in verdicts)))
        self._threshold.publish(Float32(data=verdicts[0].threshold))

    def _release(self) -> float | None:
        for entry in self._queue.release(time.monotonic()):
            for eye, frame in zip(self._eyes, entry.best_frames, strict=True):
                eye.publish(frame)
            self.health.finished(entry.arrived)
        return self._queue.time_to_wait(time.monotonic())

    def check_health(self) -> dict[str, object]:
        counts = self._queue.counts.copy()
        lately, self._reported = counts - self._reported, counts
        if time.monotonic() - self._last_image > SILENCE:
            cure = "check that the camera runs, and the `image` argument against `ros2 topic list`"
            self.health.warn("silence", f"no images on {self._eyes[0].topic}; {cure}", repeat=False)
        if lately["late"]:
            self.health.warn(
                "deblur",
                "the deblur node did not answer within max_delay, so frames leave raw; "
                "see its diagnostics, or raise max_delay",
            )
        elif lately["no_room"] > lately["restored"]:
            cure = "use model swift, a GPU or a smaller image"
            self.health.warn("no_room", f"overloaded: most blurred frames leave raw; {cure}", repeat=False)
        return {**counts, "restored_pct": round(100 * counts["restored"] / max(self.health.counts["frames"], 1), 1)}
