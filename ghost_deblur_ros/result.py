"""What the pipeline found in one frame, and its form as JSON."""

from dataclasses import dataclass
from typing import Any

from ghost_deblur_ros.frame import Array
from ghost_deblur_ros.gate.gate import Verdict
from ghost_deblur_ros.markers.marker import Marker
from ghost_deblur_ros.orchard.detector import Object
from ghost_deblur_ros.poses.ambiguity import Estimate
from ghost_deblur_ros.poses.estimator import Poses

Record = dict[str, Any]


@dataclass(frozen=True)
class Result:
    image: Array  # the restored frame, or the input itself
    restored: bool
    verdict: Verdict
    markers: list[Marker]
    poses: Poses
    objects: list[Object]
    counts: dict[str, int]  # of the objects tracked so far, by label
    seconds: dict[str, float]  # by stage

    def record(self) -> Record:
        return {
            "restored": self.restored,
            "sharpness": round(self.verdict.sharpness, 3),
            "threshold": round(self.verdict.threshold, 3),
            **marker_record(self.markers, self.poses),
            **object_record(self.objects, self.counts),
        }


def marker_record(markers: list[Marker], poses: Poses) -> Record:
    estimates = {target.marker: target.estimate for target in poses.targets}
    record: Record = {
        "markers": [
            {
                "family": marker.family,
                "id": marker.id,
                "corners": marker.corners.round(3).tolist(),
                "source": marker.source,
            }
            | ({"pose": _pose_record(estimates[marker])} if marker in estimates else {})
            for marker in markers
        ]
    }
    if bundles := [
        {"name": each.name, "pose": _pose_record(each.estimate)} for each in poses.targets if not each.marker
    ]:
        record["bundles"] = bundles
    if poses.world:
        record["camera_pose"] = _pose_record(Estimate(poses.world.pose.inverse(), None, poses.world.ambiguity))
    return record


def object_record(objects: list[Object], counts: dict[str, int]) -> Record:
    return {
        "objects": [
            {"label": each.label, "score": round(each.score, 4), "box": [round(edge, 1) for edge in each.box]}
            | ({} if each.id is None else {"id": each.id})
            for each in objects
        ]
    } | ({"counts": counts} if counts else {})


def _pose_record(estimate: Estimate) -> Record:
    pose = estimate.pose
    return {
        "position": pose.position.round(6).tolist(),
        "orientation": pose.quaternion.round(6).tolist(),
        "covariance": [float(f"{value:.8g}") for value in pose.covariance.ravel()],
        "ambiguity": round(estimate.ambiguity, 4),
    }
