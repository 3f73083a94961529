"""One look at each of many places: the crop restored by a zoom network, its outline, and its cells."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import (
    corners_of_lines,
    homographies,
    homography,
    is_plausible,
    overhang,
    side_of,
    transformed,
)
from ghost_deblur_ros.markers.cells import cell_means, straightened
from ghost_deblur_ros.markers.crops import CROP_FORMATS, CropFormat
from ghost_deblur_ros.markers.decoding import Decoding, decode
from ghost_deblur_ros.markers.families import Family
from ghost_deblur_ros.markers.marker import Blur
from ghost_deblur_ros.markers.proposals import Network

PRESENT = 0.5  # probability; a marker is likelier than none
WELL_PLACED = 0.12  # marker sides; a crop further off than this is cut again
CRISP_SOFTNESS = 1 / 6  # of a mask whose edges are certain, from the pixels that they cross
SOFTNESS_OUT_OF_VIEW = 0.15  # per marker side beyond the frame, where corners are extrapolated
SUREST = 1e-3  # no cell's probability comes nearer to 0 or 1
CELL_CONFIDENCE = 1.9  # a cell is surer than its pixels, which also doubt where its edges are; fitted to simulations


@dataclass(frozen=True, eq=False)
class Zoom:
    network: Network
    crop: CropFormat


@dataclass(frozen=True, eq=False)
class Look:
    zoom: Zoom
    presence: float  # probability that a marker is here at all
    outline: Array  # in the frame, its corners in the order of the guess
    is_well_placed: bool  # whether the guess was near that outline
    blur: Blur
    logits: dict[Family, Array]  # (cells, cells) log odds of white; a grid of the wrong size comes out unsure
    decodings: dict[Family, Decoding]
    white: Array  # the restored crop, as the probability that each pixel is white
    outline_in_crop: Array
    deconvolved: Array | None  # the crop with the frame's blur undone, if the network was given one

    def in_crop(self, points: Array) -> Array:
        return transformed(homography(self.outline, self.outline_in_crop), points)

    def purities(self, grids: Sequence[int]) -> list[float]:
        """For each number of cells a side, how nearly black or white the payload's cells are, from 0 to 1."""
        (square,) = straightened([2 * self.white - 1], self.outline_in_crop[None], self.zoom.crop.marker_side)
        means = (cv2.resize(square, (cells, cells), interpolation=cv2.INTER_AREA) for cells in grids)
        return [float(np.abs(each[1:-1, 1:-1]).mean()) for each in means]


