"""Poses and their uncertainty."""

from dataclasses import dataclass, field
from typing import Any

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


def quaternions(matrices: Array) -> Array:
    """(..., 3, 3) rotations -> (..., 4): x, y, z and a w that is not negative."""
    rotation = matrices.reshape(-1, 3, 3)
    trace = np.einsum("nii->n", rotation)
    outer = np.empty((len(rotation), 4, 4))  # four times the quaternion's outer product with itself
    outer[:, :3, :3] = rotation + rotation.swapaxes(1, 2) + (1 - trace)[:, None, None] * np.eye(3)
    outer[:, 3, :3] = outer[:, :3, 3] = rotation[:, [2, 0, 1], [1, 2, 0]] - rotation[:, [1, 2, 0], [2, 0, 1]]
    outer[:, 3, 3] = 1 + trace
    largest = outer[np.arange(len(outer)), np.einsum("nii->ni", outer).argmax(1)]
    unit = largest / np.copysign(np.linalg.norm(largest, axis=1), largest[:, 3])[:, None]
    return unit.reshape(*matrices.shape[:-2], 4)


def rotation_vectors(matrices: Array) -> Array:
    """The inverse of `rotations`."""
    unit = quaternions(matrices)
    half_angles = np.arctan2(np.linalg.norm(unit[..., :3], axis=-1, keepdims=True), unit[..., 3:])
    return 2 * unit[..., :3] / np.sinc(half_angles / np.pi)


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
    """A child frame in its parent. The covariance is of position, then rotation about the parent's axes (REP 103).

    With leading axes it is many poses, which can be indexed and subtracted.
    """

    rotation: Array = field(default_factory=lambda: np.eye(3))
    position: Array = field(default_factory=lambda: np.zeros(3))
    covariance: Array = field(default_factory=lambda: np.zeros((6, 6)))

    @property
    def quaternion(self) -> Array:
        """x, y, z, w."""
        return quaternions(self.rotation)

    def apply(self, points: Array) -> Array:
        return points @ self.rotation.T + self.position

    def minus(self, other: "Pose") -> Array:
        """The difference, in the covariance's six terms."""
        turn = rotation_vectors(self.rotation @ other.rotation.swapaxes(-1, -2))
        return np.concatenate([self.position - other.position, turn], -1)

    def __getitem__(self, index: Any) -> "Pose":
        return Pose(self.rotation[index], self.position[index], self.covariance[index])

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


def stacked_poses(poses: list[Pose]) -> Pose:
    return Pose(
        *(np.array(part) for part in zip(*((p.rotation, p.position, p.covariance) for p in poses), strict=True))
    )
