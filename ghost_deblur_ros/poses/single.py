"""Both poses of each tag by itself."""

from dataclasses import replace

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.rigid import Pose
from ghost_deblur_ros.poses.noise import OWN_AND_SHIFT, excess_noise, size_noise
from ghost_deblur_ros.poses.planar import planar_poses
from ghost_deblur_ros.poses.solver import UNIT_TAG, Sighting, refine

UNIT_WHITENING = np.linalg.inv(np.linalg.cholesky(OWN_AND_SHIFT))


def solve_singly(sightings: list[Sighting], sizes: Array) -> tuple[list[Sighting], Pose, Array]:
    """The n sightings with the noise that their fit shows, their 2n poses, and the (n, 2) misfits of those.

    An error of size is one of range here, and is added afterwards: in the fit, a tag would shrink to hide a misfit.
    """
    rays = np.array([each.rays for each in sightings])
    whitening = UNIT_WHITENING @ np.array([each.to_pixels / each.noise for each in sightings])
    problems = (each.repeat(2, 0)[:, None] for each in (np.multiply.outer(sizes, UNIT_TAG), rays, whitening))
    poses, misfits = refine(planar_poses(rays, sizes), *problems)
    misfits = misfits.reshape(-1, 2)
    excess = excess_noise(misfits.min(1))

    size_shares = np.array([2 * size_noise(each.marker) / each.marker.side for each in sightings])
    in_range = poses.position * size_shares.repeat(2)[:, None]
    covariance = poses.covariance.copy()
    covariance[:, :3, :3] += in_range[:, :, None] * in_range[:, None]
    covariance *= excess.repeat(2)[:, None, None] ** 2
    pairs = zip(sightings, excess.tolist(), strict=True)
    sightings = [each if factor == 1 else replace(each, excess=factor) for each, factor in pairs]
    return sightings, Pose(poses.rotation, poses.position, covariance), misfits / excess[:, None] ** 2
