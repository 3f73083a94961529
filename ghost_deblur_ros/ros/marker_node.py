"""Publishes each frame's markers and poses. Alone in a process, it hears the camera itself."""

from typing import Any

from std_msgs.msg import String

from ghost_deblur_ros.ros.calibration import Calibrations
from ghost_deblur_ros.ros.camera_input import CameraInput
from ghost_deblur_ros.ros.messages import header_of, json_message
from ghost_deblur_ros.ros.optional_messages import tag_detections
from ghost_deblur_ros.ros.pose_outputs import PoseOutputs
from ghost_deblur_ros.ros.stage_node import QUEUE_DEPTH, StageNode
from ghost_deblur_ros.streaming.marker_stage import Detections, MarkerStage
from ghost_deblur_ros.streaming.stream import Stream


class MarkerNode(StageNode[MarkerStage]):
    USES = ("family", "tag_size", "deblur", "priority", "camera", "markers", "detector", "second_look", "map")

    def __init__(self, **options: Any) -> None:
        super().__init__("markers", MarkerStage, **options)

    def connect(self, stream: Stream, calibrations: Calibrations) -> None:
        self._calibration = calibrations.of(self)
        self._pose_outputs = PoseOutputs(self, has_world=bool(self.stage.poses.tag_map.world))
        self._apriltag = self.optional_messages("apriltag_msgs", "the topic `detections`")
        if self._apriltag:
            self._detections = self.create_publisher(self._apriltag.AprilTagDetectionArray, "detections", QUEUE_DEPTH)
        self._json = self.create_publisher(String, "markers_json", QUEUE_DEPTH)
        self.stage.camera_for = lambda shape: self._calibration.for_images(shape)[1]
        self.stage.detections.connect(self._publish)
        if not stream.gate:
            CameraInput(self, self.camera_topic(), stream)

    def _publish(self, found: Detections) -> None:
        frame = found.capture.frame
        if self._apriltag and self._detections.get_subscription_count():
            self._detections.publish(tag_detections(self._apriltag, header_of(frame), found.markers))
        self._pose_outputs.publish(frame, found.poses)
        if self._json.get_subscription_count():
            self._json.publish(json_message(frame, found.record()))
        if found.poses.missing:
            _, _, problem = self._calibration.for_images(frame.image.shape)
            self.health.warn("poses", found.poses.why_missing(problem), repeat=False)
