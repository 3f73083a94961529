"""Detects and counts fruit in `image_restored`, but only while someone subscribes to `citrus` or `citrus_count`."""

import time
from functools import partial
from typing import Any

from std_msgs.msg import String, UInt32
from std_srvs.srv import Trigger

from ghost_deblur_ros.device import resolve_device
from ghost_deblur_ros.frame import Frame
from ghost_deblur_ros.orchard.counting import CANNOT_COUNT, FruitCounter, can_count
from ghost_deblur_ros.result import object_record
from ghost_deblur_ros.ros.links import Links, Receiver
from ghost_deblur_ros.ros.messages import header_of, json_message
from ghost_deblur_ros.ros.optional_messages import object_detections
from ghost_deblur_ros.ros.stage_node import QUEUE_DEPTH, StageNode


class CitrusNode(StageNode):
    USES = ("citrus", "device")

    def __init__(self, links: Links, **options: Any) -> None:
        super().__init__("citrus", **options)
        self._counter: FruitCounter | None = None
        if self.settings.citrus.model:  # the bundled one waits for its first subscriber, and may be absent
            self._load()
        self._json = self.create_publisher(String, "citrus_json", QUEUE_DEPTH)
        self._count = self.create_publisher(UInt32, "citrus_count", QUEUE_DEPTH)
        self.create_service(Trigger, "reset_citrus_count", self._hear_reset)
        outputs, self._vision = [self._count], self.optional_messages("vision_msgs", "the topic `citrus`")
        if self._vision:
            self._citrus = self.create_publisher(self._vision.Detection2DArray, "citrus", QUEUE_DEPTH)
            outputs.append(self._citrus)
        receiver = Receiver(self, "image_restored", links, self._hear, listening=False)
        self.every(0.25, lambda: receiver.listen(any(each.get_subscription_count() for each in outputs)))

    def _load(self) -> FruitCounter:
        self._counter = counter = FruitCounter(self.settings.citrus, resolve_device(self.settings.device))
        self.health.device = counter.detect.description
        if not can_count():
            self.get_logger().info(CANNOT_COUNT)
        return counter

    def _hear_reset(self, _: Any, response: Any) -> Any:
        self.worker.submit_urgent(self._reset)
        response.success, response.message = can_count(), "" if can_count() else CANNOT_COUNT
        return response

    def _reset(self) -> None:
        if self._counter:
            self._counter.reset()
        self._count.publish(UInt32(data=0))

    def _hear(self, frame: Frame) -> None:
        self.worker.submit(partial(self._detect, frame, time.monotonic()))

    def _detect(self, frame: Frame, arrived: float) -> None:
        counter = self._counter or self._load()
        counter.detect.settings = self.settings.citrus
        harvest = counter(frame.image)
        if self._vision:
            self._citrus.publish(object_detections(self._vision, header_of(frame), harvest.objects))
        if can_count():
            self._count.publish(UInt32(data=harvest.fruit))
        if self._json.get_subscription_count():
            self._json.publish(json_message(frame, object_record(harvest.objects, harvest.counts)))
        self.health.finished(arrived)
