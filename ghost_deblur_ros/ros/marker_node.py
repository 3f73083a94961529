"""Detects markers in each frame's raw and restored pixels, and publishes once per frame."""

import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from std_msgs.msg import String

from ghost_deblur_ros.frame import Frame
from ghost_deblur_ros.gate.gate import Gate
from ghost_deblur_ros.markers.detector import Glance
from ghost_deblur_ros.pipeline import marker_detector
from ghost_deblur_ros.poses.estimator import PoseEstimator
from ghost_deblur_ros.result import marker_record
from ghost_deblur_ros.ros.camera_input import Calibration
from ghost_deblur_ros.ros.links import Links, Receiver
from ghost_deblur_ros.ros.messages import header_of, json_message
from ghost_deblur_ros.ros.optional_messages import tag_detections
from ghost_deblur_ros.ros.pose_outputs import PoseOutputs
from ghost_deblur_ros.ros.stage_node import QUEUE_DEPTH, StageNode
from ghost_deblur_ros.worker import MOST_JOBS

RAW_FRAMES_KEPT = MOST_JOBS + 2

RawFrame = tuple[Frame, Callable[[], Glance]]


class MarkerNode(StageNode):
    USES = ("family", "tag_size", "deblur", "camera", "markers", "detector", "second_look", "map")
    OVERLOAD_CURE = "lower the camera's rate or size, or second_look.max_crops"

    def __init__(self, links: Links, **options: Any) -> None:
        super().__init__("markers", **options)
        self._poses, self._detector = PoseEstimator(self.settings), marker_detector(self.settings)
        self._calibration = Calibration(self, self.resolve_topic_name("image"))
        self._gate: Gate | None = None  # for frames from another process
        self._raw: dict[tuple[int, str], RawFrame] = {}
        self.health.counts.update(markers=0, recovered=0)
        self._pose_outputs = PoseOutputs(self, has_world=bool(self._poses.tag_map.world))
        self._apriltag = self.optional_messages("apriltag_msgs", "the topic `detections`")
        if self._apriltag:
            self._detections = self.create_publisher(self._apriltag.AprilTagDetectionArray, "detections", QUEUE_DEPTH)
        Receiver(self, "image_blurred", links, self._hear_blurred)
        Receiver(self, "image_restored", links, self._hear_restored)
        self._json = self.create_publisher(String, "markers_json", QUEUE_DEPTH)

    def _with_glance(self, frame: Frame) -> RawFrame:
        return frame, cache(partial(self._glance, frame))

    def _glance(self, frame: Frame) -> Glance:
        sharp = frame.sharp
        if sharp is None:
            self._gate = self._gate or Gate(self.settings.gate, "cpu")
            sharp = self._gate(frame.image).sharp
        return self._detector.glance(frame.image, sharp, self.worker.is_behind)

    def _hear_blurred(self, frame: Frame) -> None:
        self._raw[frame.header] = _, glance = self._with_glance(frame)
        self.worker.submit_spare(lambda: glance().proposals())  # while the frame is being restored
        for header in list(self._raw)[:-RAW_FRAMES_KEPT]:
            self._raw.pop(header, None)

    def _hear_restored(self, frame: Frame) -> None:
        self.worker.submit(partial(self._detect, frame, time.monotonic()))

    def _detect(self, frame: Frame, arrived: float) -> None:
        self._detector.settings = self.settings
        raw, glance = self._raw.pop(frame.header, self._with_glance(frame))
        restored = raw.image is not frame.image and not np.array_equal(raw.image, frame.image)
        markers = self._detector.conclude(glance(), frame.image if restored else None)
        _, camera, problem = self._calibration.for_images(frame.image.shape)
        poses = self._poses(markers, camera, frame.image.shape, frame.stamp_ns)

        if self._apriltag and self._detections.get_subscription_count():
            self._detections.publish(tag_detections(self._apriltag, header_of(frame), markers))
        self._pose_outputs.publish(frame, poses)
        if self._json.get_subscription_count():
            self._json.publish(json_message(frame, {"restored": restored, **marker_record(markers, poses)}))
        if poses.missing:
            self.health.warn(
                "poses", f"no poses: no calibration: {problem}" if problem else poses.missing, repeat=False
            )
        self.health.counts.update(markers=len(markers), recovered=sum(marker.source != "raw" for marker in markers))
        self.health.finished(arrived)
