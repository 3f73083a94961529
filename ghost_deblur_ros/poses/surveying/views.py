"""What a survey sees."""

from dataclasses import dataclass
from typing import NamedTuple

from ghost_deblur_ros.core.rigid import Pose
from ghost_deblur_ros.poses.solver import Sighting
from ghost_deblur_ros.poses.tag_map import PlacedTag, TagKey


class Print(NamedTuple):
    """One tag on the wall. An id may have been printed more than once."""

    key: TagKey
    copy: int = 0


@dataclass(frozen=True, eq=False)
class Observation:
    sighting: Sighting
    size: float
    pose: Pose  # of the tag in the camera, from this view alone


View = dict[Print, Observation]
Layout = dict[Print, PlacedTag]
