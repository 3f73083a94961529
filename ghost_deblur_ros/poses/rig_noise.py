"""Learns from a body's misfit how large its tags' own errors are on this rig, and solves its pose under that noise."""

from dataclasses import dataclass

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.rigid import Pose, rotations
from ghost_deblur_ros.poses.noise import corner_covariances
from ghost_deblur_ros.poses.solver import Sighting, ray_slopes

PLACEMENT = 0.004  # tag sides by which a tag lies beside its place in the map, before the misfit tells
WHOLE_TAG = np.kron(np.ones((4, 4)), np.eye(2))
# Of the two kinds: the corners' noise, and the tags' placement.
TRUST = np.array([10.0, 4.0])  # in the usual sizes, as so many measurements
LEAST_VARIANCES = np.array([0.25, 0.0])  # over the usual ones
MEMORY = 0.8  # share of the evidence that lasts to the next frame
MOST_ROUNDS = 4
SETTLED = 1.5  # ratio of a variance to the last round's
TRUST_IN_FRAME = 10  # measurements
LEAST_SCALE = 0.5  # of the covariance; on real recordings, a map that fits well errs this much less than the model says


@dataclass(frozen=True, eq=False)
class Solution:
    """For each of several candidates."""

    poses: Pose
    misfits: Array  # squared standard deviations
    shared: Array  # each shared error, in its standard deviations
    shared_covariances: Array
    couplings: Array  # the pose's covariance with the shared errors


class RigNoise:
    """For one body and one camera. The variances are estimated as MacKay (1992) does."""

    def __init__(self) -> None:
        self._evidence = np.zeros((2, 2))  # each kind's sum of squares, and its degrees of freedom

    @property
    def variances(self) -> Array:
        return _variances(self._evidence)

    def solve(self, starts: Pose, corners: Array, sightings: list[Sighting], shared: Array) -> Solution:
        """One linear step from poses that fit already. `corners` is (n, 4, 3), and `shared` their `shared_errors`."""
        count = len(starts.position)
        to_pixels = np.array([each.to_pixels for each in sightings])
        arms = corners @ starts.rotation.swapaxes(1, 2)[:, None]
        seen = arms + starts.position[:, None, None]
        rays = seen[..., :2] / np.maximum(seen[..., 2:], 1e-6) - np.array([each.rays for each in sightings])
        errors = to_pixels @ rays.reshape(count, -1, 8, 1)
        by_pose = to_pixels @ ray_slopes(arms, starts.position)
        slopes = np.concatenate([by_pose, np.broadcast_to(shared, (count, *shared.shape))], 3)
        kinds = _tag_covariances(sightings)

        earlier = MEMORY * self._evidence
        for _ in range(MOST_ROUNDS):
            variances = self.variances
            step = _Step(errors, slopes, kinds, variances)
            self._evidence = earlier + step.evidence()
            if np.abs(np.log(self.variances / variances)).max() < np.log(SETTLED):
                break
        # One frame may be worse than those before it, as under a jolt.
        scales = (step.misfits + TRUST_IN_FRAME) / (8 * len(sightings) - 6 + TRUST_IN_FRAME)
        scales *= np.sqrt(variances[1]).clip(LEAST_SCALE, 1)
        poses = Pose(
            rotations(step.change[:, 3:6]) @ starts.rotation,
            starts.position + step.change[:, :3],
            step.covariance[:, :6, :6] * scales[:, None, None],
        )
        return Solution(poses, step.misfits, step.change[:, 6:], step.covariance[:, 6:, 6:], step.covariance[:, :6, 6:])


def _variances(evidence: Array) -> Array:
    squares, freedom = evidence
    return np.maximum((squares + TRUST) / (freedom + TRUST), LEAST_VARIANCES)


def _tag_covariances(sightings: list[Sighting]) -> Array:
    """(2, n, 8, 8): from the corners' noise, and from the tags' placement."""
    markers = [each.marker for each in sightings]
    excess = np.array([each.excess for each in sightings])
    placement = PLACEMENT * np.array([marker.side for marker in markers])
    return np.array(
        [corner_covariances(markers) * excess[:, None, None] ** 2, np.multiply.outer(placement**2, WHOLE_TAG)]
    )


class _Step:
    """Generalised least squares for the pose and the shared errors."""

    def __init__(self, errors: Array, slopes: Array, kinds: Array, variances: Array) -> None:
        self._kinds = kinds
        self._variances = variances
        count, _, _, terms = slopes.shape
        self._priors = np.append(np.full(6, 1e-6), np.ones(terms - 6))
        self._weights = np.linalg.inv(np.tensordot(variances, kinds, 1))
        self._weighted = self._weights @ slopes
        weighted = self._weighted.reshape(count, -1, terms).swapaxes(1, 2)
        self.covariance = np.linalg.inv(weighted @ slopes.reshape(count, -1, terms) + np.diag(self._priors))
        change = -self.covariance @ weighted @ errors.reshape(count, -1, 1)
        rest = errors + slopes @ change[:, None]
        self._pulls = self._weights @ rest
        self.change = change[..., 0]
        self.misfits = (rest * self._pulls).sum((1, 2, 3)) + self.change**2 @ self._priors

    def evidence(self) -> Array:
        """Each kind's sum of squares and degrees of freedom, from the candidate that fits best."""
        best = self.misfits.argmin()
        pulls = self._pulls[best]
        weighted = self._weighted[best]
        unexplained = self._weights - weighted @ self.covariance[best] @ weighted.swapaxes(1, 2)
        squares = self._variances**2 * (pulls * (self._kinds @ pulls)).sum((1, 2, 3))
        freedom = self._variances * (unexplained * self._kinds).sum((1, 2, 3))
        return np.array([squares, freedom])
