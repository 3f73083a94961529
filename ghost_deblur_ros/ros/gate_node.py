"""Hears the camera, sends blurred frames to the deblur node, and alone publishes `image_restored`."""

from functools import partial
from typing import Any

from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Float32

from ghost_deblur_ros.core.frame import Frame
from ghost_deblur_ros.core.topics import eye_prefixes
from ghost_deblur_ros.gate.gate import Verdict
from ghost_deblur_ros.ros.calibration import Calibration, Calibrations
from ghost_deblur_ros.ros.camera_input import CameraInput
from ghost_deblur_ros.ros.frame_topics import RemoteRestorer, publish_frames
from ghost_deblur_ros.ros.messages import info_message
from ghost_deblur_ros.ros.stage_node import QUEUE_DEPTH, StageNode
from ghost_deblur_ros.streaming.gate_stage import GateStage
from ghost_deblur_ros.streaming.stream import Stream


class GateNode(StageNode[GateStage]):
    USES = ("camera", "gate", "device", "deblur")

    def __init__(self, **options: Any) -> None:
        super().__init__("gate", GateStage, **options)

    def connect(self, stream: Stream, calibrations: Calibrations) -> None:
        self._sharpness = self.create_publisher(Float32, "sharpness", QUEUE_DEPTH)
        self._threshold = self.create_publisher(Float32, "threshold", QUEUE_DEPTH)
        self.stage.verdicts.connect(
            self._publish_verdicts,
            lambda: self._sharpness.get_subscription_count() or self._threshold.get_subscription_count(),
        )
        prefixes = eye_prefixes(self.settings.camera.right_topic)
        self._connect_restorer(prefixes, is_remote=stream.deblur is None)
        for eye, prefix in enumerate(prefixes):
            name = self.settings.camera.right_topic if eye else "image"
            self._connect_outputs(eye, prefix, calibrations.of(self, name))
            CameraInput(self, self.camera_topic(name), stream, eye)
        self.get_logger().info(f"judging {self.camera_topic()} on {self.health.device}")

    def more_diagnostics(self) -> dict[str, object]:
        counts = self.health.counts
        return {"restored_pct": round(100 * counts["restored"] / max(counts["frames"], 1), 1)}

    def _connect_restorer(self, prefixes: list[str], is_remote: bool) -> None:
        remotes = []
        for prefix, requests, frames in zip(prefixes, self.stage.requests, self.stage.frames, strict=True):
            if is_remote:
                remotes.append(RemoteRestorer(self, prefix, self.stage.answer))
                requests.connect(remotes[-1].send)
            else:
                publish_frames(self, f"{prefix}image_blurred", requests)
            topics = [self.resolve_topic_name(f"{prefix}image_{name}") for name in ("blurred", "deblurred")]
            frames.connect(lambda _: None, partial(self._are_watched, topics, own_subscribers=int(is_remote)))
        if is_remote:
            self.stage.has_restorer = lambda: all(remote.is_running() for remote in remotes)

    def _are_watched(self, topics: list[str], own_subscribers: int) -> bool:
        return any(self.count_subscribers(topic) > own_subscribers for topic in topics)

    def _connect_outputs(self, eye: int, prefix: str, calibration: Calibration) -> None:
        if self.resolve_topic_name(f"{prefix}camera_info") not in calibration.topics:
            publisher = self.create_publisher(CameraInfo, f"{prefix}camera_info", QUEUE_DEPTH)
            self.stage.frames[eye].connect(partial(self._publish_info, publisher, calibration))
        publish_frames(self, f"{prefix}image_restored", self.stage.frames[eye])

    def _publish_info(self, publisher: Any, calibration: Calibration, frame: Frame) -> None:
        if publisher.get_subscription_count():
            original, camera, _ = calibration.for_images(frame.image.shape)
            if message := info_message(frame, original, camera):
                publisher.publish(message)

    def _publish_verdicts(self, verdicts: list[Verdict]) -> None:
        self._sharpness.publish(Float32(data=min(verdict.sharpness for verdict in verdicts)))
        self._threshold.publish(Float32(data=verdicts[0].threshold))
