"""Weighted least squares for the pose of a rigid set of tags, with its covariance."""

from dataclasses import dataclass

import cv2
import numpy as np

from ghost_deblur_ros.camera import Camera
from ghost_deblur_ros.frame import Array
from ghost_deblur_ros.markers.marker import Marker
from ghost_deblur_ros.poses.noise import corner_covariance
from ghost_deblur_ros.rigid import Pose, cross_matrices, rotations

# A tag of size 1 in its own frame: x right, y up, z towards the viewer.
UNIT_TAG = np.array([[-0.5, 0.5, 0], [0.5, 0.5, 0], [0.5, -0.5, 0], [-0.5, -0.5, 0]])
MOST_STEPS, SMALL_GAIN = 12, 0.01
# OpenCV's planar solver is unstable for a tag that is exactly square on, so it is given one that is turned.
ASKEW = rotations(np.array([0.0, 0.0, 0.3]))


@dataclass(frozen=True, eq=False)
class Sighting:
    marker: Marker
    rays: Array  # (4, 2)
    whitening: Array  # (8, 8): turns errors of the rays into independent errors of unit variance
    pixel_angle: float  # rad

    def planar_poses(self, size: float) -> list[Pose]:
        """The two poses that give a flat square nearly the same picture: tilted this way, or that."""
        _, vectors, positions, _ = cv2.solvePnPGeneric(
            UNIT_TAG @ ASKEW * (1, -1, 1), self.rays, np.eye(3), None, flags=cv2.SOLVEPNP_IPPE
        )
        poses = [
            Pose(cv2.Rodrigues(v)[0] * (1, -1, -1) @ ASKEW.T, p.ravel() * size)
            for v, p in zip(vectors, positions, strict=True)
        ]
        return [pose for pose in poses if np.isfinite(pose.rotation).all() and pose.position[2] > 0]


@dataclass(frozen=True, eq=False)
class Fit:
    pose: Pose
    misfits: Array  # per tag, the squared error in standard deviations

    @property
    def misfit(self) -> float:
        return float(self.misfits.sum())


def sight(markers: list[Marker], camera: Camera) -> list[Sighting]:
    """Leaves out markers that lie where the lens model does not hold."""
    if not markers:
        return []
    rays, slopes = camera.rays(np.array([marker.corners for marker in markers]))
    to_pixels = np.einsum("ab,naij->naibj", np.eye(4), slopes).reshape(-1, 8, 8)
    whitening = np.linalg.solve(np.linalg.cholesky([corner_covariance(marker) for marker in markers]), to_pixels)
    angles = (1 / np.linalg.norm(slopes, axis=3).mean((1, 2))).tolist()
    return [
        Sighting(*each) for each in zip(markers, rays, whitening, angles, strict=True) if np.isfinite(each[1]).all()
    ]


def errors(seen: Array, rays: Array, whitening: Array) -> Array:
    """(..., 4, 3) corners in the camera's frame -> (..., 8) errors in standard deviations."""
    differences = seen[..., :2] / np.maximum(seen[..., 2:], 1e-6) - rays
    return (whitening @ differences.reshape(*differences.shape[:-2], 8, 1))[..., 0]


def refine(starts: list[Pose], corners: Array, sightings: list[list[Sighting]]) -> list[Fit]:
    """Solves n problems of m tags each at once. `corners` is (n, m, 4, 3), in the frame whose pose is sought."""
    rays = np.array([[each.rays for each in problem] for problem in sightings])
    whitening = np.array([[each.whitening for each in problem] for problem in sightings])
    rotation, position = np.array([s.rotation for s in starts]), np.array([s.position for s in starts])
    count, damping = len(starts), np.full(len(starts), 1e-6)

    def misfits_at(rotation: Array, position: Array) -> tuple[Array, Array]:
        arms = corners @ rotation.swapaxes(1, 2)[:, None]
        return arms, errors(arms + position[:, None, None], rays, whitening)

    arms, misfits = misfits_at(rotation, position)
    for _ in range(MOST_STEPS):
        slopes = (whitening @ _ray_slopes(arms, position)).reshape(count, -1, 6)
        information = slopes.swapaxes(1, 2) @ slopes + 1e-6 * np.eye(6)
        gradient = slopes.swapaxes(1, 2) @ misfits.reshape(count, -1, 1)
        step = -np.linalg.solve(information * (1 + damping[:, None, None] * np.eye(6)), gradient)[..., 0]
        if (-(step * gradient[..., 0]).sum(1) < SMALL_GAIN).all():
            break
        tried = rotations(step[:, 3:]) @ rotation, position + step[:, :3]
        tried_arms, tried_misfits = misfits_at(*tried)
        better = (tried_misfits**2).sum((1, 2)) < (misfits**2).sum((1, 2))
        rotation[better], position[better] = tried[0][better], tried[1][better]
        arms[better], misfits[better] = tried_arms[better], tried_misfits[better]
        damping = np.where(better, damping / 10, np.maximum(damping * 30, 1e-2))
    covariances = np.linalg.inv(information)
    return [Fit(Pose(rotation[i], position[i], covariances[i]), (misfits[i] ** 2).sum(1)) for i in range(count)]


def _ray_slopes(arms: Array, position: Array) -> Array:
    """(n, m, 8, 6): how the corners' rays move with the pose."""
    seen = arms + position[:, None, None]
    depth = np.maximum(seen[..., 2:], 1e-6)
    by_point = np.zeros((*seen.shape[:-1], 2, 3))
    by_point[..., [0, 1], [0, 1]], by_point[..., 2] = 1 / depth, -seen[..., :2] / depth**2
    return np.concatenate([by_point, -by_point @ cross_matrices(arms)], -1).reshape(*seen.shape[:2], 8, 6)
