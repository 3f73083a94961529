"""The whole job for one frame. `streaming` runs these same stages side by side, against the clock."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ghost_deblur_ros.core.calibration_files import read_calibration
from ghost_deblur_ros.core.camera import Camera, is_rectified
from ghost_deblur_ros.core.device import usable_cores
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.frame import Array, Frame, check_image
from ghost_deblur_ros.core.stopwatch import Stopwatch
from ghost_deblur_ros.deblur.checkpoint import find_checkpoint
from ghost_deblur_ros.deblur.cpu_engine import CpuNetwork
from ghost_deblur_ros.deblur.fading import faded
from ghost_deblur_ros.deblur.restorer import Restorer
from ghost_deblur_ros.gate.gate import Gate, Verdict
from ghost_deblur_ros.io.records import Record, marker_record, object_record
from ghost_deblur_ros.markers.detector import MarkerDetector
from ghost_deblur_ros.markers.marker import Marker
from ghost_deblur_ros.markers.second_look import SecondLookNetworks
from ghost_deblur_ros.orchard.counting import FruitCounter, TrackedObjects
from ghost_deblur_ros.orchard.detector import Object
from ghost_deblur_ros.poses.estimator import PoseEstimator, Poses
from ghost_deblur_ros.settings import SecondLookSettings, Settings, load_settings


@dataclass(frozen=True)
class Result:
    image: Array  # the input itself, or faded into its restoration
    restoration: Array | None  # at full strength
    verdict: Verdict
    markers: list[Marker]
    poses: Poses
    objects: list[Object]
    counts: dict[str, int]  # of the objects tracked so far, by label
    seconds: dict[str, float]  # by stage
    camera: Camera | None  # that the poses rest on

    @property
    def restored(self) -> bool:
        return self.restoration is not None

    def record(self) -> Record:
        return {
            "restored": self.restored,
            "sharpness": round(self.verdict.sharpness, 3),
            "threshold": round(self.verdict.threshold, 3),
            **marker_record(self.markers, self.poses),
            **object_record(self.objects, self.counts),
        }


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
        if camera is not None:
            _check_camera(camera, image)
        return self.process(Frame(image, stamp_ns), camera)

    def process(self, frame: Frame, camera: Camera | None, verdict: Verdict | None = None) -> Result:
        """For a recording, where a calibration that does not fit costs only the poses. `verdict` spares the gate."""
        image = frame.image
        camera = self._camera or camera
        timed = Stopwatch()
        verdict = verdict or timed("gate", self._gate, image)
        restored = timed("deblur", self.restorer, image) if self.restorer and verdict.blurred else None
        markers = timed("markers", self._markers, image, lambda: restored)
        poses = timed("poses", self._poses, markers, camera, image.shape, frame.stamp_ns)
        best = image if restored is None else faded(image, restored, verdict.strength)
        tracked = timed("citrus", self._citrus, best) if self._citrus else TrackedObjects()
        return Result(best, restored, verdict, markers, poses, tracked.objects, tracked.counts, timed.seconds, camera)


def _check_camera(camera: object, image: Array) -> None:
    if not isinstance(camera, Camera):
        raise InputError(f"camera must be a Camera(width, height, matrix, distortion), not {type(camera).__name__}")
    if mismatch := camera.size_mismatch(image.shape):
        raise InputError(mismatch)


def restores_frames(settings: Settings) -> bool:
    return settings.deblur and settings.gate.method != "never"


def marker_detector(settings: Settings) -> MarkerDetector:
    if not (settings.deblur and settings.second_look.enabled):
        return MarkerDetector(settings)
    return MarkerDetector(settings, second_look_networks(settings.second_look))


def second_look_networks(settings: SecondLookSettings) -> SecondLookNetworks:
    # The stock detector runs beside them, and small batches gain little from more threads.
    threads = max(usable_cores() // 2, 1)
    checkpoints = {role: find_checkpoint(getattr(settings, role), role) for role in SecondLookNetworks.ROLES}
    return SecondLookNetworks(**{role: CpuNetwork(each, threads=threads) for role, each in checkpoints.items()})


def configured_camera(settings: Settings, topic: str = "") -> Camera | None:
    camera = settings.camera
    if not camera.calibration:
        return None
    path = Path(camera.calibration).expanduser()
    return read_calibration(path, is_rectified(camera.images, topic), camera.name or topic)
