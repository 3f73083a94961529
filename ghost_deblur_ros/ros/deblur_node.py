"""Answers each frame on `image_blurred` with its restoration on `image_deblurred`."""

from functools import partial
from typing import Any

from ghost_deblur_ros.core.topics import eye_prefixes
from ghost_deblur_ros.ros.calibration import Calibrations
from ghost_deblur_ros.ros.frame_topics import publish_frames, subscribe_to_frames
from ghost_deblur_ros.ros.stage_node import StageNode
from ghost_deblur_ros.streaming.deblur_stage import DeblurStage
from ghost_deblur_ros.streaming.stream import Stream


class DeblurNode(StageNode[DeblurStage]):
    USES = ("model", "device", "deblur", "priority")

    def __init__(self, **options: Any) -> None:
        super().__init__("deblur", DeblurStage, **options)

    def connect(self, stream: Stream, calibrations: Calibrations) -> None:
        for eye, prefix in enumerate(eye_prefixes(self.settings.camera.right_topic)):
            publish_frames(self, f"{prefix}image_deblurred", self.stage.answers[eye])
            if not stream.gate:
                subscribe_to_frames(self, f"{prefix}image_blurred", partial(self.stage.submit, eye))
        if self.stage.restorer:
            self.get_logger().info(f"restoring with {self.stage.restorer.description}")
