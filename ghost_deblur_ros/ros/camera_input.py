"""Subscribes to a camera's topics with whatever type and QoS it offers, whenever it appears."""

from collections.abc import Callable
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from ghost_deblur_ros.camera import Camera, camera_from_info, is_rectified
from ghost_deblur_ros.errors import InputError
from ghost_deblur_ros.pipeline import configured_camera
from ghost_deblur_ros.ros.stage_node import StageNode
from ghost_deblur_ros.topics import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, info_topic_of

MESSAGE_TYPES = {IMAGE: Image, COMPRESSED_IMAGE: CompressedImage, CAMERA_INFO: CameraInfo}
POLL_PERIOD, DEPTH, KEPT_CALIBRATIONS = 0.25, 5, 4


class MatchingSubscription:
    """A reliable reader hears nothing from a best-effort writer, and a best-effort one loses most large frames."""

    def __init__(self, node: StageNode, topics: list[str], types: list[str], callback: Callable[[Any], None]) -> None:
        self._node, self._topics, self._types, self._callback = node, topics, types, callback
        self._match: tuple[str, str, bool, bool] | None = None
        self._subscription: Any = None
        node.every(POLL_PERIOD, self._poll)

    def _offer(self) -> tuple[str, str, bool, bool] | None:
        for topic in self._topics:
            if offers := [
                each for each in self._node.get_publishers_info_by_topic(topic) if each.topic_type in self._types
            ]:
                reliable = all(each.qos_profile.reliability == ReliabilityPolicy.RELIABLE for each in offers)
                latched = all(each.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for each in offers)
                return topic, offers[0].topic_type, reliable, latched
        return None

    def _poll(self) -> None:
        offer = self._offer()
        if offer is None or offer == self._match:
            return
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        topic, type_name, reliable, latched = self._match = offer
        qos = QoSProfile(
            depth=DEPTH,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        self._subscription = self._node.create_subscription(MESSAGE_TYPES[type_name], topic, self._callback, qos)


def subscribe_to_images(node: StageNode, topic: str, callback: Callable[[Any], None]) -> None:
    MatchingSubscription(node, [topic, f"{topic}/compressed"], [IMAGE, COMPRESSED_IMAGE], callback)


class Calibration:
    """The camera's latest calibration for each image size. It is never paired with images by stamp."""

    def __init__(self, node: StageNode, image_topic: str, *, from_settings: bool = True) -> None:
        settings = node.settings.camera
        self.rectified = is_rectified(settings.images, image_topic)
        self.topic = node.resolve_topic_name((from_settings and settings.info_topic) or info_topic_of(image_topic))
        self.from_file = configured_camera(node.settings, self.rectified) if from_settings else None
        self._infos: dict[tuple[int, int] | None, tuple[Any, Camera | None, str]] = {}
        if not self.from_file:
            MatchingSubscription(node, [self.topic], [CAMERA_INFO], self._hear)

    def for_images(self, shape: tuple[int, ...]) -> tuple[Any, Camera | None, str]:
        """The CameraInfo message if there is one, the camera, and else why there is none."""
        if self.from_file:
            return None, self.from_file, ""
        infos = self._infos
        nothing = None, None, f"nothing has come on {self.topic}; publish it, or set camera.calibration"
        return infos.get((shape[0], shape[1])) or next(reversed(infos.values()), nothing)

    def _hear(self, info: CameraInfo) -> None:
        try:
            camera = camera_from_info(info, self.rectified)
        except InputError as error:
            self._infos = {None: (info, None, f"{self.topic}: {error}")}
            return
        size = camera.height, camera.width
        others = [each for each in self._infos.items() if each[0] not in (size, None)]
        self._infos = dict(
            [*others[1 - KEPT_CALIBRATIONS :], (size, (info, camera, ""))]
        )  # swapped whole, for the worker
