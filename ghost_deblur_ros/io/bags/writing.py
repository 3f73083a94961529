"""Writes camera frames to a new bag, or adds restored frames to a copy of one."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import zstandard
from rosbags.typesys.store import Typestore

from ghost_deblur_ros.core.camera import Camera, info_fields
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.files import atomic
from ghost_deblur_ros.core.frame import Frame
from ghost_deblur_ros.core.rigid import Pose
from ghost_deblur_ros.core.topics import CAMERA_INFO, IMAGE, POSE_STAMPED, base_of, info_topic_of, sibling_of
from ghost_deblur_ros.io.bags.message_types import standard_types, with_definition
from ghost_deblur_ros.io.bags.reading import Bag, payload
from ghost_deblur_ros.io.bags.ros1_file import ROS1, Ros1File, ros1_writer
from ghost_deblur_ros.io.bags.ros2_folder import ros2_writer
from ghost_deblur_ros.io.bags.storage import Channel, Record
from ghost_deblur_ros.io.encodings import image_fields

TRUTH_TOPIC = "/true_pose"

# Takes a camera's next message, or None after its last, and gives the frames that are then complete.
Restore = Callable[[Record | None], Iterable[Frame]]


def write_camera_bag(
    path: Path, topic: str, frames: Iterable[Frame], camera: Camera, true_poses: Mapping[int, Pose] | None = None
) -> None:
    """`true_poses` are by stamp, and go to TRUTH_TOPIC."""
    store = standard_types("cdr")
    infos = with_definition(Channel(info_topic_of(topic), CAMERA_INFO))
    images = with_definition(Channel(topic, IMAGE))
    truths = with_definition(Channel(TRUTH_TOPIC, POSE_STAMPED))
    channels = [infos, images, truths] if true_poses else [infos, images]
    with atomic(path) as partial, ros2_writer(partial, channels) as write:
        for frame in frames:
            if true_poses:
                pose = _pose(store, replace(frame, frame_id="map"), true_poses[frame.stamp_ns])
                write(_record(truths, frame.stamp_ns, pose))
            write(_record(infos, frame.stamp_ns, _info(store, frame, camera)))
            write(_record(images, frame.stamp_ns, _image(store, frame)))


def copy_with_restored(bag: Bag, path: Path, restorers: Mapping[str, Restore]) -> list[str]:
    """Keeps the storage format and every message. `restorers` are by topic; returns the names of the added ones."""
    added = _restored_topics(list(restorers))
    if taken := sorted(set(added) & {each.topic for each in bag.counts}):
        raise InputError(f"{bag.path} already has a topic {taken[0]}")
    is_ros1 = isinstance(bag.storages[0], Ros1File)
    if is_ros1 != (path.suffix == ".bag"):
        raise InputError(f"a bag keeps its format, so {path} must {'' if is_ros1 else 'not '}end in .bag")
    copies = {each: with_definition(replace(each, qos=bag.metadata.qos_of(each))) for each in bag.counts}
    cameras = {channel: topic for topic in restorers for channel in bag.images(topic)}
    outputs = {topic: _output(copies[bag.images(topic)[0]], name) for topic, name in zip(restorers, added, strict=True)}
    channels = list(dict.fromkeys([*copies.values(), *outputs.values()]))
    first_image = next(bag.records(cameras))
    packs_messages = payload(first_image) is not first_image.data
    with (
        atomic(path) as partial,
        ros1_writer(partial, channels) if is_ros1 else ros2_writer(partial, channels, bag, packs_messages) as write,
    ):

        def add(topic: str, record: Record | None, time_ns: int) -> None:
            for frame in restorers[topic](record):
                new = _record(outputs[topic], time_ns, _image(standard_types(outputs[topic].serialization), frame))
                write(new._replace(data=zstandard.compress(new.data)) if packs_messages else new)

        for record in bag.records(bag.counts):
            write(record._replace(channel=copies[record.channel]))
            if record.channel in cameras:
                add(cameras[record.channel], record, record.time_ns)
        for topic in restorers:
            add(topic, None, record.time_ns)
    return added


def _restored_topics(topics: list[str]) -> list[str]:
    """Beside each camera's topic. Cameras that share a namespace keep their own names."""
    siblings = [sibling_of(topic, "image_restored") for topic in topics]
    return [
        sibling if siblings.count(sibling) == 1 else f"{base_of(topic)}_restored"
        for topic, sibling in zip(topics, siblings, strict=True)
    ]


def _output(camera: Channel, topic: str) -> Channel:
    return with_definition(Channel(topic, IMAGE, camera.serialization, qos=camera.qos, extras=camera.extras))


def _record(channel: Channel, time_ns: int, message: Any) -> Record:
    store = standard_types(channel.serialization)
    serialize = store.serialize_ros1 if channel.serialization == ROS1 else store.serialize_cdr
    return Record(channel, time_ns, bytes(serialize(message, channel.msgtype)))


def _header(store: Typestore, frame: Frame) -> Any:
    header: Any = store.types["std_msgs/msg/Header"]
    stamp = store.types["builtin_interfaces/msg/Time"](*divmod(frame.stamp_ns, 10**9))
    return header(stamp=stamp, frame_id=frame.frame_id, **({"seq": 0} if "seq" in header.__dataclass_fields__ else {}))


def _image(store: Typestore, frame: Frame) -> Any:
    return store.types[IMAGE](header=_header(store, frame), data=frame.image.ravel(), **image_fields(frame.image))


def _info(store: Typestore, frame: Frame, camera: Camera) -> Any:
    whole_image = store.types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
    return store.types[CAMERA_INFO](
        header=_header(store, frame), binning_x=0, binning_y=0, roi=whole_image, **info_fields(camera)
    )


def _pose(store: Typestore, frame: Frame, pose: Pose) -> Any:
    point, quaternion, both = (store.types[f"geometry_msgs/msg/{name}"] for name in ("Point", "Quaternion", "Pose"))
    return store.types[POSE_STAMPED](_header(store, frame), both(point(*pose.position), quaternion(*pose.quaternion)))
