"""Reads camera frames from ROS 1 and ROS 2 bags, without ROS."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.interfaces import Connection
from rosbags.typesys import Stores, get_typestore

from ghost_deblur_ros.errors import InputError, one_line
from ghost_deblur_ros.frame import Array
from ghost_deblur_ros.io.encodings import stamp_ns
from ghost_deblur_ros.io.salvage import salvaged, unfinished_files
from ghost_deblur_ros.topics import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, POSE_STAMPED, info_topic_of

POSITION_OF = {
    POSE_STAMPED: "pose.position",
    "geometry_msgs/msg/PoseWithCovarianceStamped": "pose.pose.position",
    "geometry_msgs/msg/TransformStamped": "transform.translation",
    "geometry_msgs/msg/PointStamped": "point",
    "nav_msgs/msg/Odometry": "pose.pose.position",
}


@contextmanager
def open_bag(path: Path) -> Iterator["Bag"]:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    with ExitStack() as stack:
        try:
            files = unfinished_files(path)
            scratch = Path(stack.enter_context(TemporaryDirectory())) if files else path
            paths = [copy for file in files if (copy := salvaged(file, scratch))] if files else [path]
            if not paths:
                raise ValueError("no message in it is whole")
            reader = AnyReader(
                paths, default_typestore=get_typestore(Stores.ROS2_HUMBLE)
            )  # Humble stores no definitions
            stack.enter_context(reader)
        except Exception as error:  # a damaged file surfaces as any of the storage libraries' errors
            raise InputError(f"{path} cannot be read as a bag: {one_line(error)}") from error
        note = f"{path} was not closed properly; its {reader.message_count} whole messages are used" if files else ""
        yield Bag(path, reader, note)


class Bag:
    def __init__(self, path: Path, reader: AnyReader, note: str = "") -> None:
        self.path, self.reader, self.note = path, reader, note

    def connections(self, topic: str, *types: str) -> list[Connection]:
        return [
            each
            for each in self.reader.connections
            if each.topic.lstrip("/") == topic.lstrip("/") and each.msgtype in types
        ]

    def camera_topic(self, wanted: str = "") -> str:
        """The only camera, or the wanted one. A raw topic hides its own compressed copy."""
        topics = {
            each.topic
            for each in self.reader.connections
            if each.msgtype in (IMAGE, COMPRESSED_IMAGE) and each.msgcount
        }
        if wanted:
            choices = sorted(
                topic
                for topic in topics
                if wanted.lstrip("/") in (topic.lstrip("/"), topic.lstrip("/").removesuffix("/compressed"))
            )[:1]
        else:
            copies = {f"{topic}/compressed" for topic in topics}
            choices = sorted(topic for topic in topics - copies if not topic.endswith("/compressedDepth"))
        if len(choices) == 1:
            return choices[0]
        if not topics or not (wanted or choices):
            raise InputError(f"{self.path} holds no camera images")
        problem = f"has no images on {wanted}" if wanted else "has several cameras"
        raise InputError(f"{self.path} {problem}; name the image topic, one of: {', '.join(choices or sorted(topics))}")

    def images(self, topic: str) -> list[Connection]:
        return self.connections(topic, IMAGE, COMPRESSED_IMAGE)

    def calibrations(self, image_topic: str, info_topic: str = "") -> list[Connection]:
        return self.connections(info_topic or info_topic_of(image_topic), CAMERA_INFO)

    def records(self, connections: list[Connection]) -> Iterator[tuple[Connection, int, bytes]]:
        """Each message's connection, time of recording and bytes."""
        try:
            yield from self.reader.messages(connections) if connections else ()
        except Exception as error:
            raise InputError(f"{self.path} is damaged: {one_line(error)}") from error

    def message(self, connection: Connection, data: bytes) -> Any:
        try:
            return self.reader.deserialize(data, connection.msgtype)
        except (AnyReaderError, ValueError, IndexError) as error:
            raise InputError(f"a message on {connection.topic} is damaged: {one_line(error)}") from error

    def track(self, topic: str) -> Array:
        """(n, 4): the stamp in seconds and the position of each message on a topic of poses."""
        if not (connections := self.connections(topic, *POSITION_OF)):
            choices = sorted({each.topic for each in self.reader.connections if each.msgtype in POSITION_OF})
            raise InputError(f"{self.path} has no poses on {topic}; it has them on: {', '.join(choices) or 'no topic'}")

        def row(connection: Connection, data: bytes) -> tuple[float, ...]:
            point = attrgetter(POSITION_OF[connection.msgtype])(message := self.message(connection, data))
            return stamp_ns(message.header) / 1e9, point.x, point.y, point.z

        values = (value for connection, _, data in self.records(connections) for value in row(connection, data))
        rows = np.fromiter(values, float).reshape(-1, 4)
        rows = rows[np.isfinite(rows).all(1)]
        return rows[np.argsort(rows[:, 0])]
