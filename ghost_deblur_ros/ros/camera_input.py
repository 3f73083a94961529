"""Subscribes to a camera's topics with whatever type and QoS it offers, whenever it appears."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.frame import Frame
from ghost_deblur_ros.core.topics import CAMERA_TYPES, TRANSPORTS
from ghost_deblur_ros.io.decoder import CameraDecoder
from ghost_deblur_ros.ros.stage_node import POLL_PERIOD, StageNode
from ghost_deblur_ros.streaming.stream import Stream

DEPTH = 5  # messages
SILENCE = 3.0  # s


class MatchingSubscription:
    """A reliable reader hears nothing from a best-effort writer, and a best-effort one loses most large frames."""

    def __init__(
        self, node: StageNode[Any], topics: list[str], types: Sequence[str], callback: Callable[[Any], None]
    ) -> None:
        self._node = node
        self._topics = topics
        self._types = types
        self._callback = callback
        self._match: tuple[str, str, bool, bool] | None = None
        self._subscription: Any = None
        node.every(POLL_PERIOD, self._poll)
        self._poll()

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
            self._subscription = None
        topic, type_name, reliable, latched = self._match = offer
        qos = QoSProfile(
            depth=DEPTH,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        package, _, name = type_name.split("/")
        if messages := self._node.optional_messages(package, topic):
            self._subscription = self._node.create_subscription(getattr(messages, name), topic, self._callback, qos)


def subscribe_to_images(node: StageNode[Any], topic: str, callback: Callable[[Callable[[], Frame], int], None]) -> None:
    """`callback` gets what decodes each frame, and its stamp."""
    decoder = CameraDecoder()

    def named(decode: Callable[[], Frame]) -> Frame:
        try:
            return decode()
        except InputError as error:
            raise InputError(f"{topic}: {error}") from error

    def hear(message: Any) -> None:
        try:
            frames = decoder(message)
        except InputError as error:
            node.health.skip(InputError(f"{topic}: {error}"))
            return
        for stamp_ns, decode in frames:
            callback(partial(named, decode), stamp_ns)

    MatchingSubscription(node, [topic, *(f"{topic}/{transport}" for transport in TRANSPORTS)], CAMERA_TYPES, hear)


class CameraInput:
    """Feeds one camera's images to the stages, and says when there are none."""

    def __init__(self, node: StageNode[Any], topic: str, stream: Stream, eye: int = 0) -> None:
        self._node = node
        self._topic = topic
        self._push = partial(stream.push, eye=eye)
        self._last_image = time.monotonic()
        subscribe_to_images(node, topic, self._hear)
        node.every(1.0, self._check)

    def _hear(self, decode: Callable[[], Frame], stamp_ns: int) -> None:
        self._last_image = self._push(decode, stamp_ns).arrived

    def _check(self) -> None:
        if time.monotonic() - self._last_image > SILENCE:
            cure = "check that the camera runs, and the `image` argument against `ros2 topic list`"
            self._node.health.warn("silence", f"no images on {self._topic}; {cure}", repeat=False)
