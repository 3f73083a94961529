"""Chooses between the two poses of a flat target, and keeps to that choice from frame to frame."""

from dataclasses import dataclass

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.rigid import Pose, rotation_vectors

MEMORY_NS = 10**9
TURN_PER_FRAME = 0.1  # rad, one standard deviation
STRONGEST_MEMORY = 12.0  # squared standard deviations: clearer pixels than this overrule the past
SAME_SOLUTION = 1.0  # squared standard deviations


@dataclass(frozen=True, eq=False)
class Estimate:
    pose: Pose  # its covariance takes in the chance that the alternative is right
    alternative: Pose | None = None
    ambiguity: float = 0.0  # the probability of the alternative, from 0 to 0.5


class Disambiguator:
    def __init__(self) -> None:
        self._last: dict[str, tuple[int, Array, float]] = {}  # stamp, rotation, and how firmly it counts

    def forget_before(self, stamp_ns: int) -> None:
        """Also forgets the future, which a looping bag leaves behind."""
        self._last = {name: last for name, last in self._last.items() if 0 <= stamp_ns - last[0] <= MEMORY_NS}

    def choose(self, names: list[str], solutions: Pose, misfits: Array, stamp_ns: int) -> list[Estimate]:
        """For n targets with (n, k) misfits and their n * k solutions. One with an empty name has no past."""
        count, each = misfits.shape
        rows = np.arange(count)
        costs = misfits + self._surprises(names, solutions.rotation.reshape(count, each, 3, 3))
        ranked = np.argsort(costs, 1) + each * rows[:, None]
        best = solutions[ranked[:, 0]]
        gaps = solutions[ranked[:, 1:]].minus(solutions[ranked[:, :1]])
        distinct = ((gaps @ np.linalg.inv(best.covariance)) * gaps).sum(2) > SAME_SOLUTION
        first_distinct = distinct.argmax(1)
        rivals = ranked[rows, 1 + first_distinct]
        gap = gaps[rows, first_distinct]
        leads = np.where(distinct.any(1), costs.ravel()[rivals] - costs.min(1), np.inf)
        chances = 0.5 - 0.5 * np.tanh(leads / 4)
        covariances = best.covariance + chances[:, None, None] * gap[:, :, None] * gap[:, None]

        firmness = leads.clip(STRONGEST_MEMORY / 2, STRONGEST_MEMORY).tolist()
        memories = zip(names, best.rotation, firmness, strict=True)
        self._last |= {name: (stamp_ns, rotation, firm) for name, rotation, firm in memories if name}
        poses = map(Pose, best.rotation, best.position, covariances)
        alternatives = (
            solutions[rival] if exists else None for rival, exists in zip(rivals.tolist(), distinct.any(1), strict=True)
        )
        return list(map(Estimate, poses, alternatives, chances.tolist()))

    def _surprises(self, names: list[str], rotation: Array) -> Array:
        unknown = 0, np.eye(3), 0.0
        _, last, firmness = zip(*(self._last.get(name, unknown) for name in names), strict=True)
        turns = rotation_vectors(rotation @ np.array(last).swapaxes(1, 2)[:, None]) / TURN_PER_FRAME
        return np.minimum((turns**2).sum(2), np.array(firmness)[:, None])
