"""Writes camera frames to a new bag, or adds restored frames to a copy of one."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Connection, ConnectionExtRosbag2
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from ghost_deblur_ros.camera import Camera, info_fields
from ghost_deblur_ros.errors import InputError
from ghost_deblur_ros.files import atomic
from ghost_deblur_ros.frame import Frame
from ghost_deblur_ros.io.bags import Bag
from ghost_deblur_ros.io.encodings import image_fields
from ghost_deblur_ros.rigid import Pose
from ghost_deblur_ros.topics import CAMERA_INFO, IMAGE, POSE_STAMPED, info_topic_of, sibling_of

BAG_VERSION: Any = 8  # the newest that Humble reads
TRUTH_TOPIC = "/true_pose"


def write_camera_bag(
    path: Path, topic: str, frames: Iterable[Frame], camera: Camera, true_poses: Mapping[int, Pose] | None = None
) -> None:
    """`true_poses` are by stamp, and go to TRUTH_TOPIC."""
    store = get_typestore(Stores.ROS2_HUMBLE)
    with (
        atomic(path) as partial,
        rosbag2.Writer(partial, version=BAG_VERSION, storage_plugin=rosbag2.StoragePlugin.MCAP) as writer,
    ):
        infos = writer.add_connection(info_topic_of(topic), CAMERA_INFO, typestore=store)
        images = writer.add_connection(topic, IMAGE, typestore=store)
        truths = writer.add_connection(TRUTH_TOPIC, POSE_STAMPED, typestore=store) if true_poses else None
        for frame in frames:
            if truths and true_poses:
                pose = _pose(store, replace(frame, frame_id="map"), true_poses[frame.stamp_ns])
                writer.write(truths, frame.stamp_ns, store.serialize_cdr(pose, POSE_STAMPED))
            writer.write(infos, frame.stamp_ns, store.serialize_cdr(_info(store, frame, camera), CAMERA_INFO))
            writer.write(images, frame.stamp_ns, store.serialize_cdr(_image(store, frame), IMAGE))


def copy_with_restored(
    bag: Bag, path: Path, topics: list[str], restore: Callable[[Connection, bytes], Frame | None]
) -> list[str]:
    """Keeps the storage format and every message, and returns the names of the added topics."""
    added, is_ros2 = _restored_topics(topics), bag.reader.is2
    if taken := sorted(set(added) & set(bag.reader.topics)):
        raise InputError(f"{bag.path} already has a topic {taken[0]}")
    if is_ros2 == (path.suffix == ".bag"):
        raise InputError(f"a bag keeps its format, so {path} must {'not ' * is_ros2}end in .bag")
    store = get_typestore(Stores.ROS2_HUMBLE if is_ros2 else Stores.ROS1_NOETIC)
    serialise = store.serialize_cdr if is_ros2 else store.serialize_ros1
    with atomic(path) as partial, _writer_like(bag, partial) as writer:
        copies = {id(each): _copied(writer, each, bag.reader.typestore) for each in bag.reader.connections}
        restored: dict[int, Connection] = {}
        for topic, name in zip(topics, added, strict=True):
            output = writer.add_connection(name, IMAGE, typestore=store, **_qos(bag.images(topic)[0]))
            restored |= {id(camera): output for camera in bag.images(topic)}
        for connection, time_ns, data in bag.records(bag.reader.connections):
            writer.write(copies[id(connection)], time_ns, data)
            if id(connection) in restored and (frame := restore(connection, data)):
                writer.write(restored[id(connection)], time_ns, serialise(_image(store, frame), IMAGE))
    return added


def _restored_topics(topics: list[str]) -> list[str]:
    """Beside each camera's topic. Cameras that share a namespace keep their own names."""
    siblings = [sibling_of(topic, "image_restored") for topic in topics]
    return [
        sibling if siblings.count(sibling) == 1 else f"{topic.removesuffix('/compressed')}_restored"
        for topic, sibling in zip(topics, siblings, strict=True)
    ]


def _writer_like(bag: Bag, path: Path) -> Any:
    if not bag.reader.is2:
        return rosbag1.Writer(path)
    is_mcap = bag.path.suffix == ".mcap" or any(bag.path.glob("*.mcap*"))
    plugin = rosbag2.StoragePlugin["MCAP" if is_mcap else "SQLITE3"]
    writer, original = rosbag2.Writer(path, version=BAG_VERSION, storage_plugin=plugin), bag.reader.readers[0]
    if mode := getattr(original, "compression_mode", None):
        writer.set_compression(rosbag2.CompressionMode[mode.upper()], rosbag2.CompressionFormat.ZSTD)
    return writer


def _qos(connection: Connection) -> dict[str, Any]:
    return dict(connection.ext._asdict())


def _copied(writer: Any, connection: Connection, store: Typestore) -> Connection:
    for known in writer.connections:  # a ROS 1 bag repeats a connection for each of its publishers
        if (known.topic, known.msgtype, known.ext) == (connection.topic, connection.msgtype, connection.ext):
            return known
    definition: dict[str, Any] = {"typestore": store}
    if connection.msgdef.data and connection.digest:
        definition = {
            "msgdef": connection.msgdef.data,
            "rihs01" if isinstance(connection.ext, ConnectionExtRosbag2) else "md5sum": connection.digest,
        }
    elif connection.msgtype not in store.types:
        raise InputError(f"the bag does not define {connection.msgtype}, so {connection.topic} cannot be copied")
    return writer.add_connection(connection.topic, connection.msgtype, **definition, **_qos(connection))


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
