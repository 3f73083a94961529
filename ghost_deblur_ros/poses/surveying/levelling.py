"""The plane that a map's tags lie in. All of them together know its tilt far better than the origin tag does."""

from dataclasses import replace

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.rigid import Pose
from ghost_deblur_ros.poses.tag_map import Body

LEAST_FACING = 0.95  # cosine between each tag's normal and the plane's
MOST_HEIGHT = 0.25  # tag sides off the plane
MOST_HEIGHT_PER_LENGTH = 0.01  # and more in a long map, which bends


def plane_axes(body: Body) -> Array | None:
    """The rotation from a frame whose z is the plane's normal, with the least turn. None if there is no one plane."""
    corners = np.vstack([tag.corners for tag in body.values()])
    corners = corners - corners.mean(0)
    normals = np.array([tag.pose.rotation[:, 2] for tag in body.values()])
    normal = np.linalg.svd(corners, full_matrices=False)[2][2]
    normal *= np.sign(normals.sum(0) @ normal)
    allowed = MOST_HEIGHT * max(tag.size for tag in body.values()) + MOST_HEIGHT_PER_LENGTH * np.ptp(corners, 0).max()
    if (normals @ normal).min() < LEAST_FACING or np.abs(corners @ normal).max() > allowed:
        return None
    axis = np.eye(3)[int(abs(normal[0]) > LEAST_FACING)]  # x, unless the normal lies along it
    along = axis - normal * (axis @ normal)
    along /= np.linalg.norm(along)
    return np.column_stack([along, np.cross(normal, along), normal])


def turned(body: Body, axes: Array) -> Body:
    """The map in a frame with the same origin and these axes."""
    turn = Pose(axes.T)
    return {
        key: replace(tag, pose=turn @ tag.pose, sigma=np.sqrt(axes.T**2 @ tag.sigma**2)) for key, tag in body.items()
    }
