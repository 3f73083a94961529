"""Subscribes to a camera's topics with whatever type and QoS it offers, whenever it appears."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from ghost_deblur_ros.errors import InputError
from ghost_deblur_ros.frame import Frame
from ghost_deblur_ros.io.encodings import decode_message, stamp_ns
from ghost_deblur_ros.ros.stage_node import POLL_PERIOD, StageNode
from ghost_deblur_ros.streaming.stream import Stream
from ghost_deblur_ros.topics import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE

MESSAGE_TYPES = {IMAGE: Image, COMPRESSED_IMAGE: CompressedImage, CAMERA_INFO: CameraInfo}
DEPTH = 5  # messages
SILENCE = 3.0  # s


class MatchingSubscription:
    """A reliable reader hears nothing from a best-effort writer, and a best-effort one loses most large frames."""

    def __init__(
        self, node: StageNode[Any], topics: list[str], types: list[str], callback: Callable[[Any], None]
    ) -> None:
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


def subscribe_to_images(node: StageNode[Any], topic: str, callback: Callable[[Any], None]) -> None:
    MatchingSubscription(node, [topic, f"{topic}/compressed"], [IMAGE, COMPRESSED_IMAGE], callback)


class CameraInput:
    """Feeds one camera's images to the stages, and says when there are none."""

    def __init__(self, node: StageNode[Any], topic: str, stream: Stream, eye: int = 0) -> None:
        self._node = node
        self._topic = topic
        self._push = partial(stream.push, eye=eye)
        self._last_image = time.monotonic()
        subscribe_to_images(node, topic, self._hear)
        node.every(1.0, self._check)

    def _hear(self, message: Any) -> None:
        self._last_image = self._push(partial(self._decoded, message), stamp_ns(message.header)).arrived

    def _decoded(self, message: Any) -> Frame:
        try:
            return decode_message(message)
        except InputError as error:
            raise InputError(f"{self._topic}: {error}") from error

    def _check(self) -> None:
        if time.monotonic() - self._last_image > SILENCE:
            cure = "check that the camera runs, and the `image` argument against `ros2 topic list`"
            self._node.health.warn("silence", f"no images on {self._topic}; {cure}", repeat=False)
