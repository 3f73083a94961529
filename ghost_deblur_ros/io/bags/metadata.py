"""A ROS 2 bag's metadata.yaml. The storage files say what a bag holds; this is trusted only for their names and QoS."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from rosbags.rosbag2.metadata import dump_qos_v8, parse_qos

from ghost_deblur_ros.core.yaml_files import read_yaml
from ghost_deblur_ros.io.bags.storage import Channel

FILE_NAME = "metadata.yaml"
ROOT_KEY = "rosbag2_bagfile_information"
VERSION = 8  # the newest that Humble reads
KEPT_KEYS = ("custom_data", "ros_distro")


@dataclass(frozen=True)
class Metadata:
    files: list[Path] = field(default_factory=list)
    message_count: int = 0
    qos: dict[str, Any] = field(default_factory=dict)  # by topic
    kept: dict[str, Any] = field(default_factory=dict)

    def qos_of(self, channel: Channel) -> str:
        """In VERSION's form. `ros2 bag play` goes by this file, where users also edit it."""
        with suppress(Exception):  # a form that we do not know is copied as it is
            return dump_qos_v8(parse_qos(self.qos.get(channel.topic) or channel.qos))
        return channel.qos


def read_metadata(bag: Path) -> Metadata:
    """Empty for a bare file, or if the recorder never came to write it."""
    if not (bag / FILE_NAME).is_file() or not (content := read_yaml(bag / FILE_NAME)):
        return Metadata()
    try:
        content = content[ROOT_KEY]
        topics = [entry["topic_metadata"] for entry in content.get("topics_with_message_count") or ()]
        return Metadata(
            [bag / Path(name).name for name in content["relative_file_paths"]],
            content["message_count"],
            {topic["name"]: topic.get("offered_qos_profiles") for topic in topics},
            {key: content[key] for key in KEPT_KEYS if key in content},
        )
    except KeyError as error:
        raise ValueError(f"its {FILE_NAME} lacks {error}") from error


def bag_information(
    file: str, compression_mode: str, counts: Counter[Channel], span: tuple[int, int], original: Metadata
) -> dict[str, Any]:
    """What goes under ROOT_KEY."""
    extent = {
        "starting_time": {"nanoseconds_since_epoch": span[0]},
        "duration": {"nanoseconds": span[1] - span[0]},
        "message_count": counts.total(),
    }
    topics = [{"topic_metadata": _topic(channel), "message_count": count} for channel, count in counts.items()]
    return {
        "version": VERSION,
        "storage_identifier": "mcap" if file.removesuffix(".zstd").endswith(".mcap") else "sqlite3",
        "relative_file_paths": [file],
        **extent,
        "topics_with_message_count": topics,
        "compression_format": "zstd" if compression_mode else "",
        "compression_mode": compression_mode,
        "files": [{"path": file, **extent}],
        "custom_data": None,
        "ros_distro": "",
    } | original.kept


def as_yaml(content: dict[str, Any]) -> str:
    return yaml.dump(content, Dumper=_WithoutAliases, sort_keys=False)


class _WithoutAliases(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _topic(channel: Channel) -> dict[str, str]:
    return {
        "name": channel.topic,
        "type": channel.msgtype,
        "serialization_format": channel.serialization,
        "offered_qos_profiles": channel.qos,
        "type_description_hash": channel.digest,
    }
