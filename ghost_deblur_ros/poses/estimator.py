"""Gives every tag of known size, every bundle and the tag map a pose in the camera's frame."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ghost_deblur_ros.core.camera import Camera
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.rigid import stacked_poses
from ghost_deblur_ros.markers.marker import Marker
from ghost_deblur_ros.poses.ambiguity import Disambiguator, Estimate
from ghost_deblur_ros.poses.bundle import fit_body
from ghost_deblur_ros.poses.single import solve_singly
from ghost_deblur_ros.poses.solver import Sighting, sight
from ghost_deblur_ros.poses.tag_map import Body, TagMap, read_tag_map
from ghost_deblur_ros.settings import Settings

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
        own = settings.markers
        self.tag_map = (
            read_tag_map(Path(settings.map.file).expanduser(), settings.family) if settings.map.file else TagMap()
        )
        self._mapped_sizes = self.tag_map.sizes
        self._sizes = dict(zip(own.ids, own.sizes, strict=False))
        self._names = dict(zip(own.ids, own.frames, strict=False))
        for (_, marker_id), size in self._mapped_sizes.items():
            if self._sizes.get(marker_id, size) != size:
                raise InputError(
                    f"id {marker_id} is {size} m in map.file, but {self._sizes[marker_id]} m in markers.sizes"
                )
        target = settings.map.landing_target
        names = [*self.tag_map.bundles, *own.frames]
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
        targets = self._single_tags(sight(sized, camera), stamp_ns)
        sightings = [target.sighting for target in targets if target.sighting]
        for name, body in self.tag_map.bundles.items():
            if estimate := self._body(name, body, sightings, stamp_ns):
                targets.append(Target(name, estimate))
        world = self._body("", self.tag_map.world, sightings, stamp_ns)
        return Poses(targets, world, NO_SIZE if len(sized) < len(markers) else "")

    def _single_tags(self, sightings: list[Sighting], stamp_ns: int) -> list[Target]:
        if not sightings:
            return []
        markers = [each.marker for each in sightings]
        sizes = [self.size_of(marker) for marker in markers]
        sightings, solutions, misfits = solve_singly(sightings, np.array(sizes))

        names = [self._names.get(marker.id) or f"{marker.family}:{marker.id}" for marker in markers]
        copies = Counter(names)
        unique_names = [name if copies[name] == 1 else "" for name in names]
        estimates = self._memory.choose(unique_names, solutions, misfits, stamp_ns)
        return list(map(Target, names, estimates, sightings, sizes, map(bool, unique_names)))

    def _body(self, name: str, body: Body, sightings: list[Sighting], stamp_ns: int) -> Estimate | None:
        if not (fits := fit_body(body, sightings)):
            return None
        misfits = np.array([[fit.misfit for fit in fits]])
        return self._memory.choose([f"body {name}"], stacked_poses([fit.pose for fit in fits]), misfits, stamp_ns)[0]
