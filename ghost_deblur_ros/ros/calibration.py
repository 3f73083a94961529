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

    def __init__(self, node: StageNode[Any], image_topic: str, *, from_settings: bool = True) -> None:
        settings = node.settings.camera
        self.rectified = is_rectified(settings.images, image_topic)
        self.topic = node.resolve_topic_name((from_settings and settings.info_topic) or info_topic_of(image_topic))
        self.from_file = configured_camera(node.settings, self.rectified) if from_settings else None
        self._infos: dict[tuple[int, int] | None, tuple[Any, Camera | None, str]] = {}
        if not self.from_file:
            MatchingSubscription(node, [self.topic], [CAMERA_INFO], self._hear)

    def for_images(self, shape: tuple[int, ...]) -> tuple[Any, Camera | None, str]:
        """The CameraInfo message if there is one, the camera, and else why there is none."""
        if self.from_file:
            return None, self.from_file, ""
        infos = self._infos
        nothing = None, None, f"nothing has come on {self.topic}; publish it, or set camera.calibration"
        return infos.get((shape[0], shape[1])) or next(reversed(infos.values()), nothing)

    def _hear(self, info: CameraInfo) -> None:
        try:
            camera = camera_from_info(info, self.rectified)
        except InputError as error:
            self._infos = {None: (info, None, f"{self.topic}: {error}")}
            return
        size = camera.height, camera.width
        others = [each for each in self._infos.items() if each[0] not in (size, None)]
        self._infos = dict([*others[1 - KEPT_CALIBRATIONS :], (size, (info, camera, ""))])  # whole, for the workers


class Calibrations:
    """The nodes of a process share them, since each CameraInfo callback delays the image behind it."""

    def __init__(self) -> None:
        self._known: dict[tuple[CameraSettings, str], Calibration] = {}

    def of(self, node: StageNode[Any], image_topic: str, *, from_settings: bool = True) -> Calibration:
        key = node.settings.camera, image_topic
        if key not in self._known:
            self._known[key] = Calibration(node, image_topic, from_settings=from_settings)
        return self._known[key]
