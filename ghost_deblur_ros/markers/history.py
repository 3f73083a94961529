"""Where markers just were. It proposes places, and never supplies an id or a corner."""

import numpy as np

from ghost_deblur_ros.frame import Array
from ghost_deblur_ros.markers.marker import Marker

REMEMBERED_FRAMES = 5


class History:
    def __init__(self) -> None:
        self._last: dict[tuple[str, int], tuple[Array, int]] = {}  # outline, and its age in frames

    def __len__(self) -> int:
        return len(self._last)

    def missing(self, found: list[Marker]) -> list[Array]:
        """Where the markers that were not found again should be, going by how the others have moved."""
        outlines = {(marker.family, marker.id): marker.outline for marker in found}
        lost = [outline for key, (outline, _) in self._last.items() if key not in outlines]
        pairs = [(self._last[key][0], outline) for key, outline in outlines.items() if key in self._last]
        if not (lost and pairs):
            return lost
        before, after = np.mean(pairs, 2).swapaxes(0, 1)
        nearest = np.linalg.norm(np.mean(lost, 1)[:, None] - before, axis=2).argmin(1)
        return list(np.array(lost) + (after - before)[nearest, None])

    def remember(self, found: list[Marker]) -> None:
        seen = {(marker.family, marker.id): (marker.outline, 0) for marker in found}
        ages = [(key, age + 1) for key, (_, age) in self._last.items() if key not in seen]
        unseen = zip(ages, self.missing(found), strict=True)
        self._last = {key: (outline, age) for (key, age), outline in unseen if age < REMEMBERED_FRAMES} | seen
