"""A ROS 1 bag."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosbags import rosbag1
from rosbags.interfaces import Connection

from ghost_deblur_ros.io.bags.storage import Channel, Record, Write

ROS1 = "ros1"
ROS1_DEFINITION = "ros1msg"


class Ros1File:
    def __init__(self, path: Path) -> None:
        self._reader = rosbag1.Reader(path)
        self._reader.open()
        self._channels = {each.id: _channel(each) for each in self._reader.connections}
        self.counts = Counter[Channel]()
        for each in self._reader.connections:  # a connection is repeated for each of its publishers
            self.counts[self._channels[each.id]] += each.msgcount
        self.span = self._reader.start_time, self._reader.end_time - 1

    def records(self, channels: Collection[Channel]) -> Iterator[Record]:
        connections = [each for each in self._reader.connections if self._channels[each.id] in channels]
        for connection, time_ns, data in self._reader.messages(connections):
            yield Record(self._channels[connection.id], time_ns, data)

    def close(self) -> None:
        self._reader.close()


@contextmanager
def ros1_writer(path: Path, channels: Collection[Channel]) -> Iterator[Write]:
    with rosbag1.Writer(path) as writer:
        connections = {}
        for each in channels:
            extras: dict[str, Any] = dict(each.extras)
            connections[each] = writer.add_connection(
                each.topic, each.msgtype, msgdef=each.definition.decode(), md5sum=each.digest, **extras
            )
        yield lambda record: writer.write(connections[record.channel], record.time_ns, record.data)


def _channel(connection: Connection) -> Channel:
    definition = connection.msgdef.data.encode()
    extras = tuple(connection.ext._asdict().items())
    return Channel(
        connection.topic, connection.msgtype, ROS1, ROS1_DEFINITION, definition, connection.digest, "", extras
    )
