"""Rewrites other programs' tag files as our tag map's content."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ghost_deblur_ros.core.declaration import setting, updated
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.rigid import Pose, rotation_from_quaternion
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.markers.libapriltag import APRILGRID
from ghost_deblur_ros.settings import LARGEST_TAG, SMALLEST_TAG, Settings

Content = dict[str, Any]

OURS_IN_WPILIB = np.array([[0.0, 0, 1], [1, 0, 0], [0, 1, 0]])


@dataclass(frozen=True)
class _Grid:
    tagCols: int = setting(0, "", within=(1, 1000))
    tagRows: int = setting(0, "", within=(1, 1000))
    tagSize: float = setting(0.0, "", unit="m", within=(SMALLEST_TAG, LARGEST_TAG))
    tagSpacing: float = setting(0.0, "As a share of tagSize.", within=(0.01, 10))
    codeOffset: int = setting(0, "The first id, in some forks.", within=(0, 1000))


def from_kalibr(content: Content, settings: Settings) -> Content:
    """The origin is the bottom left corner of tag 0, and ids run along x, then up along y."""
    if content["target_type"] != "aprilgrid":
        raise InputError(f"it is a Kalibr {str(content['target_type'])[:40]}, which has no tags")
    if APRILGRID not in settings.family:
        raise InputError(f"it is a Kalibr aprilgrid; set family to {APRILGRID}")
    given = {key: content[key] for key in ("tagCols", "tagRows", "tagSize", "tagSpacing")}
    grid = updated(_Grid(), given | {"codeOffset": content.get("codeOffset", 0)})
    if (count := grid.tagCols * grid.tagRows) > len(family(APRILGRID).codes):
        raise InputError(f"it has {count} tags, more than there are ids")
    pitch = grid.tagSize * (1 + grid.tagSpacing)
    tags = []
    for number in range(count):
        row, column = divmod(number, grid.tagCols)
        position = [column * pitch + grid.tagSize / 2, row * pitch + grid.tagSize / 2, 0]
        tags.append({"id": grid.codeOffset + number, "family": APRILGRID, "size": grid.tagSize, "position": position})
    return {"tags": tags}


def from_wpilib(content: Content, settings: Settings) -> Content:
    """The field's frame stays. A WPILib tag has x out of its face, y to the viewer's right and z up."""
    sizes = dict(zip(settings.markers.ids, settings.markers.sizes, strict=False))
    tags = []
    for tag in content["tags"]:
        if not (size := sizes.get(tag["ID"], settings.tag_size)):
            raise InputError("a WPILib field gives no sizes; set tag_size, which is 0.1651 for FRC since 2024")
        pose = tag["pose"]
        rotation = rotation_from_quaternion(np.array([pose["rotation"]["quaternion"][key] for key in "XYZW"], float))
        position = [pose["translation"][key] for key in "xyz"]
        orientation = Pose(rotation @ OURS_IN_WPILIB).quaternion.tolist()
        tags.append({"id": tag["ID"], "size": size, "position": position, "orientation": orientation})
    return {"tags": tags}


def from_ros1(content: Content, settings: Settings) -> Content:
    """Its tags have our axes. What it leaves unnamed gets the frame name that it had there."""
    bundles: Content = {}
    for number, bundle in enumerate(content.get("tag_bundles") or []):
        if (name := str(bundle.get("name", f"bundle_{number}"))) in bundles:
            raise InputError(f"two bundles are named '{name}'")
        bundles[name] = [_ros1_member(tag) for tag in bundle["layout"]]
    tags = content.get("standalone_tags") or []
    return {
        "bundles": bundles,
        "standalone": [{"id": tag["id"], "size": tag["size"], "position": [0, 0, 0]} for tag in tags],
        "frames": [str(tag.get("name", f"tag_{tag['id']}")) for tag in tags],
    }


def _ros1_member(tag: Content) -> Content:
    quaternion = np.array([tag.get("qx", 0), tag.get("qy", 0), tag.get("qz", 0), tag.get("qw", 1)], float)
    orientation = Pose(rotation_from_quaternion(quaternion)).quaternion.tolist()  # of length 1, as it is made there
    position = [tag.get(key, 0) for key in "xyz"]
    return {"id": tag["id"], "size": tag["size"], "position": position, "orientation": orientation}
