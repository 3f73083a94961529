"""Solves all visible tags of a rigid body jointly, leaving out those that do not fit."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.rigid import Pose, stacked_poses
from ghost_deblur_ros.poses.noise import shared_shift
from ghost_deblur_ros.poses.planar import planar_poses
from ghost_deblur_ros.poses.rig_noise import RigNoise, Solution
from ghost_deblur_ros.poses.shared_errors import LENS, PRINTED_SIZE, CameraErrors, shared_errors
from ghost_deblur_ros.poses.shutter import Readout
from ghost_deblur_ros.poses.solver import Sighting, measurements, refine, with_range_error
from ghost_deblur_ros.poses.tag_map import Body

SEED_TAGS = 3
LOCAL_ERROR = 0.04  # tag sides of a surveyed tag's sigma that are left to the misfit; the rest is drift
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


class BodyLocator:
    """For one body and one camera's frames."""

    def __init__(self, body: Body) -> None:
        self._body = body
        self.noise = RigNoise()

    def __call__(self, sightings: list[Sighting], shape: tuple[int, ...], known: CameraErrors) -> Solution | None:
        fits, seen = fit_body(self._body, sightings, known.readout)
        if not fits:
            return None
        fits = _best_two(fits)
        tags = [self._body[each.marker.family, each.marker.id] for each in seen]
        corners = np.array([tag.corners for tag in tags])
        middle = corners.mean((0, 1))
        starts = stacked_poses([fit.pose @ Pose(position=middle) for fit in fits])
        # Where they should be, not where they were seen: or a shorter focal length would shrink their noise too.
        in_camera = fits[0].pose.apply(corners)
        pixels = seen[0].camera.project(in_camera[..., :2] / in_camera[..., 2:])
        solution = self.noise.solve(starts, corners - middle, seen, shared_errors(seen, pixels, shape, known.readout))

        # What no misfit can show: the middle of a smear, the printed size, and a survey's drift.
        turn = np.median([shared_shift(each.marker) * each.pixel_angle for each in seen])
        camera = Pose(covariance=np.diag([0, 0, 0, 1, 1, 1]) * turn**2)
        drift = np.mean([tag.sigma**2 - (LOCAL_ERROR * tag.size) ** 2 for tag in tags], 0).clip(0)
        origin = Pose(position=-middle, covariance=np.diag([*drift, 0, 0, 0]))
        # A poor lens only widens the covariance. Fitted afresh in each frame, it would chase the map's errors.
        by_lens = solution.couplings[..., LENS] * np.sqrt(known.lens.factors**2 - 1)
        poses = replace(solution.poses, covariance=solution.poses.covariance + by_lens @ by_lens.swapaxes(1, 2))
        if not any(tag.sigma.any() for tag in tags):  # a survey has measured its map in the prints' own size
            poses = with_range_error(poses, PRINTED_SIZE)
        return replace(solution, poses=stacked_poses([camera @ poses[index] @ origin for index in range(len(fits))]))


def fit_body(body: Body, sightings: list[Sighting], readout: Readout) -> tuple[list[Fit], list[Sighting]]:
    """Candidate poses, and the sightings that they rest on; none if no majority of the tags agrees."""
    seen = [each for each in sightings if (each.marker.family, each.marker.id) in body]
    seen.sort(key=lambda each: -each.marker.side)
    fits = fit_all(body, seen)
    inliers = seen
    while fits and not _all_agree(fits, inliers, readout):
        if 2 * (len(inliers) - 1) <= len(seen):
            return [], []
        # A large misplaced tag pulls the fit to itself, so the worst misfit need not be the culprit.
        worst = np.argsort(-min(fits, key=lambda fit: fit.misfit).misfits)[:4]
        subsets = [inliers[:index] + inliers[index + 1 :] for index in sorted({0, *worst})]
        trials = [(fit_all(body, subset), subset) for subset in subsets]
        fits, inliers = min(trials, key=lambda trial: min((fit.misfit for fit in trial[0]), default=np.inf))
    return fits, inliers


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


def _best_two(fits: list[Fit]) -> list[Fit]:
    """The best and another that may be right, or else the best twice."""
    best, *others = sorted(fits, key=lambda fit: fit.misfit)
    rivals = (
        fit
        for fit in others
        if fit.misfit < 2 * best.misfit + OUTLIER_MISFIT and np.abs(fit.pose.rotation - best.pose.rotation).max() > 0.01
    )
    return [best, next(rivals, best)]


def _all_agree(fits: list[Fit], seen: list[Sighting], readout: Readout) -> bool:
    skew = readout.sigma * math.hypot(*seen[0].velocity) / 2  # px at the top and the bottom of the frame
    slack = np.array([(SURVEY_ERROR * each.marker.side + skew) / each.noise for each in seen])
    return bool((min(fits, key=lambda fit: fit.misfit).misfits < OUTLIER_MISFIT + 2 * slack**2).all())
