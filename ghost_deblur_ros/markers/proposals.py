"""Proposes places that look like markers, from the finder's heat map over an image pyramid."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import side_of, stacked
from ghost_deblur_ros.markers import quad_encoding

Network = Callable[[Array], Array]

VGA = 640 * 480
# A larger image has more chances of a false place and no more markers, so it needs a surer one.
LEAST_LOGIT_AT_VGA = 1.25
LOGIT_PER_LOG_AREA = 0.7
LEAST_LOGIT = 0.5
MOST_CELLS = 2000
MOST_OVERLAP = 0.42  # intersection over union of two squares that are `geometry.same_place`
PYRAMID_STEP = 2.5
SQUEEZE = 2.5
LEAST_ELONGATION = 1.5  # squarer markers need no squeezing
SIDE_MULTIPLE = 16
STRIP_MARGIN = 32  # px of context above and below a strip


@dataclass(frozen=True)
class Proposals:
    quads: Array  # (n, 4, 2), the likeliest first
    logits: Array


NO_PROPOSALS = Proposals(stacked([]), np.zeros(0))


def pyramid_of(grey: Array) -> list[Array]:
    """From the frame itself down to a level that the largest marker fills."""
    levels = [grey]
    while min(levels[-1].shape) >= quad_encoding.LARGEST_SIDE:
        half = cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        levels.append(cv2.resize(half, None, fx=2 / PYRAMID_STEP, fy=2 / PYRAMID_STEP, interpolation=cv2.INTER_LINEAR))
    return levels


def strips_of(grey: Array) -> list[range]:
    """Bands of rows, each with about as many pixels as VGA."""
    height = len(grey)
    rows = -(-height // (-(-grey.size // VGA) * SIDE_MULTIPLE)) * SIDE_MULTIPLE
    return [range(top, min(top + rows, height)) for top in range(0, height, rows)]


def propose(finder: Network, pyramid: list[Array], finest_rows: range) -> Proposals:
    """The finest level takes five sixths of the time, and is searched only in `finest_rows`."""
    found = []
    for level in pyramid:
        quads, logits = _find(finder, level, finest_rows if level is pyramid[0] else range(len(level)))
        found.append(((quads + 0.5) * np.divide(pyramid[0].shape, level.shape)[::-1] - 0.5, logits))
    quads, logits = (np.concatenate(each) for each in zip(*found, strict=True))
    # Several cells see each marker, and the surest speaks for it.
    sides = side_of(quads)[:, None]
    boxes = np.hstack([quads.mean(1) - sides / 2, sides, sides])
    kept = np.array(cv2.dnn.NMSBoxes(boxes.tolist(), logits.tolist(), 0, MOST_OVERLAP, top_k=MOST_CELLS), int).ravel()
    return Proposals(quads[kept], logits[kept])


def propose_steep(finder: Network, grey: Array) -> Array:
    """Quads of markers seen at a flat angle, which look squarer once the frame is squeezed along their length."""
    height, width = grey.shape
    found = []
    for size in ((math.ceil(width / SQUEEZE), height), (width, math.ceil(height / SQUEEZE))):
        squeezed = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
        quads = propose(finder, pyramid_of(squeezed), range(len(squeezed))).quads
        found.append((quads + 0.5) * np.divide((width, height), size) - 0.5)
    quads = np.concatenate(found)
    return quads[are_steep(quads)]


def are_steep(quads: Array) -> Array:
    longest, shortest = np.linalg.svd(quads - quads.mean(1, keepdims=True), compute_uv=False).T
    return longest > LEAST_ELONGATION * shortest


def _find(finder: Network, level: Array, wanted_rows: range) -> tuple[Array, Array]:
    top = max(wanted_rows.start - STRIP_MARGIN, 0)
    strip = cv2.LUT(level[top : wanted_rows.stop + STRIP_MARGIN], quad_encoding.LOG_BRIGHTNESS)
    below, right = (-side % SIDE_MULTIPLE for side in strip.shape)
    heat = finder(cv2.copyMakeBorder(strip, 0, below, 0, right, cv2.BORDER_REPLICATE)[None, :, :, None])[0]
    heat = heat[(wanted_rows.start - top) // quad_encoding.STRIDE : -((top - wanted_rows.stop) // quad_encoding.STRIDE)]
    least = max(LEAST_LOGIT_AT_VGA + LOGIT_PER_LOG_AREA * np.log(level.size / VGA), LEAST_LOGIT)
    rows, columns = np.nonzero(heat[..., 0] > least)
    if not len(rows):
        return np.zeros((0, 4, 2)), np.zeros(0)
    cells = heat[rows, columns]
    centres = quad_encoding.cell_centres(rows + wanted_rows.start // quad_encoding.STRIDE, columns)
    quads = quad_encoding.decode(cells[:, 1:], centres)
    trained_for = side_of(quads) < quad_encoding.LARGEST_SIDE
    return quads[trained_for], cells[trained_for, 0]
