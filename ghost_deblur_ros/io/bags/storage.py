"""What every kind of storage file holds. Messages stay bytes here, so a type that nobody knows is still copied."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol


@dataclass(frozen=True)
class Channel:
    topic: str
    stored_type: str
    serialization: str = "cdr"
    definition_format: str = ""
    definition: bytes = b""
    digest: str = ""
    qos: str = ""  # as YAML
    extras: tuple[tuple[str, str | int | None], ...] = ()  # whatever else the storage says of it

    @property
    def msgtype(self) -> str:
        """Some recorders write ROS 1's short form, `sensor_msgs/Image`."""
        return self.stored_type.replace("/", "/msg/") if self.stored_type.count("/") == 1 else self.stored_type


class Record(NamedTuple):
    channel: Channel
    time_ns: int  # of recording
    data: bytes
    sent_ns: int | None = None
    sequence: int = 0


Write = Callable[[Record], None]


class Storage(Protocol):
    counts: Counter[Channel]  # also of channels without messages
    span: tuple[int, int]  # the first and last time of recording

    def records(self, channels: Collection[Channel]) -> Iterator[Record]: ...

    def close(self) -> None: ...
