"""ROS's naming conventions, which bags and nodes share."""

IMAGE, COMPRESSED_IMAGE, CAMERA_INFO = (
    f"sensor_msgs/msg/{name}" for name in ("Image", "CompressedImage", "CameraInfo")
)
POSE_STAMPED = "geometry_msgs/msg/PoseStamped"
DEFAULT_NAMESPACE = "ghost_deblur"


def sibling_of(image_topic: str, name: str) -> str:
    parent, slash, _ = image_topic.removesuffix("/compressed").rpartition("/")
    return parent + slash + name


def info_topic_of(image_topic: str) -> str:
    return sibling_of(image_topic, "camera_info")


def eye_prefixes(right_topic: str) -> list[str]:
    """A stereo pair's right camera has the same topics as the left, under `right/`."""
    return ["", "right/"] if right_topic else [""]
