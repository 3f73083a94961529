"""Both poses of each tag by itself."""

from dataclasses import replace

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.rigid import Pose
from ghost_deblur_ros.poses.noise import OWN_AND_SHIFT, excess_noise, size_noise
from ghost_deblur_ros.poses.planar import planar_poses
from ghost_deblur_ros.poses.shared_errors import PRINTED_SIZE
from ghost_deblur_ros.poses.solver import UNIT_TAG, Sighting, ray_slopes, refine, with_range_error

UNIT_WHITENING = np.linalg.inv(np.linalg.cholesky(OWN_AND_SHIFT))


def solve_singly(sightings: list[Sighting], sizes: Array, shared: Array) -> tuple[list[Sighting], Pose, Array]:
    """The n sightings with the noise that their fit shows, their 2n poses, and the (n, 2) misfits of those.

    `shared` is their `shared_errors`. These and an error of size widen the covariance afterwards: in the fit, a tag
    would shrink to hide a misfit.
    """
    rays = np.array([each.rays for each in sightings])
    from_pixels = UNIT_WHITENING / np.array([each.noise for each in sightings])[:, None, None]
    whitening = from_pixels @ np.array([each.to_pixels for each in sightings])
    corners, rays_twice, whitening = (
        each.repeat(2, 0)[:, None] for each in (np.multiply.outer(sizes, UNIT_TAG), rays, whitening)
    )
    poses, misfits = refine(planar_poses(rays, sizes), corners, rays_twice, whitening)
    misfits = misfits.reshape(-1, 2)
    excess = excess_noise(misfits.min(1))

    slopes = (whitening @ ray_slopes(corners @ poses.rotation.swapaxes(1, 2)[:, None], poses.position))[:, 0]
    shifts = poses.covariance @ slopes.swapaxes(1, 2) @ (from_pixels @ shared).repeat(2, 0)
    covariance = poses.covariance * excess.repeat(2)[:, None, None] ** 2 + shifts @ shifts.swapaxes(1, 2)
    size_shares = excess * [2 * size_noise(each.marker) / each.marker.side for each in sightings]
    poses = Pose(poses.rotation, poses.position, covariance)
    poses = with_range_error(poses, np.hypot(size_shares, PRINTED_SIZE).repeat(2))
    pairs = zip(sightings, excess.tolist(), strict=True)
    sightings = [each if factor == 1 else replace(each, excess=factor) for each, factor in pairs]
    return sightings, poses, misfits / excess[:, None] ** 2
