"""The whole job for one frame. `streaming` runs these same stages side by side, against the clock."""

from pathlib import Path
from typing import Any

from ghost_deblur_ros.camera import Camera, camera_from_yaml
from ghost_deblur_ros.deblur.checkpoint import find_checkpoint
from ghost_deblur_ros.deblur.cpu_engine import CpuNetwork
from ghost_deblur_ros.deblur.restorer import Restorer
from ghost_deblur_ros.device import usable_cores
from ghost_deblur_ros.frame import Array, check_image
from ghost_deblur_ros.gate.gate import Gate
from ghost_deblur_ros.markers.detector import MarkerDetector
from ghost_deblur_ros.markers.second_look import SecondLookNetworks
from ghost_deblur_ros.orchard.counting import FruitCounter, Harvest
from ghost_deblur_ros.poses.estimator import PoseEstimator
from ghost_deblur_ros.result import Result
from ghost_deblur_ros.settings import SecondLookSettings, Settings, load_settings
from ghost_deblur_ros.stopwatch import Stopwatch


class Pipeline:
    """For one camera's frames, in order: `Pipeline(family="tag36h11", tag_size=0.16)(image, camera)`.

    `settings` is a `Settings` or a parameter file's path. Keywords change it; a group takes a
    dictionary, as in `gate={"method": "always"}`.
    """

    def __init__(self, settings: Settings | str | Path | None = None, *, citrus: bool = False, **changes: Any) -> None:
        self.settings = settings = load_settings(settings, changes)
        self._poses = PoseEstimator(settings)
        self._camera = configured_camera(settings)
        self._gate = Gate(settings.gate, settings.device)
        self._markers = marker_detector(settings)
        self._citrus = FruitCounter(settings.citrus, settings.device) if citrus else None
        self.restorer = Restorer(settings.model, settings.device) if restores_frames(settings) else None

    def __call__(self, image: Array, camera: Camera | None = None, stamp_ns: int = 0) -> Result:
        check_image(image)
        timed = Stopwatch()
        verdict = timed("gate", self._gate, image)
        restored = timed("deblur", self.restorer, image) if self.restorer and verdict.blurred else None
        markers = timed("markers", self._markers, image, lambda: restored)
        poses = timed("poses", self._poses, markers, self._camera or camera, image.shape, stamp_ns)
        best = image if restored is None else restored
        harvest = timed("citrus", self._citrus, best) if self._citrus else Harvest()
        return Result(
            best, restored is not None, verdict, markers, poses, harvest.objects, harvest.counts, timed.seconds
        )


def restores_frames(settings: Settings) -> bool:
    return settings.deblur and settings.gate.method != "never"


def marker_detector(settings: Settings) -> MarkerDetector:
    if not (settings.deblur and settings.second_look.enabled):
        return MarkerDetector(settings)
    return MarkerDetector(settings, second_look_networks(settings.second_look))


def second_look_networks(settings: SecondLookSettings) -> SecondLookNetworks:
    def network(weights: str, role: str) -> CpuNetwork:
        # The stock detector runs beside them, and small batches gain little from more threads.
        return CpuNetwork(find_checkpoint(weights, role), threads=max(usable_cores() // 2, 1))

    return SecondLookNetworks(
        network(settings.finder, "finder"), network(settings.zoom, "zoom"), network(settings.zoom_lite, "zoom_lite")
    )


def configured_camera(settings: Settings, rectified: bool = False) -> Camera | None:
    if not settings.camera.calibration:
        return None
    return camera_from_yaml(
        Path(settings.camera.calibration).expanduser(), rectified or settings.camera.images == "rectified"
    )
