"""ROS's naming conventions, which bags and nodes share."""

import re

from ghost_deblur_ros.core.errors import InputError

IMAGE, COMPRESSED_IMAGE, CAMERA_INFO = (
    f"sensor_msgs/msg/{name}" for name in ("Image", "CompressedImage", "CameraInfo")
)
FFMPEG_PACKET = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
CAMERA_TYPES = (IMAGE, COMPRESSED_IMAGE, FFMPEG_PACKET)
POSE_STAMPED = "geometry_msgs/msg/PoseStamped"
TRANSPORTS = ("compressed", "ffmpeg")  # image_transport's, each a topic under the camera's own
DEFAULT_NAMESPACE = "ghost_deblur"
USUAL_IMAGE_TOPIC = "/camera/image_raw"
FOREIGN_PARAMETERS = "ignore_foreign_parameters"  # a robot's launch may give every node parameters meant for others


def check_name(argument: str, name: str) -> None:
    if not re.fullmatch(r"(/[A-Za-z_]\w*)*/?", "/" + name.removeprefix("/"), re.ASCII):
        raise InputError(f"{argument} must be a ROS name, of letters, digits, _ and /, not '{name}'")


def base_of(image_topic: str) -> str:
    base, _, last = image_topic.rpartition("/")
    return base if base and last in TRANSPORTS else image_topic


def sibling_of(image_topic: str, name: str) -> str:
    parent, slash, _ = base_of(image_topic).rpartition("/")
    return parent + slash + name


def info_topic_of(image_topic: str) -> str:
    return sibling_of(image_topic, "camera_info")


def eye_prefixes(right_topic: str) -> list[str]:
    """A stereo pair's right camera has the same topics as the left, under `right/`."""
    return ["", "right/"] if right_topic else [""]