def look_at(
    zoom: Zoom, grey: Array, guesses: Array, quarter_turns: int, layouts: list[Family], deconvolved: Array | None = None
) -> list[Look]:
    """Takes (n, 4, 2) guesses as one batch. Turning the crops makes a further look err differently from the last."""
    crop = zoom.crop
    crops = crop.cut(grey, guesses)
    views = crops[..., None] if deconvolved is None else np.stack([crops, deconvolved], 3)
    whites, insides = _restored(zoom.network, views, quarter_turns)
    middle = slice(3 * crop.side // 8, 5 * crop.side // 8)
    presences = insides[:, middle, middle].mean((1, 2))
    insides = np.minimum(insides / np.maximum(presences, 0.05)[:, None, None], 1)

    in_crop = _outlines(insides, crop)
    outlines = transformed(homographies(crop.marker, guesses), in_crop)
    unusable = ~(is_plausible(in_crop) & is_plausible(outlines) & (side_of(in_crop) > crop.marker_side / 2))
    presences[unusable] = 0
    in_crop[unusable] = crop.marker
    outlines[unusable] = guesses[unusable]
    well_placed = (np.abs(in_crop - crop.marker).max((1, 2)) < WELL_PLACED * crop.marker_side).tolist()

    softnesses = _softnesses(insides, crop) + SOFTNESS_OUT_OF_VIEW * overhang(outlines, grey.shape)
    smears = 1 - _correlations(crops, whites)
    is_coarse = crop == CROP_FORMATS["zoom_lite"]
    blurs = [Blur(*each, is_coarse) for each in zip(softnesses.tolist(), smears.tolist(), strict=True)]
    logits = {layout: _cell_logits(whites, in_crop, layout.cells) for layout in layouts}
    decodings = {layout: decode(layout, logits[layout]) for layout in layouts}
    return [
        Look(
            zoom,
            presence,
            outlines[index],
            well_placed[index],
            blurs[index],
            {layout: logits[layout][index] for layout in layouts},
            {layout: decodings[layout][index] for layout in layouts},
            whites[index],
            in_crop[index],
            None if deconvolved is None else deconvolved[index],
        )
        for index, presence in enumerate(presences.tolist())
    ]


def _restored(network: Network, views: Array, quarter_turns: int) -> Array:
    """(2, n, side, side): the probabilities that each pixel is white, and that it lies on the marker."""
    logits = network(np.ascontiguousarray(np.rot90(views, quarter_turns, (1, 2))))
    planes = np.multiply(np.rot90(logits, -quarter_turns, (1, 2)).transpose(3, 0, 1, 2), 0.5, order="C")
    np.tanh(planes, out=planes)
    planes += 1
    planes /= 2
    return planes


def _cell_logits(whites: Array, outlines: Array, cells: int) -> Array:
    white = cell_means(whites, outlines, cells).clip(SUREST, 1 - SUREST)
    return CELL_CONFIDENCE * np.log(white / (1 - white))


def _softnesses(insides: Array, crop: CropFormat) -> Array:
    """The width of each mask's edges, in marker sides."""
    pixels = np.einsum("nyx,nyx->n", insides, 1 - insides) / (4 * crop.marker_side)
    return np.maximum(pixels - CRISP_SOFTNESS, 0) / crop.marker_side


def _correlations(crops: Array, whites: Array) -> Array:
    side = crops.shape[1]
    on_marker = slice(side // 4, 3 * side // 4, side // 48)
    both = np.array([each[:, on_marker, on_marker].reshape(len(each), -1) for each in (crops, whites)], np.float32)
    raw, restored = both - both.mean(2, keepdims=True)
    return (raw * restored).sum(1) / np.sqrt((raw * raw).sum(1) * (restored * restored).sum(1) + 1e-6)


def _outlines(insides: Array, crop: CropFormat) -> Array:
    """(n, side, side) masks -> (n, 4, 2). A row's sum on one side of the middle is that edge's distance."""
    pixels = np.arange(crop.side, dtype=np.float32)
    middle = (crop.side - 1) / 2
    halves = np.array([np.minimum(np.sign(pixels - middle), 0), np.maximum(np.sign(pixels - middle), 0)], np.float32)
    top_and_bottom = halves @ insides
    left_and_right = halves @ insides.swapaxes(1, 2)
    edges = middle + np.concatenate([top_and_bottom, left_and_right], 1)[:, [0, 3, 1, 2]]

    spans = middle + np.array([[[-0.25, 0.25]]]) * crop.marker_side
    for _ in range(2):  # first near the middle, then from corner to corner
        weights = np.minimum(pixels - spans[..., :1], spans[..., 1:] - pixels).clip(1e-6, 1)
        corners = corners_of_lines(*_fitted_lines(pixels, edges, weights))
        spans = corners[:, [[0, 1], [1, 2], [3, 2], [0, 3]], [[0], [1], [0], [1]]]
        spans = spans + np.array([1, -1]) * crop.marker_side / 16
    return corners


def _fitted_lines(pixels: Array, edges: Array, weights: Array) -> tuple[Array, Array]:
    """A point and a direction for each of the (n, 4, side) edges; the right and left ones run down the crop."""
    weights = weights / weights.sum(2, keepdims=True)
    middles = weights @ pixels
    offsets = pixels - middles[..., None]
    slopes = (weights * offsets * edges).sum(2) / (weights * offsets**2).sum(2)
    points, directions = np.ones((2, len(edges), 4, 2))
    points[..., 0] = middles
    points[..., 1] = (weights * edges).sum(2)
    directions[..., 1] = slopes
    for each in (points, directions):
        each[:, 1::2] = each[:, 1::2, ::-1]
    return points, directions
