"""What a survey sees."""

from dataclasses import dataclass, replace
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


def with_central_velocities(views: list[View]) -> list[View]:
    """Live, a tag's velocity comes from the frame before. A survey knows the one after too."""

    def averaged(now: Observation, later: Observation | None) -> Observation:
        if later is None or not (now.sighting.velocity.any() and later.sighting.velocity.any()):
            return now
        velocity = (now.sighting.velocity + later.sighting.velocity) / 2
        return replace(now, sighting=replace(now.sighting, velocity=velocity))

    pairs = zip(views, [*views[1:], {}], strict=False)
    return [{tag: averaged(each, following.get(tag)) for tag, each in view.items()} for view, following in pairs]
