"""Plays a bag's camera, calibration and TF. Unlike `ros2 bag play`, it reads ROS 1 bags and waits for the pipeline."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage

from ghost_deblur_ros.core.declaration import setting
from ghost_deblur_ros.core.errors import one_line
from ghost_deblur_ros.core.topics import COMPRESSED_IMAGE, DEFAULT_NAMESPACE, FFMPEG_PACKET
from ghost_deblur_ros.io.bags.message_types import standard_types
from ghost_deblur_ros.io.bags.reading import Bag, message_of, open_bag, payload
from ghost_deblur_ros.io.bags.ros1_file import ROS1
from ghost_deblur_ros.io.bags.storage import Channel, Record
from ghost_deblur_ros.ros.parameters import overridden
from ghost_deblur_ros.ros.stage_node import LATCHED, TF_DEPTH

TF_MESSAGE = "tf2_msgs/msg/TFMessage"
SETTLING_TIME = 1.5  # s for the calibration and the user's own subscribers to connect
DEPTH = 30


@dataclass(frozen=True)
class PlayerSettings:
    bag: str = setting("", "The bag to play.")
    info_topic: str = setting("", "Its CameraInfo topic; empty takes the image topic's sibling.")
    right_topic: str = setting("", "The right image topic of a stereo pair.")
    rate: float = setting(1.0, "Speed, as a multiple of the recorded one.", within=(0.001, 1000))
    loop: bool = setting(False, "Start again at the end.")


class PlayerNode(Node):
    def __init__(self, stopping: threading.Event) -> None:
        super().__init__(
            "player",
            namespace=DEFAULT_NAMESPACE,
            automatically_declare_parameters_from_overrides=True,
            start_parameter_services=False,
        )
        self._settings = overridden(self, PlayerSettings())
        self._stopping = stopping
        self._bag_clock = (
            self.create_publisher(Clock, "/clock", 1) if self.get_parameter("use_sim_time").value else None
        )

    def play(self) -> None:
        settings = self._settings
        with open_bag(Path(settings.bag).expanduser()) as bag:
            for note in bag.notes:
                self.get_logger().warning(note)
            topic = bag.camera_topic(self.resolve_topic_name("image"))
            channels = bag.images(topic) + bag.calibrations(topic, settings.info_topic)
            if settings.right_topic:
                right = bag.camera_topic(settings.right_topic)
                channels += bag.images(right) + bag.calibrations(right)
            with suppress(ImportError):
                import_module("tf2_msgs.msg")
                channels += bag.channels("/tf", TF_MESSAGE) + bag.channels("/tf_static", TF_MESSAGE)
            publishers = {each.topic: self._publisher_for(each) for each in channels}
            self._wait_for_pipeline(publishers[topic])
            self.get_logger().info(f"playing {topic} from {bag.path}")
            self._play_once(bag, channels, publishers)
            while settings.loop and not self._sleep(1 / 30):
                self._play_once(bag, channels, publishers)
            publishers[topic].wait_for_all_acked(Duration(seconds=2))
        self.get_logger().info("stopped playing")

    def _publisher_for(self, channel: Channel) -> Any:
        package, _, name = channel.msgtype.replace(FFMPEG_PACKET, COMPRESSED_IMAGE).split("/")
        topic = "/" + channel.topic.lstrip("/")
        qos = {"/tf_static": LATCHED, "/tf": TF_DEPTH}.get(topic, DEPTH)
        return self.create_publisher(getattr(import_module(f"{package}.msg"), name), topic, qos)

    def _wait_for_pipeline(self, images: Any) -> None:
        """The nodes advertise these once their networks are loaded."""
        outputs = [self.resolve_topic_name(name) for name in ("markers_json", "image_deblurred")]
        while not (images.get_subscription_count() and all(map(self.count_publishers, outputs))):
            if self._sleep(0.05):
                return
        self._sleep(SETTLING_TIME)

    def _sleep(self, seconds: float) -> bool:
        """True if the node is to stop. `Event.wait` could deadlock with the signal handler that sets it."""
        end = time.monotonic() + seconds
        while not self._stopping.is_set() and (left := end - time.monotonic()) > 0:
            time.sleep(min(left, 0.1))
        return self._stopping.is_set()

    def _play_once(self, bag: Bag, channels: list[Channel], publishers: dict[str, Any]) -> None:
        start = time.monotonic()
        first_ns = None
        for record in bag.records(channels):
            time_ns = record.time_ns
            first_ns = time_ns if first_ns is None else first_ns
            if self._sleep(start + (time_ns - first_ns) / 1e9 / self._settings.rate - time.monotonic()):
                return
            if self._bag_clock:
                self._bag_clock.publish(Clock(clock=Time(nanoseconds=time_ns).to_msg()))
            try:
                publishers[record.channel.topic].publish(_sendable(record))
            except Exception as error:  # the bag's bytes can fail in any of the serialisers' ways
                self.get_logger().warning(f"skipped on {record.channel.topic}: {one_line(error)}")


def _sendable(record: Record) -> bytes | CompressedImage:
    channel = record.channel
    if channel.msgtype == FFMPEG_PACKET:  # as CompressedImage, it needs no message package of its own
        packet = message_of(record)
        message = CompressedImage(format=packet.encoding)
        message.header.stamp.sec = packet.header.stamp.sec
        message.header.stamp.nanosec = packet.header.stamp.nanosec
        message.header.frame_id = packet.header.frame_id
        message.data.frombytes(packet.data)
        return message
    if channel.serialization == ROS1:
        return bytes(standard_types("cdr").ros1_to_cdr(record.data, channel.msgtype))
    return payload(record)
