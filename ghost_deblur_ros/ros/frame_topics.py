"""Joins the stages' frames to image topics. Within a process they travel by reference, since a 720p hop costs 6 ms."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sensor_msgs.msg import Image

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.frame import Frame
from ghost_deblur_ros.io.encodings import decode_message
from ghost_deblur_ros.ros.messages import image_message
from ghost_deblur_ros.ros.stage_node import POLL_PERIOD, QUEUE_DEPTH, StageNode
from ghost_deblur_ros.streaming.outlet import Demand, Outlet
from ghost_deblur_ros.streaming.restoration_queue import REMEMBERED_REQUESTS


def publish_frames(node: StageNode[Any], topic: str, outlet: Outlet[Frame]) -> None:
    publisher = node.create_publisher(Image, topic, QUEUE_DEPTH)
    outlet.connect(lambda frame: publisher.publish(image_message(frame)), publisher.get_subscription_count)


def subscribe_to_frames(node: StageNode[Any], topic: str, listener: Callable[[Frame], object]) -> Any:
    def hear(message: Image) -> None:
        try:
            listener(decode_message(message))  # no copy, since the stages send only mono8 and bgr8
        except InputError as error:
            node.health.skip(error)

    return node.create_subscription(Image, topic, hear, QUEUE_DEPTH)


def subscribe_on_demand(node: StageNode[Any], subscribe: Callable[[], Any], wants: Demand) -> None:
    """So that the publisher, too, works only while its results are wanted."""
    subscriptions: list[Any] = []

    def follow() -> None:
        if not wants():
            while subscriptions:
                node.destroy_subscription(subscriptions.pop())
        elif not subscriptions:
            subscriptions.append(subscribe())

    node.every(POLL_PERIOD, follow)


class RemoteRestorer:
    """A deblur node in another process, which answers with the request's header.

    So the header is the request's id. Where a camera repeats one, `#` and the frame's number are added to `frame_id`.
    """

    def __init__(self, node: StageNode[Any], prefix: str, on_answer: Callable[[Frame], None]) -> None:
        self._node = node
        self._on_answer = on_answer
        self._requests: dict[tuple[int, str], tuple[int | None, str]] = {}  # the frames' numbers and own frame_ids
        self._publisher = node.create_publisher(Image, f"{prefix}image_blurred", QUEUE_DEPTH)
        self._answers = subscribe_to_frames(node, f"{prefix}image_deblurred", self._hear)

    def is_running(self) -> bool:
        return self._node.count_publishers(self._answers.topic_name) > 0

    def send(self, frame: Frame) -> None:
        is_repeated = frame.header in self._requests
        request = replace(frame, frame_id=f"{frame.frame_id}#{frame.number}") if is_repeated else frame
        recent = list(self._requests.items())[-REMEMBERED_REQUESTS:]
        self._requests = dict([*recent, (request.header, (frame.number, frame.frame_id))])  # whole, for `_hear`
        self._publisher.publish(image_message(request))

    def _hear(self, answer: Frame) -> None:
        if request := self._requests.get(answer.header):
            number, frame_id = request
            self._on_answer(replace(answer, number=number, frame_id=frame_id, is_restored=True))
