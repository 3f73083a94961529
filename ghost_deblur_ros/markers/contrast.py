"""Keeps the AprilTag library, under a deadline, to the regions that have the contrast of a marker.

It otherwise spends up to half of its time on the outlines of noise and faint texture.
"""

from collections import deque

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import stacked
from ghost_deblur_ros.markers.marker import Marker

EVERYWHERE = 5  # grey levels between white and black; the library's own least contrast
USUAL = 25  # lost no tag in the pictures of docs/benchmarks.md; 40 did
SHARE_OF_MARKER = 0.4  # of the contrast of the faintest marker that it has found in recent frames
SHARE_OF_FRAME = 0.15  # of the frame's own contrast, for darkness and haze
FULL_SEARCH_EVERY = 0.25  # s; until then, a marker that is fainter still is left to the second look
REMEMBERED_FRAMES = 30
# Mixtures of an outline's corners: nine points around each corner, from the margin to the payload.
_ALONG = np.array([[-0.06, 0.06, 0.3], [1.06, 0.94, 0.7]])
_ACROSS, _DOWN = np.broadcast_arrays(_ALONG[:, None, :, None], _ALONG[None, :, None, :])
_PROBES = np.stack([(1 - _ACROSS) * (1 - _DOWN), _ACROSS * (1 - _DOWN), _ACROSS * _DOWN, (1 - _ACROSS) * _DOWN], -1)


class LeastContrast:
    def __init__(self) -> None:
        self._faintest: deque[float] = deque(maxlen=REMEMBERED_FRAMES)
        self._next_full_search = -np.inf

    def for_frame(self, grey: Array, now: float) -> int:
        if now >= self._next_full_search:
            self._next_full_search = now + FULL_SEARCH_EVERY
            return EVERYWHERE
        sample = np.sort(grey[::16, ::16], None, kind="stable")
        spread = int(sample[len(sample) * 95 // 100]) - int(sample[len(sample) * 5 // 100])
        least = min(USUAL, SHARE_OF_FRAME * spread, SHARE_OF_MARKER * min(self._faintest, default=255))
        return max(int(least), EVERYWHERE)

    def remember(self, grey: Array, markers: list[Marker]) -> None:
        """A marker's contrast is that of its faintest corner, since a shadow may lie across it."""
        points = (_PROBES.reshape(-1, 4) @ stacked([marker.outline for marker in markers])).round().astype(int)
        points = np.maximum(np.minimum(points, np.array(grey.shape[::-1]) - 1), 0)
        corners = grey[points[..., 1], points[..., 0]].reshape(-1, 9)
        self._faintest.append(int((corners.max(1) - corners.min(1)).min(initial=255)))
