"""Detects fruit in `image_restored`, but only while someone subscribes to `citrus`."""

import time
from functools import partial
from typing import Any

from std_msgs.msg import String

from ghost_deblur_ros.device import resolve_device
from ghost_deblur_ros.frame import Frame
from ghost_deblur_ros.orchard.detector import CitrusDetector
from ghost_deblur_ros.result import object_record
from ghost_deblur_ros.ros.links import Links, Receiver
from ghost_deblur_ros.ros.messages import header_of, json_message
from ghost_deblur_ros.ros.optional_messages import object_detections
from ghost_deblur_ros.ros.stage_node import QUEUE_DEPTH, StageNode


class CitrusNode(StageNode):
    USES = ("citrus", "device")

    def __init__(self, links: Links, **options: Any) -> None:
        super().__init__("citrus", **options)
        self._detector: CitrusDetector | None = None
        if self.settings.citrus.model:  # the bundled one waits for its first subscriber, and may be absent
            self._load()
        self._vision = self.optional_messages("vision_msgs", "the topic `citrus`")
        if self._vision:
            self._citrus = self.create_publisher(self._vision.Detection2DArray, "citrus", QUEUE_DEPTH)
            self._json = self.create_publisher(String, "citrus_json", QUEUE_DEPTH)
            receiver = Receiver(self, "image_restored", links, self._hear, listening=False)
            self.every(0.25, lambda: receiver.listen(self._citrus.get_subscription_count() > 0))

    def _load(self) -> CitrusDetector:
        self._detector = detector = CitrusDetector(self.settings.citrus, resolve_device(self.settings.device))
        self.health.device = detector.description
        return detector

    def _hear(self, frame: Frame) -> None:
        self.worker.submit(partial(self._detect, frame, time.monotonic()))

    def _detect(self, frame: Frame, arrived: float) -> None:
        assert self._vision
        detector = self._detector or self._load()
        detector.settings = self.settings.citrus
        objects = detector(frame.image)
        self._citrus.publish(object_detections(self._vision, header_of(frame), objects))
        if self._json.get_subscription_count():
            self._json.publish(json_message(frame, object_record(objects)))
        self.health.finished(arrived)
