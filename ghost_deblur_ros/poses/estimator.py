"""Gives every tag of known size, every bundle and the tag map a pose in the camera's frame."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ghost_deblur_ros.core.camera import Camera
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.geometry import stacked
from ghost_deblur_ros.markers.marker import Marker
from ghost_deblur_ros.poses.ambiguity import Disambiguator, Estimate
from ghost_deblur_ros.poses.bundle import BodyLocator
from ghost_deblur_ros.poses.lens_check import LensCheck
from ghost_deblur_ros.poses.map_reading import read_tag_map
from ghost_deblur_ros.poses.rig_noise import Solution
from ghost_deblur_ros.poses.shared_errors import LENS, CameraErrors, shared_errors
from ghost_deblur_ros.poses.shutter import MotionMeter, Readout, row_times
from ghost_deblur_ros.poses.single import solve_singly
from ghost_deblur_ros.poses.solver import Sighting, sight
from ghost_deblur_ros.poses.tag_map import TagMap
from ghost_deblur_ros.settings import Settings

WORLD = ""  # among the bundles' names
NO_CALIBRATION = "no poses: no calibration; set camera.calibration"
NO_SIZE = "no poses for tags of unknown size; set tag_size, or markers.ids and markers.sizes"


@dataclass(frozen=True, eq=False)
class Target:
    name: str  # its TF frame, without the camera's prefix
    estimate: Estimate
    sighting: Sighting | None = None  # None for a bundle
    size: float = 0.0
    unique: bool = True  # false if another tag in view has the same id

    @property
    def marker(self) -> Marker | None:
        return self.sighting.marker if self.sighting else None


@dataclass(frozen=True)
class Poses:
    targets: list[Target] = field(default_factory=list)
    world: Estimate | None = None  # the map's frame in the camera's
    missing: str = ""  # the setting that would give more poses

    def why_missing(self, uncalibrated: str) -> str:
        """`uncalibrated` is why the input gave no camera, if that is known."""
        if self.missing == NO_CALIBRATION and uncalibrated:
            return f"no poses: no calibration: {uncalibrated}"
        return self.missing


class PoseEstimator:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._memory = Disambiguator()
        self._motion = MotionMeter()
        own = settings.markers
        self.tag_map = read_tag_map(Path(settings.map.file).expanduser(), settings) if settings.map.file else TagMap()
        bodies = self.tag_map.bundles | {WORLD: self.tag_map.world}
        self._locators = {name: BodyLocator(body) for name, body in bodies.items() if body}
        self._errors = CameraErrors()
        self._is_refined = False
        self._mapped_sizes = self.tag_map.sizes
        self._sizes = dict(zip(own.ids, own.sizes, strict=False))
        self._names = dict(zip(own.ids, own.frames, strict=False))
        for (_, marker_id), size in self._mapped_sizes.items():
            if self._sizes.get(marker_id, size) != size:
                raise InputError(
                    f"id {marker_id} is {size} m in map.file, but {self._sizes[marker_id]} m in markers.sizes"
                )
        if settings.map.odom_frame and not self.tag_map.world:
            raise InputError("map.odom_frame needs a map.file with fixed tags")
        target = settings.map.landing_target
        names = [*self.tag_map.bundles, *own.frames, *self.tag_map.frames.values()]
        family, _, number = target.rpartition(":")
        if (
            target
            and target not in names
            and not (family in settings.family and number.isdecimal() and int(number) not in self._names)
        ):
            raise InputError(
                f"map.landing_target '{target}' names no bundle or tag; "
                f"try {', '.join([*names, settings.family[0] + ':0'])}"
            )

    def size_of(self, marker: Marker) -> float:
        return self._mapped_sizes.get((marker.family, marker.id)) or self._sizes.get(marker.id, self._settings.tag_size)

    def __call__(self, markers: list[Marker], camera: Camera | None, shape: tuple[int, ...], stamp_ns: int) -> Poses:
        if camera is None:
            return Poses(missing=NO_CALIBRATION)
        if mismatch := camera.size_mismatch(shape):
            return Poses(missing=f"no poses: {mismatch}")
        self._memory.forget_before(stamp_ns)
        sized = [marker for marker in markers if self.size_of(marker)]
        missing = NO_SIZE if len(sized) < len(markers) else ""
        if not (sightings := self._sightings(sized, camera, shape[0], stamp_ns)):
            return Poses(missing=missing)
        targets = self._single_tags(sightings, shape, stamp_ns)
        sightings = [target.sighting for target in targets if target.sighting]
        solutions = {name: locate(sightings, shape, self._errors) for name, locate in self._locators.items()}
        bodies = self._bodies({name: each for name, each in solutions.items() if each}, stamp_ns)
        world = bodies.pop(WORLD, None)
        return Poses([*targets, *(Target(name, each) for name, each in bodies.items())], world, missing)

    def _sightings(self, markers: list[Marker], camera: Camera, height: int, stamp_ns: int) -> list[Sighting]:
        if not markers:
            return []
        camera = self._refined(camera)
        corners = stacked([marker.corners for marker in markers])
        motion = self._motion(markers, corners, height, stamp_ns)
        skews = self._errors.readout.mean * row_times(corners, height) * motion.velocities[:, None]
        return sight(markers, corners - skews, camera, motion)

    def _refined(self, camera: Camera) -> Camera:
        refinement = self.tag_map.refinement
        if not (refinement and refinement.is_for(camera)):
            return camera
        if not self._is_refined:
            self._is_refined = True
            self._errors = CameraErrors(LensCheck(expected=1), Readout(refinement.readout, refinement.readout_sigma))
        return camera.with_parameters(refinement.refined)

    def _single_tags(self, sightings: list[Sighting], shape: tuple[int, ...], stamp_ns: int) -> list[Target]:
        markers = [each.marker for each in sightings]
        sizes = [self.size_of(marker) for marker in markers]
        shared = shared_errors(sightings, stacked([marker.corners for marker in markers]), shape, self._errors.readout)
        shared[..., LENS] *= self._errors.lens.factors
        sightings, solutions, misfits = solve_singly(sightings, np.array(sizes), shared)

        names = [self._name_of(marker) for marker in markers]
        copies = Counter(names)
        unique_names = [name if copies[name] == 1 else "" for name in names]
        estimates = self._memory.choose(unique_names, solutions, misfits, stamp_ns)
        return list(map(Target, names, estimates, sightings, sizes, map(bool, unique_names)))

    def _name_of(self, marker: Marker) -> str:
        own = self._names.get(marker.id) or self.tag_map.frames.get((marker.family, marker.id))
        return own or f"{marker.family}:{marker.id}"

    def _bodies(self, solutions: dict[str, Solution], stamp_ns: int) -> dict[str, Estimate]:
        if solutions:  # the body that tells most of the camera teaches
            teacher = min(solutions.values(), key=lambda each: each.shared_covariances[0].trace())
            best = teacher.misfits.argmin()
            self._errors.learn(teacher.shared[best], teacher.shared_covariances[best])
        return {
            name: self._memory.choose([f"body {name}"], each.poses, each.misfits[None], stamp_ns)[0]
            for name, each in solutions.items()
        }
