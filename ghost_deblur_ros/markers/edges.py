"""Measures a marker's four edges in the raw pixels: where exactly they are, and how soft."""

from typing import NamedTuple

import cv2
import numpy as np

from ghost_deblur_ros.frame import Array
from ghost_deblur_ros.geometry import corners_of_lines

ALONG, ACROSS = np.linspace(0.15, 0.85, 8), np.linspace(-1, 1, 25)
MOST_SPREAD = 1.0  # px by which ink or light may move all edges alike, and it is no misfit


class Edges(NamedTuple):
    quads: Array  # (n, 4, 2), refined
    widths: Array  # (n, 4) px
    given_misfits: Array  # px by which each given quad's worst side misses its edge
    refined_misfits: Array


def measure_edges(grey: Array, quads: Array, cells: Array) -> Edges:
    """Takes (n, 4, 2) quads with (n,) cells a side."""
    directions = np.roll(quads, -1, 1) - quads
    lengths = np.linalg.norm(directions, axis=2, keepdims=True)
    normals = directions[..., ::-1] * (1, -1) / lengths
    depths = np.abs(((quads.mean(1, keepdims=True) - quads) * normals).sum(2)) * 2
    reach = np.maximum(0.7 * depths / cells[:, None], 1.5)
    stations = quads[:, :, None] + directions[:, :, None] * ALONG[:, None]
    points = stations[:, :, :, None] + (normals * reach[..., None])[:, :, None, None] * ACROSS[:, None]
    grid = points.reshape(len(quads), -1, 2).astype(np.float32)
    profiles = cv2.remap(grey, grid, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).reshape(points.shape[:-1])
    profiles = profiles.astype(np.float32)
    rises = profiles[..., 2:] - profiles[..., :-2]
    rises = (rises * np.sign(rises.sum((1, 2, 3), keepdims=True))).clip(min=0)  # newer AprilTags are white inside

    weights = rises**2 + 1e-6
    offsets = (weights * ACROSS[1:-1]).sum(3) / weights.sum(3) * reach[..., None]
    slope, intercept = np.polyfit(ALONG, offsets.reshape(-1, len(ALONG)).T, 1).reshape(2, -1, 4, 1)
    refined = corners_of_lines(quads + normals * intercept, directions + normals * slope)

    step = reach * (ACROSS[1] - ACROSS[0])
    widths = rises.sum((2, 3)) ** 2 / weights.sum((2, 3)) / len(ALONG) * step
    spread = offsets.mean((1, 2), keepdims=True).clip(-MOST_SPREAD, MOST_SPREAD)
    return Edges(refined, widths, _worst_side(offsets - spread), _worst_side(offsets - intercept - slope * ALONG))


def _worst_side(offsets: Array) -> Array:
    return np.sqrt((offsets**2).mean(2).max(1))
