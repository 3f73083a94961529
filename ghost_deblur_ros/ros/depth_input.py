"""A depth camera's recent images, to be found by a colour frame's stamp."""

from collections import deque
from typing import Any

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.io.encodings import decode_depth, stamp_ns
from ghost_deblur_ros.ros.camera_input import MatchingSubscription
from ghost_deblur_ros.ros.stage_node import StageNode

KEPT_IMAGES = 45  # a frame may have waited for its restoration
LONGEST_GAP_NS = 40_000_000


class DepthInput:
    def __init__(self, node: StageNode[Any], topic: str) -> None:
        self._topic = node.resolve_topic_name(topic)
        self._messages = deque[Any](maxlen=KEPT_IMAGES)
        MatchingSubscription(node, [self._topic], ["sensor_msgs/msg/Image"], self._messages.append)

    def at(self, stamp: int) -> Array:
        """In metres. The workers may call it."""
        gaps = [(abs(stamp_ns(each.header) - stamp), each) for each in self._messages.copy()]
        if not gaps:
            raise InputError(f"no sensor_msgs/Image has come on {self._topic}")
        gap, nearest = min(gaps, key=lambda each: each[0])
        if gap > LONGEST_GAP_NS:
            raise InputError(f"no image on {self._topic} is stamped within {LONGEST_GAP_NS // 10**6} ms of the frame")
        try:
            return decode_depth(nearest)
        except InputError as error:
            raise InputError(f"{self._topic}: {error}") from error
