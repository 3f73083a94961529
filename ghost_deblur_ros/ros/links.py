"""Carries frames between nodes: by reference inside a process, over DDS between processes."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from sensor_msgs.msg import Image

from ghost_deblur_ros.errors import InputError
from ghost_deblur_ros.frame import Frame
from ghost_deblur_ros.io.encodings import decode_message
from ghost_deblur_ros.ros.messages import image_message
from ghost_deblur_ros.ros.stage_node import QUEUE_DEPTH, StageNode

Listener = Callable[[Frame], None]


class Links:
    """Shared by the nodes of one process. Python has no intra-process transport, and a 720p hop costs 6 ms."""

    def __init__(self, in_process: bool) -> None:
        self.in_process = in_process
        self.listeners: defaultdict[str, list[Listener]] = defaultdict(list)


class Sender:
    def __init__(self, node: StageNode, topic: str, links: Links) -> None:
        self._publisher = node.create_publisher(Image, topic, QUEUE_DEPTH)
        self._listeners = links.listeners[node.resolve_topic_name(topic)]

    def send(self, frame: Frame) -> None:
        for listener in tuple(self._listeners):
            listener(frame)
        if self._publisher.get_subscription_count():
            self._publisher.publish(image_message(frame))


class Receiver:
    def __init__(
        self, node: StageNode, topic: str, links: Links, listener: Listener, *, listening: bool = True
    ) -> None:
        self._node, self._topic, self._links, self._listener = node, topic, links, listener
        self._subscription: Any = None
        self.listening = False
        self.listen(listening)

    def listen(self, wanted: bool) -> None:
        if wanted == self.listening:
            return
        self.listening = wanted
        if self._links.in_process:
            listeners = self._links.listeners[self._node.resolve_topic_name(self._topic)]
            (listeners.append if wanted else listeners.remove)(self._listener)
        elif wanted:
            self._subscription = self._node.create_subscription(Image, self._topic, self._hear, QUEUE_DEPTH)
        else:
            self._node.destroy_subscription(self._subscription)

    @property
    def has_sender(self) -> bool:
        return self._links.in_process or self._node.count_publishers(self._node.resolve_topic_name(self._topic)) > 0

    def _hear(self, message: Image) -> None:
        try:
            self._listener(decode_message(message))  # no copy, since links carry only mono8 and bgr8
        except InputError as error:
            self._node.skip(error)
