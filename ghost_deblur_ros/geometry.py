"""Quadrilaterals: (4, 2) arrays of x and y, clockwise from the top left, with pixel centres at whole numbers."""

import cv2
import numpy as np

from ghost_deblur_ros.frame import Array

UNIT_SQUARE = np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]])


def homography(source: Array, target: Array) -> Array:
    return cv2.getPerspectiveTransform(source.astype(np.float32), target.astype(np.float32))


def transformed(matrix: Array, points: Array) -> Array:
    projected = points @ matrix[:, :2].T + matrix[:, 2]
    return projected[..., :2] / projected[..., 2:]


def side_of(quads: Array) -> Array:
    """The side of a square of equal area; takes (..., 4, 2)."""
    a, b = quads[..., 2, :] - quads[..., 0, :], quads[..., 3, :] - quads[..., 1, :]
    return np.sqrt(np.abs(a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]) / 2)


def scaled(quad: Array, factor: float) -> Array:
    """The square grown about its centre in its own plane, so with perspective."""
    if factor == 1:
        return quad
    return transformed(homography(UNIT_SQUARE, quad), (UNIT_SQUARE - 0.5) * factor + 0.5)


def overhang(quad: Array, shape: tuple[int, ...]) -> float:
    """How far it reaches beyond an image of this shape, in its own sides."""
    beyond = max(-quad.min(), (quad - shape[1::-1]).max())
    return float(beyond / side_of(quad)) if beyond > 0 else 0.0


def parallelogram(quad: Array) -> Array:
    alternating = np.array([[1], [-1], [1], [-1]])
    return quad - alternating * (alternating * quad).mean(0)


def same_place(quad: Array, others: Array) -> Array:
    """Which of (n, 4, 2) others have about this centre and size."""
    return _alike(_spots(quad), _spots(others))


def first_at_each_spot(quads: list[Array] | Array) -> list[int]:
    spots, kept = _spots(np.reshape(quads, (-1, 4, 2))), []
    free = np.ones(len(quads), bool)
    for index in range(len(quads)):
        if free[index]:
            kept.append(index)
            free &= ~_alike(spots[:, index], spots)
    return kept


def _spots(quads: Array) -> Array:
    return np.array([quads[..., 0].mean(-1), quads[..., 1].mean(-1), side_of(quads)])


def _alike(spot: Array, others: Array) -> Array:
    (x, y, side), (xs, ys, sides) = spot, others
    return (np.hypot(xs - x, ys - y) < 0.35 * np.maximum(side, sides)) & (sides < 1.6 * side) & (side < 1.6 * sides)


def corners_of_lines(points: Array, directions: Array) -> Array:
    """(n, 4, 2) top, right, bottom and left lines, each a point and a direction -> (n, 4, 2) corners."""
    lines = np.concatenate([directions[..., ::-1] * (1, -1), np.zeros_like(points[..., :1])], -1)
    lines[..., 2] = -(lines[..., :2] * points).sum(-1)
    crossings = np.cross(np.roll(lines, 1, -2), lines)
    return crossings[..., :2] / np.where(crossings[..., 2:] == 0, 1e-9, crossings[..., 2:])


def is_plausible(quad: Array) -> bool:
    """Finite, convex and clockwise."""
    points = quad.tolist()
    triples = ((points[index - 2], points[index - 1], points[index]) for index in range(4))
    return all((b[0] - a[0]) * (c[1] - b[1]) - (b[1] - a[1]) * (c[0] - b[0]) > 1 for a, b, c in triples)
