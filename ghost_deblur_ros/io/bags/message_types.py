"""Message definitions. Only those of the topics in use are parsed, so no other can stop a bag from being read."""

from dataclasses import replace
from functools import cache

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from ghost_deblur_ros.core.topics import FFMPEG_PACKET
from ghost_deblur_ros.io.bags.ros1_file import ROS1, ROS1_DEFINITION
from ghost_deblur_ros.io.bags.storage import Channel

ROS2_DEFINITION = "ros2msg"
# Humble's sqlite3 bags hold no definitions.
FFMPEG_PACKET_FIELDS = """std_msgs/Header header
int32 width
int32 height
string encoding
uint64 pts
uint8 flags
bool is_bigendian
uint8[] data"""


@cache
def standard_types(serialization: str) -> Typestore:
    return get_typestore(Stores.ROS1_NOETIC if serialization == ROS1 else Stores.ROS2_HUMBLE)


@cache
def types_for(channel: Channel) -> Typestore:
    """In ROS 1 the bag's own definition counts also for a standard type: RealSense adds a field to Image."""
    standard = standard_types(channel.serialization)
    if channel.serialization != ROS1 and channel.msgtype in standard.types:
        return standard
    is_readable = channel.definition and channel.definition_format in (ROS1_DEFINITION, ROS2_DEFINITION)
    text = channel.definition.decode() if is_readable else {FFMPEG_PACKET: FFMPEG_PACKET_FIELDS}[channel.msgtype]
    header = {name: standard.fielddefs[name] for name in ("std_msgs/msg/Header", "builtin_interfaces/msg/Time")}
    store = get_typestore(Stores.EMPTY)
    store.register(header | get_types_from_msg(text, channel.msgtype))
    return store


def with_definition(channel: Channel) -> Channel:
    """Fills in that of a standard type."""
    store = standard_types(channel.serialization)
    if channel.definition or channel.msgtype not in store.types:
        return channel
    if channel.serialization == ROS1:
        text, digest = store.generate_msgdef(channel.msgtype)
        return replace(channel, definition_format=ROS1_DEFINITION, definition=text.encode(), digest=digest)
    text, _ = store.generate_msgdef(channel.msgtype, ros_version=2)
    digest = channel.digest or store.hash_rihs01(channel.msgtype)
    return replace(channel, definition_format=ROS2_DEFINITION, definition=text.encode(), digest=digest)
