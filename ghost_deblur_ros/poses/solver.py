"""Weighted least squares for the pose of a rigid set of tags, with its covariance."""

from dataclasses import dataclass
from itertools import compress, repeat

import numpy as np

from ghost_deblur_ros.core.camera import Camera
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import side_of
from ghost_deblur_ros.core.rigid import Pose, cross_matrices, rotations
from ghost_deblur_ros.markers.marker import Marker
from ghost_deblur_ros.poses.noise import corner_covariances, corner_noise
from ghost_deblur_ros.poses.shutter import Motion

# A tag of size 1 in its own frame: x right, y up, z towards the viewer.
UNIT_TAG = np.array([[-0.5, 0.5, 0], [0.5, 0.5, 0], [0.5, -0.5, 0], [-0.5, -0.5, 0]])
MOST_STEPS = 12
SMALL_GAIN = 0.01
SMALLEST_ANGLE = 1e-5  # rad; a tag that looks smaller comes from an absurd calibration


@dataclass(frozen=True, eq=False)
class Sighting:
    marker: Marker
    rays: Array  # (4, 2)
    to_pixels: Array  # (8, 8): from errors of the rays
    pixel_angle: float  # rad
    camera: Camera
    velocity: Array  # (2,) px/s
    speed_error: float  # px/s
    excess: float = 1.0  # of its noise over the model's, as its own pose shows

    @property
    def noise(self) -> float:
        return self.excess * corner_noise(self.marker)


def sight(markers: list[Marker], corners: Array, camera: Camera, motion: Motion) -> list[Sighting]:
    """`corners` are the markers' without the shutter's skew. Leaves out those where the lens model does not hold."""
    rays, slopes = camera.rays(corners)
    to_pixels = np.einsum("ab,naij->naibj", np.eye(4), slopes).reshape(-1, 8, 8)
    angles = (1 / np.linalg.norm(slopes, axis=3).mean((1, 2))).tolist()
    usable = np.isfinite(rays).all((1, 2)) & (side_of(rays) > SMALLEST_ANGLE)
    columns = markers, rays, to_pixels, angles, repeat(camera), motion.velocities, repeat(motion.error)
    return list(compress(map(Sighting, *columns), usable))


def measurements(sightings: list[Sighting]) -> tuple[Array, Array]:
    """(n, 4, 2) rays, and the (n, 8, 8) whitening that turns their errors into independent ones of unit variance."""
    roots = np.linalg.cholesky(corner_covariances([each.marker for each in sightings]))
    to_pixels = np.array([each.to_pixels / each.excess for each in sightings])
    return np.array([each.rays for each in sightings]), np.linalg.solve(roots, to_pixels)


def errors(seen: Array, rays: Array, whitening: Array) -> Array:
    """(..., 4, 3) corners in the camera's frame -> (..., 8) errors in standard deviations."""
    differences = seen[..., :2] / np.maximum(seen[..., 2:], 1e-6) - rays
    return (whitening @ differences.reshape(*differences.shape[:-2], 8, 1))[..., 0]


def refine(starts: Pose, corners: Array, rays: Array, whitening: Array) -> tuple[Pose, Array]:
    """Levenberg-Marquardt on n problems of m tags each at once: n poses, and the tags' (n, m) misfits.

    `corners` is (n, m, 4, 3), in the frame whose pose is sought; `rays` and `whitening` are the sightings'.
    """
    rotation = starts.rotation.copy()
    position = starts.position.copy()
    damping = np.full(len(position), 1e-6)
    information = np.empty((len(position), 6, 6))
    arms = corners @ rotation.swapaxes(1, 2)[:, None]
    misfits = errors(arms + position[:, None, None], rays, whitening)
    active = np.arange(len(position))
    for _ in range(MOST_STEPS):
        slopes = (whitening[active] @ ray_slopes(arms[active], position[active])).reshape(len(active), -1, 6)
        information[active] = curvature = slopes.swapaxes(1, 2) @ slopes + 1e-6 * np.eye(6)
        gradient = slopes.swapaxes(1, 2) @ misfits[active].reshape(len(active), -1, 1)
        step = -np.linalg.solve(curvature * (1 + damping[active, None, None] * np.eye(6)), gradient)[..., 0]
        gains = -(step * gradient[..., 0]).sum(1) >= SMALL_GAIN
        active, step = active[gains], step[gains]
        if not len(active):
            break
        tried_rotation = rotations(step[:, 3:]) @ rotation[active]
        tried_position = position[active] + step[:, :3]
        tried_arms = corners[active] @ tried_rotation.swapaxes(1, 2)[:, None]
        tried_misfits = errors(tried_arms + tried_position[:, None, None], rays[active], whitening[active])
        better = (tried_misfits**2).sum((1, 2)) < (misfits[active] ** 2).sum((1, 2))
        damping[active] = np.where(better, damping[active] / 10, np.maximum(damping[active] * 30, 1e-2))
        moved = active[better]
        rotation[moved] = tried_rotation[better]
        position[moved] = tried_position[better]
        arms[moved] = tried_arms[better]
        misfits[moved] = tried_misfits[better]
    return Pose(rotation, position, np.linalg.inv(information)), (misfits**2).sum(2)


def with_range_error(poses: Pose, shares: Array | float) -> Pose:
    """A wrong size is a wrong range."""
    errors = poses.position * np.asarray(shares)[..., None]
    covariance = poses.covariance.copy()
    covariance[..., :3, :3] += errors[..., :, None] * errors[..., None, :]
    return Pose(poses.rotation, poses.position, covariance)


def ray_slopes(arms: Array, position: Array) -> Array:
    """(n, m, 8, 6): how the corners' rays move with the pose."""
    seen = arms + position[:, None, None]
    depth = np.maximum(seen[..., 2:], 1e-6)
    by_point = np.zeros((*seen.shape[:-1], 2, 3))
    by_point[..., [0, 1], [0, 1]] = 1 / depth
    by_point[..., 2] = -seen[..., :2] / depth**2
    return np.concatenate([by_point, -by_point @ cross_matrices(arms)], -1).reshape(*seen.shape[:2], 8, 6)
