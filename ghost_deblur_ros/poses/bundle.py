"""Solves all visible tags of a rigid body jointly, leaving out those that do not fit."""

from dataclasses import dataclass

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.rigid import Pose, stacked_poses
from ghost_deblur_ros.poses.noise import shared_shift
from ghost_deblur_ros.poses.planar import planar_poses
from ghost_deblur_ros.poses.solver import Sighting, measurements, refine
from ghost_deblur_ros.poses.tag_map import Body

SEED_TAGS = 3
TRUST_IN_NOISE_MODEL = 10  # as many measurements
# A tag is out of place if it is off by more than all of these allow together.
OUTLIER_MISFIT = 40.0  # squared standard deviations
SURVEY_ERROR = 0.05  # tag sides


@dataclass(frozen=True, eq=False)
class Fit:
    pose: Pose
    misfits: Array  # per tag, the squared error in standard deviations

    @property
    def misfit(self) -> float:
        return float(self.misfits.sum())


def fit_body(body: Body, sightings: list[Sighting]) -> list[Fit]:
    """Candidate poses; none if no majority of the tags agrees."""
    seen = [each for each in sightings if (each.marker.family, each.marker.id) in body]
    seen.sort(key=lambda each: -each.marker.side)
    fits = fit_all(body, seen)
    inliers = seen
    while fits and not _all_agree(fits, inliers):
        if 2 * (len(inliers) - 1) <= len(seen):
            return []
        # A large misplaced tag pulls the fit to itself, so the worst misfit need not be the culprit.
        worst = np.argsort(-min(fits, key=lambda fit: fit.misfit).misfits)[:4]
        subsets = [inliers[:index] + inliers[index + 1 :] for index in sorted({0, *worst})]
        trials = [(fit_all(body, subset), subset) for subset in subsets]
        fits, inliers = min(trials, key=lambda trial: min((fit.misfit for fit in trial[0]), default=np.inf))
    return [_with_true_covariance(fit, inliers) for fit in fits]


def fit_all(body: Body, seen: list[Sighting]) -> list[Fit]:
    if not seen:
        return []
    tags = [body[each.marker.family, each.marker.id] for each in seen]
    rays, whitening = measurements(seen)
    corners = np.array([tag.corners for tag in tags])
    middle = corners.mean((0, 1))  # solving about a distant origin would be ill-conditioned
    seeds = planar_poses(rays[:SEED_TAGS], np.array([tag.size for tag in tags[:SEED_TAGS]]))
    count = len(seeds.position)
    starts = [seeds[index] @ tags[index // 2].pose.inverse() @ Pose(position=middle) for index in range(count)]
    problems = (each[None].repeat(count, 0) for each in (corners - middle, rays, whitening))
    poses, misfits = refine(stacked_poses(starts), *problems)
    return [Fit(poses[index] @ Pose(position=-middle), misfits[index]) for index in range(count)]


def _all_agree(fits: list[Fit], seen: list[Sighting]) -> bool:
    slack = np.array([SURVEY_ERROR * each.marker.side / each.noise for each in seen])
    return bool((min(fits, key=lambda fit: fit.misfit).misfits < OUTLIER_MISFIT + 2 * slack**2).all())


def _with_true_covariance(fit: Fit, seen: list[Sighting]) -> Fit:
    """Several tags show how large their errors really are, the map's included; but shared errors do not average out."""
    scale = (fit.misfit + TRUST_IN_NOISE_MODEL) / (8 * len(seen) - 6 + TRUST_IN_NOISE_MODEL)
    turn = np.median([shared_shift(each.marker) * each.pixel_angle for each in seen])
    camera = Pose(covariance=np.diag([0, 0, 0, 1, 1, 1]) * turn**2)
    return Fit(camera @ Pose(fit.pose.rotation, fit.pose.position, fit.pose.covariance * scale), fit.misfits)
