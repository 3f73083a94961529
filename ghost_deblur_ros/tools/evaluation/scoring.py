"""Counts detections against known markers."""

from dataclasses import dataclass, field

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import same_place, side_of
from ghost_deblur_ros.markers.marker import Marker


@dataclass
class Score:
    markers: int = 0
    wrong: int = 0
    size_errors: list[float] = field(default_factory=list)  # one for each marker found, as a share of its side

    def add(self, truth: list[tuple[int, Array]], found: list[Marker]) -> None:
        self.markers += len(truth)
        for marker in found:
            matches = [
                corners
                for marker_id, corners in truth
                if marker_id == marker.id and same_place(marker.corners, corners)
            ]
            if matches:
                self.size_errors.append(float(side_of(marker.corners) / side_of(matches[0]) - 1))
            else:
                self.wrong += 1

    @property
    def found_pct(self) -> float:
        return round(100 * len(self.size_errors) / max(self.markers, 1), 1)

    @property
    def median_size_error_pct(self) -> float:
        return round(100 * float(np.median(np.abs(self.size_errors))), 2) if self.size_errors else float("nan")
