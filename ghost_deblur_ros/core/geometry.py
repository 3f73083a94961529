"""Quadrilaterals: (4, 2) arrays of x and y, clockwise from the top left, with pixel centres at whole numbers."""

from collections.abc import Sequence

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array

UNIT_SQUARE = np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]])
NEXT_CORNER = [1, 2, 3, 0]
SAME_CENTRE = 0.35  # sides; neighbouring markers lie at least one apart, or half of one at a steep tilt
SAME_SIZE = 1.6  # ratio of sides; a nested marker is smaller still


def homography(source: Array, target: Array) -> Array:
    return cv2.getPerspectiveTransform(source.astype(np.float32), target.astype(np.float32))


def homographies(source: Array, targets: Array) -> Array:
    """(n, 3, 3): from one quad to each of (n, 4, 2) others."""
    return np.reshape([homography(source, target) for target in targets], (-1, 3, 3))


def transformed(matrix: Array, points: Array) -> Array:
    """One matrix for any points, or (n, 3, 3) matrices for (n, m, 2) points."""
    if matrix.ndim == 3:
        projected = points @ matrix[:, :, :2].swapaxes(1, 2) + matrix[:, None, :, 2]
    else:
        projected = points @ matrix[:, :2].T + matrix[:, 2]
    return projected[..., :2] / projected[..., 2:]


def side_of(quads: Array) -> Array:
    """The side of a square of equal area; takes (..., 4, 2)."""
    a = quads[..., 2, :] - quads[..., 0, :]
    b = quads[..., 3, :] - quads[..., 1, :]
    return np.sqrt(np.abs(a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]) / 2)


def scaled(quad: Array, factor: float) -> Array:
    """The square grown about its centre in its own plane, so with perspective."""
    if factor == 1:
        return quad
    return transformed(homography(UNIT_SQUARE, quad), (UNIT_SQUARE - 0.5) * factor + 0.5)


def overhang(quads: Array, shape: tuple[int, ...]) -> Array:
    """How far each of (..., 4, 2) reaches beyond an image of this shape, in its own sides."""
    beyond = np.maximum(-quads, quads - shape[1::-1]).max((-2, -1))
    return np.maximum(beyond, 0) / np.maximum(side_of(quads), 1e-6)


def parallelogram(quad: Array) -> Array:
    alternating = np.array([[1], [-1], [1], [-1]])
    return quad - alternating * (alternating * quad).mean(0)


def stacked(quads: Sequence[Array]) -> Array:
    """(n, 4, 2), also of none."""
    return np.array(quads, float).reshape(-1, 4, 2)


def same_place(quads: Array, others: Array) -> Array:
    """Whether they have about the same centre and size. The leading axes of the two broadcast."""
    offsets = quads.mean(-2) @ (1, 1j) - others.mean(-2) @ (1, 1j)
    sides = side_of(quads), side_of(others)
    larger = np.maximum(*sides)
    smaller = np.minimum(*sides)
    return (np.abs(offsets) < SAME_CENTRE * larger) & (larger < SAME_SIZE * smaller)


def first_at_each_place(quads: Array) -> list[int]:
    kept = np.ones(len(quads), bool)
    earlier, later = np.nonzero(np.triu(same_place(quads[:, None], quads), 1))
    for first, second in zip(earlier.tolist(), later.tolist(), strict=True):
        if kept[first]:
            kept[second] = False
    return np.flatnonzero(kept).tolist()


def are_inside(points: Array, quads: Array) -> Array:
    """Whether each of (m, 2) points lies within any of the clockwise, convex quads."""
    normals = (quads[:, NEXT_CORNER] - quads)[..., ::-1] * (-1, 1)
    depths = (normals @ points.T - (normals * quads).sum(2, keepdims=True)).min(1)
    return depths.max(0, initial=0) > 0


def corners_of_lines(points: Array, directions: Array) -> Array:
    """(n, 4, 2) top, right, bottom and left lines, each a point and a direction -> (n, 4, 2) corners."""
    previous = [3, 0, 1, 2]
    normals = directions[:, previous, ::-1] * (1, -1)
    approach = (directions * normals).sum(2, keepdims=True)
    distance = ((points[:, previous] - points) * normals).sum(2, keepdims=True)
    return points + directions * distance / np.where(approach == 0, 1e-9, approach)


def is_plausible(quads: Array) -> Array:
    """Whether each of (..., 4, 2) is finite, convex and clockwise."""
    edges = quads[..., NEXT_CORNER, :] - quads
    following = edges[..., NEXT_CORNER, :]
    return (edges[..., 0] * following[..., 1] - edges[..., 1] * following[..., 0] > 1).all(-1)
