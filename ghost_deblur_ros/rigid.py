"""Poses and their uncertainty."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from ghost_deblur_ros.frame import Array


def cross_matrices(vectors: Array) -> Array:
    """(..., 3) -> (..., 3, 3), such that `cross_matrices(a) @ b` is a x b."""
    matrices = np.zeros((*vectors.shape, 3))
    matrices[..., [2, 0, 1], [1, 2, 0]], matrices[..., [1, 2, 0], [2, 0, 1]] = vectors, -vectors
    return matrices


def rotations(vectors: Array) -> Array:
    """(..., 3) axes times angles -> (..., 3, 3)."""
    angles, cross = np.linalg.norm(vectors, axis=-1)[..., None, None] / np.pi, cross_matrices(vectors)
    return np.eye(3) + np.sinc(angles) * cross + np.sinc(angles / 2) ** 2 / 2 * cross @ cross


def rotation_from_rpy(roll: float, pitch: float, yaw: float) -> Array:
    about_x, about_y, about_z = rotations(np.diag([roll, pitch, yaw]).astype(float))
    return about_z @ about_y @ about_x


def rotation_from_quaternion(xyzw: Array) -> Array:
    unit = xyzw / np.linalg.norm(xyzw)
    cross = cross_matrices(unit[:3])
    return np.eye(3) + 2 * unit[3] * cross + 2 * cross @ cross


def _twice(rotation: Array) -> Array:
    both = np.zeros((6, 6))
    both[:3, :3] = both[3:, 3:] = rotation
    return both


@dataclass(frozen=True, eq=False)
class Pose:
    """A child frame in its parent. The covariance is of position, then rotation about the parent's axes (REP 103)."""

    rotation: Array = field(default_factory=lambda: np.eye(3))
    position: Array = field(default_factory=lambda: np.zeros(3))
    covariance: Array = field(default_factory=lambda: np.zeros((6, 6)))

    @property
    def quaternion(self) -> Array:
        """x, y, z, w."""
        vector = cv2.Rodrigues(self.rotation)[0].ravel()
        angle = np.linalg.norm(vector)
        return np.append(vector * np.sinc(angle / (2 * np.pi)) / 2, np.cos(angle / 2))

    def apply(self, points: Array) -> Array:
        return points @ self.rotation.T + self.position

    def minus(self, other: "Pose") -> Array:
        """The difference, in the covariance's six terms."""
        return np.append(self.position - other.position, cv2.Rodrigues(self.rotation @ other.rotation.T)[0])

    def __matmul__(self, child: "Pose") -> "Pose":
        arm, lever, turned = self.rotation @ child.position, np.eye(6), _twice(self.rotation)
        lever[:3, 3:] = -cross_matrices(arm)
        covariance = lever @ self.covariance @ lever.T + turned @ child.covariance @ turned.T
        return Pose(self.rotation @ child.rotation, self.position + arm, covariance)

    def inverse(self) -> "Pose":
        back = self.rotation.T
        slopes = -_twice(back)
        slopes[:3, 3:] = -back @ cross_matrices(self.position)
        return Pose(back, -back @ self.position, slopes @ self.covariance @ slopes.T)
