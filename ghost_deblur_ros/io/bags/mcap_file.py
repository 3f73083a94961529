"""A ROS 2 bag's MCAP file."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from mcap import records
from mcap.reader import SeekingReader
from mcap.stream_reader import StreamReader
from mcap.summary import Summary
from mcap.writer import CompressionType, Writer

from ghost_deblur_ros.io.bags.storage import Channel, Record, Write

QOS_KEY = "offered_qos_profiles"
DIGEST_KEY = "topic_type_hash"
BAG_METADATA = "rosbag2"  # the record that repeats metadata.yaml


class McapFile:
    def __init__(self, path: Path) -> None:
        self._stream = path.open("rb")
        self.reader = SeekingReader(self._stream, validate_crcs=True)
        self.counts = Counter[Channel]()
        summary = self.reader.get_summary()
        self._is_indexed = bool(summary and summary.chunk_indexes)
        self.compression = summary.chunk_indexes[0].compression if summary and self._is_indexed else ""
        if summary and summary.statistics and _lists_everything(summary, summary.statistics):
            self._channels = {
                number: _channel(each, summary.schemas.get(each.schema_id)) for number, each in summary.channels.items()
            }
            for number, channel in self._channels.items():
                self.counts[channel] += summary.statistics.channel_message_counts.get(number, 0)
            self.span = summary.statistics.message_start_time, summary.statistics.message_end_time
        else:
            self._scan()

    def records(self, channels: Collection[Channel]) -> Iterator[Record]:
        wanted = {number: channel for number, channel in self._channels.items() if channel in channels}
        topics = [channel.topic for channel in channels]
        # Without an index, the library would sort the whole file in memory.
        for _, _, message in self.reader.iter_messages(topics, log_time_order=self._is_indexed):
            if channel := wanted.get(message.channel_id):
                yield Record(channel, message.log_time, message.data, message.publish_time, message.sequence)

    def close(self) -> None:
        self._stream.close()

    def _scan(self) -> None:
        self._stream.seek(0)
        self._channels = {}
        schemas = {}
        times = []
        for item in StreamReader(self._stream).records:
            if isinstance(item, records.Schema):
                schemas[item.id] = item
            elif isinstance(item, records.Channel):
                self._channels[item.id] = _channel(item, schemas.get(item.schema_id))
                self.counts[self._channels[item.id]] += 0
            elif isinstance(item, records.Message):
                self.counts[self._channels[item.channel_id]] += 1
                times.append(item.log_time)
        self.span = min(times, default=0), max(times, default=0)


@contextmanager
def mcap_writer(
    path: Path, channels: Collection[Channel], metadata: Callable[[], str], originals: Sequence[McapFile] = ()
) -> Iterator[Write]:
    """Takes over the originals' compression, attachments and metadata records."""
    compression = (originals and originals[0].compression) or "none"
    with path.open("wb") as stream:
        writer = Writer(stream, compression=CompressionType[compression.upper()])
        writer.start("ros2")
        schema_of = cache(writer.register_schema)
        numbers = {}
        for each in channels:
            schema = schema_of(each.msgtype, each.definition_format, each.definition) if each.msgtype else 0
            properties = {key: str(value) for key, value in each.extras} | {QOS_KEY: each.qos, DIGEST_KEY: each.digest}
            numbers[each] = writer.register_channel(each.topic, each.serialization, schema, properties)

        def write(record: Record) -> None:
            sent_ns = record.time_ns if record.sent_ns is None else record.sent_ns
            writer.add_message(numbers[record.channel], record.time_ns, record.data, sent_ns, record.sequence)

        yield write
        for original in originals:
            for file in original.reader.iter_attachments():
                writer.add_attachment(file.create_time, file.log_time, file.name, file.media_type, file.data)
            for entry in original.reader.iter_metadata():
                if entry.name != BAG_METADATA:
                    writer.add_metadata(entry.name, entry.metadata)
        writer.add_metadata(BAG_METADATA, {"serialized_metadata": metadata()})
        writer.finish()


def _lists_everything(summary: Summary, statistics: records.Statistics) -> bool:
    """Each part of a summary is optional."""
    counted = sum(statistics.channel_message_counts.get(number, 0) for number in summary.channels)
    return counted == statistics.message_count and len(summary.schemas) == statistics.schema_count


def _channel(stored: records.Channel, schema: records.Schema | None) -> Channel:
    name, definition_format, definition = (schema.name, schema.encoding, schema.data) if schema else ("", "", b"")
    extras = dict(stored.metadata)
    digest = extras.pop(DIGEST_KEY, "")
    qos = extras.pop(QOS_KEY, "")
    return Channel(
        stored.topic, name, stored.message_encoding, definition_format, definition, digest, qos, tuple(extras.items())
    )
