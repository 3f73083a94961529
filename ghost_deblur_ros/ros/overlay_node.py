"""Publishes `image_annotated`. It only reads the other nodes' outputs, and only while someone watches."""

import json
import time
from collections import deque
from dataclasses import replace
from functools import partial
from typing import Any

import cv2
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import String

from ghost_deblur_ros.evaluation.overlay import side_by_side
from ghost_deblur_ros.frame import Frame
from ghost_deblur_ros.result import Record
from ghost_deblur_ros.ros.camera_input import Calibration
from ghost_deblur_ros.ros.links import Links, Receiver
from ghost_deblur_ros.ros.messages import header_of, image_message
from ghost_deblur_ros.ros.stage_node import QUEUE_DEPTH, StageNode

KEPT_FRAMES, OLDEST_BOXES_NS, JPEG_QUALITY = 24, 300_000_000, 75


class OverlayNode(StageNode):
    USES = ("preview_rate",)

    def __init__(self, links: Links, **options: Any) -> None:
        super().__init__("overlay", **options)
        self._calibration = Calibration(self, self.resolve_topic_name("image"))
        self._annotated = self.create_publisher(Image, "image_annotated", 2)
        self._preview = self.create_publisher(
            CompressedImage, f"{self.resolve_topic_name('image_annotated')}/compressed", 2
        )
        self._frames = {name: deque[Frame](maxlen=KEPT_FRAMES) for name in ("image_blurred", "image_restored")}
        self._receivers = [
            Receiver(self, name, links, kept.append, listening=False) for name, kept in self._frames.items()
        ]
        self._readers: list[Any] = []
        self._citrus: Record = {"stamp_ns": 0, "objects": []}
        self._last_preview = 0.0
        self.every(0.25, self._follow_demand)

    def _follow_demand(self) -> None:
        watched = self._annotated.get_subscription_count() + self._preview.get_subscription_count() > 0
        for receiver in self._receivers:
            receiver.listen(watched)
        if watched and not self._readers:
            for topic, callback in (("markers_json", self._hear_markers), ("citrus_json", self._hear_citrus)):
                self._readers.append(self.create_subscription(String, topic, callback, QUEUE_DEPTH))
        elif not watched:
            while self._readers:
                self.destroy_subscription(self._readers.pop())
            for kept in self._frames.values():
                kept.clear()

    def _hear_citrus(self, message: String) -> None:
        self.worker.submit_urgent(lambda: self._citrus.update(json.loads(message.data)))

    def _hear_markers(self, message: String) -> None:
        self.worker.submit_spare(partial(self._draw, message.data, time.monotonic()))

    def _frame(self, topic: str, record: Record) -> Frame | None:
        return next(
            (frame for frame in reversed(self._frames[topic].copy()) if frame.stamp_ns == record["stamp_ns"]), None
        )

    def _draw(self, text: str, arrived: float) -> None:
        record = json.loads(text)
        wants_raw = self._annotated.get_subscription_count()
        wants_preview = (
            self._preview.get_subscription_count() and arrived - self._last_preview >= 1 / self.settings.preview_rate
        )
        if not (wants_raw or wants_preview) or not (restored := self._frame("image_restored", record)):
            return
        if abs(self._citrus["stamp_ns"] - record["stamp_ns"]) < OLDEST_BOXES_NS:  # the fruit detector lags behind
            record["objects"] = self._citrus["objects"]
        raw, (_, camera, _) = (
            self._frame("image_blurred", record) or restored,
            self._calibration.for_images(restored.image.shape),
        )
        picture = side_by_side(raw.image, restored.image, record, camera)
        if wants_raw:
            self._annotated.publish(image_message(replace(restored, image=picture)))
        if wants_preview:
            self._last_preview = arrived
            message = CompressedImage(header=header_of(restored), format="bgr8; jpeg compressed bgr8")
            message.data.frombytes(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes())
            self._preview.publish(message)
        self.health.finished(arrived)
