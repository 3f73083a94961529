"""Frames and poses as the messages that every ROS install has."""

import json
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration, Time
from geometry_msgs import msg as geometry
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import ColorRGBA, Header, String
from visualization_msgs.msg import Marker, MarkerArray

from ghost_deblur_ros.core.camera import Camera, info_fields
from ghost_deblur_ros.core.frame import Frame
from ghost_deblur_ros.core.rigid import Pose, rotation_from_quaternion
from ghost_deblur_ros.io.encodings import image_fields
from ghost_deblur_ros.io.records import Record
from ghost_deblur_ros.poses.estimator import Target

MARKER_LIFETIME = Duration(nanosec=300_000_000)
FOUND_RAW = ColorRGBA(r=0.2, g=0.8, b=0.3, a=0.9)
RECOVERED = ColorRGBA(r=1.0, g=0.6, b=0.0, a=0.9)


def header_of(frame: Frame) -> Header:
    return header_at(frame.stamp_ns, frame.frame_id)


def header_at(stamp_ns: int, frame_id: str) -> Header:
    seconds, nanoseconds = divmod(stamp_ns, 10**9)
    return Header(stamp=Time(sec=seconds, nanosec=nanoseconds), frame_id=frame_id)


def image_message(frame: Frame) -> Image:
    message = Image(header=header_of(frame), **image_fields(frame.image))
    message.data.frombytes(np.ascontiguousarray(frame.image).data.cast("B"))  # assigning is a thousand times slower
    return message


def info_message(frame: Frame, original: CameraInfo | None, camera: Camera | None) -> CameraInfo | None:
    if original is None and camera is not None:
        height, width = frame.image.shape[:2]
        fields = info_fields(replace(camera, width=camera.width or width, height=camera.height or height))
        original = CameraInfo(**fields | {"d": fields["d"].tolist()})
    if original is None:
        return None
    message = copy(original)
    message.header = header_of(frame)
    return message


def json_message(frame: Frame, record: Record) -> String:
    return String(data=json.dumps({"stamp_ns": frame.stamp_ns, "frame_id": frame.frame_id, **record}))


def _xyz(values: Any) -> dict[str, float]:
    return dict(zip("xyzw", map(float, values), strict=False))


def pose_message(pose: Pose) -> geometry.Pose:
    return geometry.Pose(
        position=geometry.Point(**_xyz(pose.position)), orientation=geometry.Quaternion(**_xyz(pose.quaternion))
    )


def uncertain_pose_message(pose: Pose) -> geometry.PoseWithCovariance:
    return geometry.PoseWithCovariance(pose=pose_message(pose), covariance=pose.covariance.ravel())


def transform_message(header: Header, child: str, pose: Pose) -> geometry.TransformStamped:
    translation = geometry.Vector3(**_xyz(pose.position))
    rotation = geometry.Quaternion(**_xyz(pose.quaternion))
    transform = geometry.Transform(translation=translation, rotation=rotation)
    return geometry.TransformStamped(header=header, child_frame_id=child, transform=transform)


def pose_of_transform(transform: geometry.Transform) -> Pose | None:
    t, q = transform.translation, transform.rotation
    position = np.array([t.x, t.y, t.z])
    quaternion = np.array([q.x, q.y, q.z, q.w])
    valid = np.isfinite(position).all() and abs(np.linalg.norm(quaternion) - 1) < 0.1
    return Pose(rotation_from_quaternion(quaternion), position) if valid else None


def marker_array(header: Header, targets: list[Target]) -> MarkerArray:
    markers = [
        Marker(
            header=header,
            ns=target.marker.family,
            id=target.marker.id,
            type=Marker.CUBE,
            pose=pose_message(target.estimate.pose),
            scale=geometry.Vector3(x=target.size, y=target.size, z=target.size / 50),
            color=FOUND_RAW if target.marker.source == "raw" else RECOVERED,
            lifetime=MARKER_LIFETIME,
        )
        for target in targets
        if target.marker
    ]
    return MarkerArray(markers=markers)
