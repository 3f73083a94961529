"""Places each fruit in the camera's optical frame, and measures it, from an aligned depth image."""

from dataclasses import dataclass

import numpy as np

from ghost_deblur_ros.core.camera import Camera
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.orchard.detector import Object

LEAST_MEASURED = 0.25  # share of the pixels in the box's middle
BEHIND_LEAVES = 70  # percentile of their depths; leaves cover a fruit more often than its middle shows the background
SURFACE_HEIGHT = 0.88  # radii before the centre, at which that percentile lies on a sphere
NEAR_THE_EDGE = 2  # px


@dataclass(frozen=True, eq=False)
class Fruit:
    seen: Object
    centre: Array  # m
    diameter: float  # m


def located(objects: list[Object], shape: tuple[int, ...], depth: Array, camera: Camera) -> list[Fruit]:
    """Those that are wholly in a picture of this shape, and have depth. That is in metres, at any resolution."""
    if mismatch := camera.size_mismatch(shape):
        raise InputError(mismatch)
    scale = depth.shape[1] / shape[1]
    if abs(len(depth) - scale * shape[0]) > 1:
        raise InputError(
            f"depth of {depth.shape[1]}x{len(depth)} cannot be aligned to a picture of {shape[1]}x{shape[0]}"
        )
    fruit = []
    for each in objects:
        left, top, right, bottom = each.box
        if min(left, top, shape[1] - right, shape[0] - bottom) < NEAR_THE_EDGE:
            continue
        centre, diameter = _sphere(each.box, _surface_depth(np.multiply(each.box, scale), depth), camera)
        if np.isfinite(diameter):
            fruit.append(Fruit(each, centre, diameter))
    return fruit


def _surface_depth(box: Array, depth: Array) -> float:
    quarter = (box[2:] - box[:2]) / 4
    left, top = np.floor(box[:2] + quarter).astype(int)
    right, bottom = np.ceil(box[2:] - quarter).astype(int)
    middle = depth[top:bottom, left:right]
    measured = middle[np.isfinite(middle) & (middle > 0)]
    return float(np.percentile(measured, BEHIND_LEAVES)) if measured.size > LEAST_MEASURED * middle.size else np.nan


def _sphere(box: tuple[float, float, float, float], surface_depth: float, camera: Camera) -> tuple[Array, float]:
    """From the box's wider angle, since a leaf may hide one side."""
    left, top, right, bottom = np.subtract(box, 0.5)
    x, y = (left + right) / 2, (top + bottom) / 2
    rays, _ = camera.rays(np.array([[x, y], [left, y], [x, top], [right, y], [x, bottom]]))
    directions = np.column_stack([rays, np.ones(len(rays))])
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    radius_per_range = np.linalg.norm(directions[1:3] - directions[3:], axis=1).max() / 2
    distance = surface_depth / directions[0, 2] / (1 - SURFACE_HEIGHT * radius_per_range)
    return distance * directions[0], float(2 * radius_per_range * distance)
