"""A tag map: tags fixed in the world, and bundles of tags on moving bodies."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ghost_deblur_ros.core.camera import Camera
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.rigid import Pose
from ghost_deblur_ros.poses.solver import UNIT_TAG

FORMAT_VERSION = 1

TagKey = tuple[str, int]


@dataclass(frozen=True, eq=False)
class PlacedTag:
    size: float
    pose: Pose
    sigma: Array = field(default_factory=lambda: np.zeros(3))  # m along the map's axes, as a survey found it

    @cached_property
    def corners(self) -> Array:
        return self.pose.apply(UNIT_TAG * self.size)


Body = dict[TagKey, PlacedTag]


@dataclass(frozen=True, eq=False)
class Refinement:
    """What a survey found out about its camera. It holds only for the calibration that the survey was given."""

    given: Array  # as `Camera.parameters`
    refined: Array
    readout: float  # s
    readout_sigma: float

    def is_for(self, camera: Camera) -> bool:
        own = camera.parameters
        return own.shape == self.given.shape and np.allclose(own, self.given, rtol=1e-6, atol=1e-7)


@dataclass(frozen=True)
class TagMap:
    world: Body = field(default_factory=dict)
    bundles: dict[str, Body] = field(default_factory=dict)
    standalone: Body = field(default_factory=dict)  # with a size, and no place
    frames: dict[TagKey, str] = field(default_factory=dict)
    refinement: Refinement | None = None

    @property
    def bodies(self) -> list[Body]:
        return [self.world, self.standalone, *self.bundles.values()]

    @property
    def sizes(self) -> dict[TagKey, float]:
        return {key: tag.size for body in self.bodies for key, tag in body.items()}
