"""Chooses between the two poses of a flat target, and keeps to that choice from frame to frame."""

from dataclasses import dataclass, replace

import numpy as np

from ghost_deblur_ros.poses.solver import Fit
from ghost_deblur_ros.rigid import Pose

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
        self._last: dict[str, tuple[int, Pose, float]] = {}

    def forget_before(self, stamp_ns: int) -> None:
        """Also forgets the future, which a looping bag leaves behind."""
        self._last = {name: last for name, last in self._last.items() if 0 <= stamp_ns - last[0] <= MEMORY_NS}

    def choose(self, name: str, fits: list[Fit], stamp_ns: int) -> Estimate:
        costs = np.array([fit.misfit + self._surprise(name, fit.pose) for fit in fits])
        best, *others = np.argsort(costs)
        pose, estimate, certainty = fits[best].pose, Estimate(fits[best].pose), STRONGEST_MEMORY
        for other in others:
            gap = fits[other].pose.minus(pose)
            if gap @ np.linalg.solve(pose.covariance, gap) > SAME_SOLUTION:
                certainty = min(float(costs[other] - costs[best]), STRONGEST_MEMORY)
                chance = 0.5 - 0.5 * float(np.tanh((costs[other] - costs[best]) / 4))
                widened = replace(pose, covariance=pose.covariance + chance * np.outer(gap, gap))
                estimate = Estimate(widened, fits[other].pose, chance)
                break
        self._last[name] = stamp_ns, pose, certainty
        return estimate

    def _surprise(self, name: str, pose: Pose) -> float:
        if name not in self._last:
            return 0.0
        _, last, certainty = self._last[name]
        turn = np.linalg.norm(pose.minus(last)[3:]) / TURN_PER_FRAME
        return float(min(turn**2, max(certainty, STRONGEST_MEMORY / 2)))
