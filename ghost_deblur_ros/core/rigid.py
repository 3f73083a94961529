"""Poses and their uncertainty."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ghost_deblur_ros.core.frame import Array


def cross_matrices(vectors: Array) -> Array:
    """(..., 3) -> (..., 3, 3), such that `cross_matrices(a) @ b` is a x b."""
    matrices = np.zeros((*vectors.shape, 3))
    matrices[..., [2, 0, 1], [1, 2, 0]] = vectors
    matrices[..., [1, 2, 0], [2, 0, 1]] = -vectors
    return matrices


def rotations(vectors: Array) -> Array:
    """(..., 3) axes times angles -> (..., 3, 3)."""
    return _rotation().from_rotvec(vectors.reshape(-1, 3)).as_matrix().reshape(*vectors.shape, 3)


def rotation_vectors(matrices: Array) -> Array:
    """The inverse of `rotations`."""
    return _rotation().from_matrix(matrices.reshape(-1, 3, 3)).as_rotvec().reshape(matrices.shape[:-1])


def rotation_from_rpy(roll: float, pitch: float, yaw: float) -> Array:
    return _rotation().from_euler("xyz", [roll, pitch, yaw]).as_matrix()


def rotation_from_quaternion(xyzw: Array) -> Array:
    return _rotation().from_quat(xyzw).as_matrix()


def _rotation() -> Any:
    """Importing it takes as long as all the rest of a command that needs no poses."""
    from scipy.spatial.transform import Rotation

    return Rotation


def _twice(rotation: Array) -> Array:
    both = np.zeros((6, 6))
    both[:3, :3] = both[3:, 3:] = rotation
    return both


@dataclass(frozen=True, eq=False)
class Pose:
    """A child frame in its parent. The covariance is of position, then rotation about the parent's axes (REP 103).

    With leading axes it is many poses, which can be indexed and subtracted.
    """

    rotation: Array = field(default_factory=lambda: np.eye(3))
    position: Array = field(default_factory=lambda: np.zeros(3))
    covariance: Array = field(default_factory=lambda: np.zeros((6, 6)))

    @property
    def quaternion(self) -> Array:
        """x, y, z and a w that is not negative."""
        unit = _rotation().from_matrix(self.rotation).as_quat()
        return np.where(unit[..., 3:] < 0, -unit, unit)

    def apply(self, points: Array) -> Array:
        return points @ self.rotation.T + self.position

    def minus(self, other: "Pose") -> Array:
        """The difference, in the covariance's six terms."""
        turn = rotation_vectors(self.rotation @ other.rotation.swapaxes(-1, -2))
        return np.concatenate([self.position - other.position, turn], -1)

    def __getitem__(self, index: Any) -> "Pose":
        return Pose(self.rotation[index], self.position[index], self.covariance[index])

    def __matmul__(self, child: "Pose") -> "Pose":
        arm = self.rotation @ child.position
        lever = np.eye(6)
        turned = _twice(self.rotation)
        lever[:3, 3:] = -cross_matrices(arm)
        covariance = lever @ self.covariance @ lever.T + turned @ child.covariance @ turned.T
        return Pose(self.rotation @ child.rotation, self.position + arm, covariance)

    def inverse(self) -> "Pose":
        back = self.rotation.T
        slopes = -_twice(back)
        slopes[:3, 3:] = -back @ cross_matrices(self.position)
        return Pose(back, -back @ self.position, slopes @ self.covariance @ slopes.T)


def stacked_poses(poses: list[Pose]) -> Pose:
    return Pose(
        np.array([pose.rotation for pose in poses]),
        np.array([pose.position for pose in poses]),
        np.array([pose.covariance for pose in poses]),
    )
