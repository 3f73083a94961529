"""The two poses that give a flat square nearly the same picture, by IPPE (Collins and Bartoli 2014).

OpenCV's takes one square at a time, and is unstable for one that is exactly square on.
"""

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import homographies
from ghost_deblur_ros.core.rigid import Pose, cross_matrices
from ghost_deblur_ros.poses.solver import UNIT_TAG


def planar_poses(rays: Array, sizes: Array) -> Pose:
    """(n, 4, 2) rays of tags' corners -> 2n poses: each tag tilted this way, then that."""
    to_rays = homographies(UNIT_TAG[:, :2], rays)
    centres = to_rays[:, :, 2]
    slopes = to_rays[:, :2, :2] - centres[:, :2, None] * to_rays[:, 2:, :2]

    # Seen by a camera that is turned towards it, a small square is an orthographic projection.
    directions = centres / np.linalg.norm(centres, axis=1, keepdims=True)
    cross = cross_matrices(directions[:, [1, 0, 2]] * (-1, 1, 0))
    towards = np.eye(3) + cross + cross @ cross / (1 + directions[:, 2, None, None])
    projection = np.linalg.solve(towards[:, :2, :2] - centres[:, :2, None] * towards[:, 2:, :2], slopes)
    squares, axes = np.linalg.eigh(projection.swapaxes(1, 2) @ projection)
    scales = np.sqrt(squares[:, 1])
    depth_row = axes[:, :, 0] * np.sqrt(1 - squares[:, :1] / squares[:, 1:])

    tilted = np.empty((len(rays), 2, 3, 3))
    tilted[..., :2, :2] = (projection / scales[:, None, None])[:, None]
    tilted[..., 2, :2] = depth_row[:, None] * [[1], [-1]]
    tilted[..., 2:] = cross_matrices(tilted[..., 0]) @ tilted[..., 1:2]
    rotation = (towards[:, None] @ tilted).reshape(-1, 3, 3)
    position = (centres * (sizes / scales)[:, None]).repeat(2, 0)
    return Pose(rotation, position, np.zeros((len(position), 6, 6)))
