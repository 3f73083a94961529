"""A ROS 2 bag's sqlite3 file."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from rosbags.rosbag2.storage_sqlite3 import Sqlite3Writer

from ghost_deblur_ros.io.bags.metadata import VERSION
from ghost_deblur_ros.io.bags.storage import Channel, Record, Write


class SqliteFile:
    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)
        definitions = {row["topic_type"]: row for row in self._table("message_definitions")}
        self._channels = {row["id"]: _channel(row, definitions.get(row["type"], {})) for row in self._table("topics")}
        self.counts = Counter(dict.fromkeys(self._channels.values(), 0))
        for number, count in self._database.execute("SELECT topic_id, count(*) FROM messages GROUP BY topic_id"):
            if number not in self._channels:
                raise ValueError(f"{count} of its messages belong to no topic")
            self.counts[self._channels[number]] += count
        self.span = self._database.execute("SELECT min(timestamp), max(timestamp) FROM messages").fetchone()

    def records(self, channels: Collection[Channel]) -> Iterator[Record]:
        numbers = ", ".join(str(number) for number, channel in self._channels.items() if channel in channels)
        query = f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({numbers}) ORDER BY timestamp, id"
        for number, time_ns, data in self._database.execute(query):
            yield Record(self._channels[number], time_ns, data)

    def close(self) -> None:
        self._database.close()

    def _table(self, name: str) -> list[dict[str, str]]:
        """Older releases of ROS have fewer tables and columns."""
        columns = [column[1] for column in self._database.execute(f"PRAGMA table_info({name})")]
        rows = self._database.execute(f"SELECT * FROM {name}") if columns else ()
        return [dict(zip(columns, row, strict=True)) for row in rows]


@contextmanager
def sqlite_writer(path: Path, channels: Collection[Channel], metadata: Callable[[], str]) -> Iterator[Write]:
    numbers = {channel: number for number, channel in enumerate(channels, 1)}
    with closing(sqlite3.connect(path)) as database:
        database.executescript(Sqlite3Writer.SQLITE_SCHEMA)
        for each, number in numbers.items():
            topic = number, each.topic, each.msgtype, each.serialization, each.qos, each.digest
            database.execute("INSERT INTO topics VALUES (?, ?, ?, ?, ?, ?)", topic)
        for each in {each.msgtype: each for each in channels if each.definition}.values():
            definition = each.msgtype, each.definition_format, each.definition.decode(), each.digest
            database.execute("INSERT INTO message_definitions VALUES (NULL, ?, ?, ?, ?)", definition)

        def write(record: Record) -> None:
            message = numbers[record.channel], record.time_ns, record.data
            database.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?)", message)

        yield write
        database.execute("INSERT INTO metadata VALUES (NULL, ?, ?)", (VERSION, metadata()))
        database.commit()


def _channel(topic: dict[str, str], definition: dict[str, str]) -> Channel:
    return Channel(
        topic["name"],
        topic["type"],
        topic["serialization_format"],
        definition.get("encoding", ""),
        definition.get("encoded_message_definition", "").encode(),
        topic.get("type_description_hash", ""),
        topic.get("offered_qos_profiles", ""),
    )
