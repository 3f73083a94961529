"""Names the disease of the leaf in each picture on `image`."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from std_msgs.msg import String

from ghost_deblur_ros.core.frame import Frame
from ghost_deblur_ros.orchard.leaves import LeafClassifier
from ghost_deblur_ros.ros.calibration import Calibrations
from ghost_deblur_ros.ros.camera_input import subscribe_to_images
from ghost_deblur_ros.ros.messages import header_of, json_message
from ghost_deblur_ros.ros.stage_node import QUEUE_DEPTH, StageNode
from ghost_deblur_ros.streaming.stage import Stage
from ghost_deblur_ros.streaming.stream import Stream


class LeafNode(StageNode[Stage]):
    USES = ("leaf", "device")

    def __init__(self, **options: Any) -> None:
        super().__init__("leaf", partial(Stage, "leaf"), **options)
        self._classify = LeafClassifier(self.settings.leaf.model, self.settings.device)

    def connect(self, stream: Stream, calibrations: Calibrations) -> None:
        self._json = self.create_publisher(String, "leaf_json", QUEUE_DEPTH)
        self._vision = self.optional_messages("vision_msgs", "the topic `leaf`")
        if self._vision:
            self._leaf = self.create_publisher(self._vision.Classification, "leaf", QUEUE_DEPTH)
        subscribe_to_images(self, self.camera_topic(), self._hear)

    def _hear(self, decode: Callable[[], Frame], stamp_ns: int) -> None:
        self.stage.worker.submit(partial(self._diagnose, decode, time.monotonic()))

    def _diagnose(self, decode: Callable[[], Frame], arrived: float) -> None:
        frame = decode()
        diagnosis = self._classify(frame.image)
        if vision := self._vision:
            results = [vision.ObjectHypothesis(class_id=name, score=score) for name, score in diagnosis.scores.items()]
            self._leaf.publish(vision.Classification(header=header_of(frame), results=results))
        self._json.publish(json_message(frame, diagnosis.record()))
        self.health.finished(arrived)
