"""A frame's results as JSON, which `detect` and the `_json` topics share."""

from typing import Any

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import stacked
from ghost_deblur_ros.core.rigid import stacked_poses
from ghost_deblur_ros.markers.marker import Marker
from ghost_deblur_ros.orchard.detector import Object
from ghost_deblur_ros.poses.ambiguity import Estimate
from ghost_deblur_ros.poses.estimator import Poses

Record = dict[str, Any]

SIGNIFICANT_DIGITS = 8  # of a covariance


def marker_record(markers: list[Marker], poses: Poses) -> Record:
    records = _pose_records([target.estimate for target in poses.targets])
    pose_of = {target.marker: pose for target, pose in zip(poses.targets, records, strict=True)}
    corners = stacked([marker.corners for marker in markers]).round(3).tolist()
    record: Record = {
        "markers": [
            {"family": marker.family, "id": marker.id, "corners": quad, "source": marker.source}
            | ({"pose": pose_of[marker]} if marker in pose_of else {})
            for marker, quad in zip(markers, corners, strict=True)
        ]
    }
    targets = zip(poses.targets, records, strict=True)
    if bundles := [{"name": target.name, "pose": pose} for target, pose in targets if not target.marker]:
        record["bundles"] = bundles
    if poses.world:
        (record["camera_pose"],) = _pose_records([Estimate(poses.world.pose.inverse(), None, poses.world.ambiguity)])
    return record


def object_record(objects: list[Object], counts: dict[str, int]) -> Record:
    return {
        "objects": [
            {"label": each.label, "score": round(each.score, 4), "box": [round(edge, 1) for edge in each.box]}
            | ({} if each.id is None else {"id": each.id})
            for each in objects
        ]
    } | ({"counts": counts} if counts else {})


def _pose_records(estimates: list[Estimate]) -> list[Record]:
    if not estimates:
        return []
    poses = stacked_poses([estimate.pose for estimate in estimates])
    columns = poses.position.round(6), poses.quaternion.round(6), _significant(poses.covariance.reshape(-1, 36))
    return [
        {"position": position, "orientation": turn, "covariance": covariance, "ambiguity": round(each.ambiguity, 4)}
        for each, position, turn, covariance in zip(estimates, *(column.tolist() for column in columns), strict=True)
    ]


def _significant(values: Array) -> Array:
    scales = 10 ** (SIGNIFICANT_DIGITS - np.ceil(np.log10(np.abs(values) + 1e-30)))
    return np.round(values * scales) / scales
