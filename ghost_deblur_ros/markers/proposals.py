"""Proposes places that look like markers, from the finder's heat map over an image pyramid."""

from collections.abc import Callable

import cv2
import numpy as np

from ghost_deblur_ros.frame import Array
from ghost_deblur_ros.geometry import first_at_each_spot, side_of
from ghost_deblur_ros.markers import places

Network = Callable[[Array], Array]

# A larger image has more chances of a false place and no more markers, so it needs a surer one.
LEAST_LOGIT_AT_VGA, LOGIT_PER_LOG_AREA, LEAST_LOGIT = 1.25, 0.7, 0.5
LOGIT_IN_BRIEF = 2.0
MOST_CELLS = 2000
PYRAMID_STEP, SIDE_MULTIPLE = 2.5, 16


def propose(finder: Network, grey: Array, in_brief: bool = False) -> Array:
    """(n, 4, 2) outlines, the likeliest first. `in_brief` takes a sixth of the time: only sure ones, from 25 px."""
    found, level = [], _shrunk(grey) if in_brief else grey
    while True:
        quads, logits = _find(finder, level, LOGIT_IN_BRIEF * in_brief)
        found.append(((quads + 0.5) * np.divide(grey.shape, level.shape)[::-1] - 0.5, logits))
        if min(level.shape) < places.LARGEST_SIDE:
            break
        level = _shrunk(level)
    quads, logits = (np.concatenate(each) for each in zip(*found, strict=True))
    quads = quads[np.argsort(-logits)[:MOST_CELLS]]
    return quads[first_at_each_spot(quads)]  # several cells see each marker; the surest speaks for it


def _shrunk(level: Array) -> Array:
    half = cv2.resize(level, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(half, None, fx=2 / PYRAMID_STEP, fy=2 / PYRAMID_STEP, interpolation=cv2.INTER_LINEAR)


def _find(finder: Network, grey: Array, strictness: float) -> tuple[Array, Array]:
    below, right = (-side % SIDE_MULTIPLE for side in grey.shape)
    padded = cv2.copyMakeBorder(cv2.LUT(grey, places.LOG_BRIGHTNESS), 0, below, 0, right, cv2.BORDER_REPLICATE)
    heat = finder(padded[None, :, :, None])[0]
    least = max(LEAST_LOGIT_AT_VGA + LOGIT_PER_LOG_AREA * np.log(grey.size / (640 * 480)), LEAST_LOGIT)
    rows, columns = np.nonzero(heat[..., 0] > least + strictness)
    quads = places.decode(heat[rows, columns, 1:], places.cell_centres(rows, columns))
    trained_for = side_of(quads) < places.LARGEST_SIDE
    return quads[trained_for], heat[rows, columns, 0][trained_for]
