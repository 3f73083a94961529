"""Opens a bag, finds its cameras, and reads its messages."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import zstandard

from ghost_deblur_ros.core.errors import InputError, listed, one_line
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.topics import CAMERA_INFO, CAMERA_TYPES, POSE_STAMPED, TRANSPORTS, base_of, info_topic_of
from ghost_deblur_ros.io.bags.mcap_file import McapFile
from ghost_deblur_ros.io.bags.message_types import types_for
from ghost_deblur_ros.io.bags.metadata import FILE_NAME, read_metadata
from ghost_deblur_ros.io.bags.ros1_file import ROS1, Ros1File
from ghost_deblur_ros.io.bags.salvage import salvaged, storage_files, unpacked
from ghost_deblur_ros.io.bags.sqlite_file import SqliteFile
from ghost_deblur_ros.io.bags.storage import Channel, Record, Storage
from ghost_deblur_ros.io.encodings import stamp_ns

STORAGES: dict[str, Callable[[Path], Storage]] = {".bag": Ros1File, ".db3": SqliteFile, ".mcap": McapFile}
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
            bag = Bag(path, stack)
        except Exception as error:  # a damaged file surfaces as any of the storage libraries' errors
            raise InputError(f"{path} cannot be read as a bag: {one_line(error)}") from error
        yield bag


def payload(record: Record) -> bytes:
    """No CDR message starts like a zstd frame, so this needs no metadata."""
    if record.channel.serialization == "cdr" and record.data.startswith(zstandard.FRAME_HEADER):
        return zstandard.ZstdDecompressor().decompressobj().decompress(record.data)
    return record.data


def message_of(record: Record) -> Any:
    channel = record.channel
    try:
        store = types_for(channel)
        deserialize = store.deserialize_ros1 if channel.serialization == ROS1 else store.deserialize_cdr
        return deserialize(payload(record), channel.msgtype)
    except Exception as error:
        raise InputError(f"a message is damaged: {one_line(error)}") from error


class Bag:
    def __init__(self, path: Path, stack: ExitStack) -> None:
        self.path = path
        self.metadata = read_metadata(path)
        self.files = self.metadata.files or storage_files(path)
        self.storages: list[Storage] = []
        scratch = Path(stack.enter_context(TemporaryDirectory()))
        was_closed = path.is_file() or bool(self.metadata.files)
        for stored in self.files:
            file = unpacked(stored, scratch)
            whole = salvaged(file, scratch)
            was_closed &= whole == file
            if whole:
                self.storages.append(stack.enter_context(closing(STORAGES[whole.suffix.lower()](whole))))
        if not self.storages:
            raise ValueError("no message in it is whole")
        self.counts = Counter[Channel]()
        for storage in self.storages:
            self.counts.update(storage.counts)
        self.notes = self._losses(was_closed)

    @property
    def seconds(self) -> float:
        times = [time for storage in self.storages if storage.counts.total() for time in storage.span]
        return (max(times, default=0) - min(times, default=0)) / 1e9

    def channels(self, topic: str, *types: str) -> list[Channel]:
        return [each for each in self._readable(types) if each.topic.lstrip("/") == topic.lstrip("/")]

    def camera_topic(self, wanted: str = "") -> str:
        """The only camera, or the wanted one. A raw topic hides its own compressed copies."""
        topics = {each.topic for each in self._readable(CAMERA_TYPES) if self.counts[each]}
        if wanted:
            names = {topic: (topic.lstrip("/"), base_of(topic).lstrip("/")) for topic in topics}
            choices = sorted(topic for topic in topics if wanted.lstrip("/") in names[topic])[:1]
        else:
            copies = {f"{topic}/{transport}" for topic in topics for transport in TRANSPORTS}
            choices = sorted(topic for topic in topics - copies if not topic.endswith("/compressedDepth"))
        if len(choices) == 1:
            return choices[0]
        if not topics or not (wanted or choices):
            raise InputError(f"{self.path} holds no camera images; it holds {self._contents()}")
        problem = f"has no images on {wanted}" if wanted else "has several cameras"
        raise InputError(f"{self.path} {problem}; name the image topic, one of: {', '.join(choices or sorted(topics))}")

    def images(self, topic: str) -> list[Channel]:
        return self.channels(topic, *CAMERA_TYPES)

    def image_count(self, topic: str) -> int:
        return sum(self.counts[each] for each in self.images(topic))

    def calibrations(self, image_topic: str, info_topic: str = "") -> list[Channel]:
        return self.channels(info_topic or info_topic_of(image_topic), CAMERA_INFO)

    def topics_of(self, *types: str) -> list[str]:
        return sorted({each.topic for each in self._readable(types) if self.counts[each]})

    def records(self, channels: Collection[Channel]) -> Iterator[Record]:
        """Every message of these channels, or an error."""
        for storage in self.storages:
            expected = sum(storage.counts[each] for each in set(channels))
            read = 0
            try:
                for record in storage.records(channels) if expected else ():
                    read += 1
                    yield record
            except Exception as error:
                raise InputError(f"{self.path} is damaged: {one_line(error)}") from error
            if read < expected:
                raise InputError(f"{self.path} is damaged: only {read} of {expected} messages can be read")

    def track(self, topic: str) -> Array:
        """(n, 4): the stamp in seconds and the position of each message on a topic of poses."""
        if not (channels := self.channels(topic, *POSITION_OF)):
            choices = ", ".join(self.topics_of(*POSITION_OF)) or "no topic"
            raise InputError(f"{self.path} has no poses on {topic}; it has them on: {choices}")

        def row(record: Record) -> tuple[float, ...]:
            point = attrgetter(POSITION_OF[record.channel.msgtype])(message := message_of(record))
            return stamp_ns(message.header) / 1e9, point.x, point.y, point.z

        rows = np.fromiter((value for record in self.records(channels) for value in row(record)), float).reshape(-1, 4)
        rows = rows[np.isfinite(rows).all(1)]
        return rows[np.argsort(rows[:, 0])]

    def _readable(self, types: Sequence[str]) -> list[Channel]:
        return [each for each in self.counts if each.msgtype in types and each.serialization in ("cdr", ROS1)]

    def _contents(self) -> str:
        topics = [f"{each.topic} ({count} of {each.msgtype or 'no type'})" for each, count in self.counts.items()]
        return listed(sorted(topics)) or "no topics"

    def _losses(self, was_closed: bool) -> list[str]:
        notes = []
        held = self.counts.total()
        if not was_closed:
            notes.append(f"{self.path} was not closed properly; its {held} whole messages are used")
        elif held < self.metadata.message_count:
            notes.append(f"{self.path} holds only {held} of the {self.metadata.message_count} messages it lists")
        read = {file.name.removesuffix(".zstd") for file in self.files}
        if others := [file.name for file in storage_files(self.path) if file.name.removesuffix(".zstd") not in read]:
            notes.append(f"left out, since {FILE_NAME} does not list them: {listed(others)}")
        return notes
