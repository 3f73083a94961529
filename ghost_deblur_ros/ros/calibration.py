"""A camera's calibration, from its topic or from a file."""

from typing import Any

from sensor_msgs.msg import CameraInfo

from ghost_deblur_ros.core.camera import Camera, camera_from_info, is_rectified
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.topics import CAMERA_INFO, info_topic_of
from ghost_deblur_ros.pipeline import configured_camera
from ghost_deblur_ros.ros.camera_input import MatchingSubscription
from ghost_deblur_ros.ros.stage_node import StageNode
from ghost_deblur_ros.settings import CameraSettings

KEPT_CALIBRATIONS = 4


class Calibration:
    """The camera's latest calibration for each image size. It is never paired with images by stamp."""

    def __init__(self, node: StageNode[Any], image: str, topics: list[str], *, from_settings: bool) -> None:
        """It listens to the first of `topics` that has a publisher."""
        self.rectified = is_rectified(node.settings.camera.images, node.camera_topic(image))
        self.topics = topics
        self.from_file = configured_camera(node.settings, node.camera_topic(image)) if from_settings else None
        self._name = " or ".join(topics)
        self._infos: dict[tuple[int, int] | None, tuple[Any, Camera | None, str]] = {}
        if not self.from_file:
            MatchingSubscription(node, topics, [CAMERA_INFO], self._hear)

    def for_images(self, shape: tuple[int, ...]) -> tuple[Any, Camera | None, str]:
        """The CameraInfo message if there is one, the camera, and else why there is none."""
        if self.from_file:
            return None, self.from_file, ""
        infos = self._infos
        nothing = None, None, f"nothing has come on {self._name}; publish it, or set camera.calibration"
        return infos.get((shape[0], shape[1])) or next(reversed(infos.values()), nothing)

    def _hear(self, info: CameraInfo) -> None:
        try:
            camera = camera_from_info(info, self.rectified)
        except InputError as error:
            self._infos = {None: (info, None, f"{self._name}: {error}")}
            return
        size = camera.height, camera.width
        others = [each for each in self._infos.items() if each[0] not in (size, None)]
        self._infos = dict([*others[1 - KEPT_CALIBRATIONS :], (size, (info, camera, ""))])  # whole, for the workers


class Calibrations:
    """The nodes of a process share them, since each CameraInfo callback delays the image behind it."""

    def __init__(self, preferred_topic: str = "") -> None:
        self._preferred = [preferred_topic] if preferred_topic else []
        self._known: dict[tuple[CameraSettings, str], Calibration] = {}

    def of(self, node: StageNode[Any], image: str = "image") -> Calibration:
        """The settings' topic and file are for `image`, and not for a stereo pair's other camera."""
        settings = node.settings.camera
        key = settings, node.camera_topic(image)
        if key not in self._known:
            is_main = image == "image"
            topic = node.resolve_topic_name(settings.info_topic) if is_main and settings.info_topic else ""
            topics = [*(self._preferred if is_main else []), topic or _sibling(node, image)]
            self._known[key] = Calibration(node, image, list(dict.fromkeys(topics)), from_settings=is_main)
        return self._known[key]


def _sibling(node: StageNode[Any], image: str) -> str:
    """Where the camera's topic is remapped, so may be the CameraInfo beside its old name, or beside its new one."""
    beside_old = info_topic_of(node.resolve_topic_name(image))
    if (remapped := node.resolve_topic_name(beside_old)) != beside_old:
        return str(remapped)
    return str(node.resolve_topic_name(info_topic_of(node.camera_topic(image))))
