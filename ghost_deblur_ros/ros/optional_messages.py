"""Results as messages of apriltag_msgs and vision_msgs. Each function is handed its package, which may be absent."""

from types import ModuleType
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, Vector3
from std_msgs.msg import Header

from ghost_deblur_ros.core.geometry import homography
from ghost_deblur_ros.markers.marker import Marker
from ghost_deblur_ros.orchard.detector import Object
from ghost_deblur_ros.orchard.ranging import Fruit
from ghost_deblur_ros.poses.estimator import Target
from ghost_deblur_ros.ros.messages import pose_message, uncertain_pose_message

APRILTAG_SQUARE = np.array([[-1.0, 1.0], [1.0, 1.0], [1.0, -1.0], [-1.0, -1.0]])


def tag_detections(apriltag: ModuleType, header: Header, markers: list[Marker]) -> Any:
    """With apriltag_ros's conventions: corners from the bottom left, anticlockwise, and pixel centres at +0.5."""
    detections = []
    for marker in markers:
        corners = marker.corners[::-1] + 0.5
        matrix = homography(APRILTAG_SQUARE, corners)
        centre, *points = (apriltag.Point(x=x, y=y) for x, y in [matrix[:2, 2].tolist(), *corners.tolist()])
        detections.append(
            apriltag.AprilTagDetection(
                family=marker.family,
                id=marker.id,
                hamming=marker.hamming,
                decision_margin=marker.margin,
                centre=centre,
                corners=points,
                homography=matrix.ravel(),
            )
        )
    return apriltag.AprilTagDetectionArray(header=header, detections=detections)


def tag_poses(vision: ModuleType, header: Header, targets: list[Target]) -> Any:
    """A second result is the other planar solution; scores are the two solutions' probabilities."""
    detections = []
    for target in targets:
        estimate = target.estimate
        detection = vision.Detection3D(header=header, id=target.name)
        label = f"{target.marker.family}:{target.marker.id}" if target.marker else target.name
        for pose, score in ((estimate.pose, 1 - estimate.ambiguity), (estimate.alternative, estimate.ambiguity)):
            if pose is not None:
                hypothesis = vision.ObjectHypothesis(class_id=label, score=score)
                detection.results.append(
                    vision.ObjectHypothesisWithPose(hypothesis=hypothesis, pose=uncertain_pose_message(pose))
                )
        detection.bbox.center = pose_message(estimate.pose)
        detection.bbox.size = Vector3(x=target.size, y=target.size)
        detections.append(detection)
    return vision.Detection3DArray(header=header, detections=detections)


def object_detections(vision: ModuleType, header: Header, objects: list[Object]) -> Any:
    detections = []
    for each in objects:
        (left, top, right, bottom) = each.box
        detection = vision.Detection2D(header=header, id="" if each.id is None else str(each.id))
        box = detection.bbox
        hypothesis = vision.ObjectHypothesis(class_id=each.label, score=each.score)
        box.center.position.x = (left + right) / 2
        box.center.position.y = (top + bottom) / 2
        box.size_x = right - left
        box.size_y = bottom - top
        detection.results.append(vision.ObjectHypothesisWithPose(hypothesis=hypothesis))
        detections.append(detection)
    return vision.Detection2DArray(header=header, detections=detections)


def fruit_detections(vision: ModuleType, header: Header, fruit: list[Fruit]) -> Any:
    """Each box is the cube around the fruit."""
    detections = []
    for each in fruit:
        detection = vision.Detection3D(header=header, id="" if each.seen.id is None else str(each.seen.id))
        x, y, z = each.centre.tolist()
        result = vision.ObjectHypothesisWithPose(
            hypothesis=vision.ObjectHypothesis(class_id=each.seen.label, score=each.seen.score)
        )
        result.pose.pose = detection.bbox.center = Pose(position=Point(x=x, y=y, z=z))
        detection.bbox.size = Vector3(x=each.diameter, y=each.diameter, z=each.diameter)
        detection.results.append(result)
        detections.append(detection)
    return vision.Detection3DArray(header=header, detections=detections)
