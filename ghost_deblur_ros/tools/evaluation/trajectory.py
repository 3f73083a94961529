"""The camera's path among the tags, and its error against a true one."""

import warnings

import numpy as np
from scipy.spatial.transform import Rotation

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.rigid import rotation_from_quaternion
from ghost_deblur_ros.io.records import Record

LONGEST_GAP = 0.5  # s between two true poses that may be interpolated
NOWHERE = np.full(3, np.nan)


class Locator:
    """In the tag map if there is one, and otherwise in the frame of the first tag that has a pose."""

    def __init__(self, has_map: bool) -> None:
        self.origin = "the tag map" if has_map else ""

    def __call__(self, record: Record) -> Array:
        if "camera_pose" in record:
            return np.array(record["camera_pose"]["position"])
        for marker in record["markers"]:
            if pose := marker.get("pose"):
                self.origin = self.origin or name_of(marker)
                if name_of(marker) == self.origin:
                    return -rotation_from_quaternion(np.array(pose["orientation"])).T @ pose["position"]
        return NOWHERE


def name_of(marker: Record) -> str:
    return f"{marker['family']}:{marker['id']}"


def truth_at(stamps: Array, track: Array) -> Array:
    """(n, 3) from (m, 4) stamps and positions; NaN where they leave a gap."""
    times = np.concatenate([[-np.inf], track[:, 0], [np.inf]])
    before = times[np.searchsorted(times, stamps, "right") - 1]
    after = times[np.searchsorted(times, stamps)]
    positions = np.full((len(stamps), 3), np.nan)
    if (known := after - before <= LONGEST_GAP).any():
        positions[known] = np.column_stack([np.interp(stamps[known], track[:, 0], axis) for axis in track[:, 1:].T])
    return positions


def aligned(truth: Array, paths: list[Array]) -> Array | None:
    """The truth, moved rigidly onto all paths at once; None if they share fewer than three frames with it."""
    source = np.tile(truth, (len(paths), 1))
    target = np.vstack(paths)
    shared = np.isfinite(source + target).all(1)
    if shared.sum() < 3:
        return None
    source = source[shared]
    target = target[shared]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a straight path leaves the roll about it open, which changes no error
        rotation = Rotation.align_vectors(target - target.mean(0), source - source.mean(0))[0]
    return (truth - source.mean(0)) @ rotation.as_matrix().T + target.mean(0)
