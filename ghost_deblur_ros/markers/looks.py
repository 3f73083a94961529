"""One look at a place: the crop restored by the zoom network, and the outline that it shows."""

from dataclasses import dataclass

import cv2
import numpy as np

from ghost_deblur_ros.frame import Array
from ghost_deblur_ros.geometry import (
    corners_of_lines,
    homography,
    is_plausible,
    overhang,
    side_of,
    transformed,
)
from ghost_deblur_ros.markers.cells import cell_means, straightened
from ghost_deblur_ros.markers.crops import CROP_SIDE, MARKER_IN_CROP, MARKER_SIDE, cut
from ghost_deblur_ros.markers.marker import Fuzz
from ghost_deblur_ros.markers.proposals import Network

PIXELS = np.arange(CROP_SIDE, dtype=np.float32)
MIDDLE = slice(3 * CROP_SIDE // 8, 5 * CROP_SIDE // 8)
ON_MARKER = slice(CROP_SIDE // 4, 3 * CROP_SIDE // 4, 2)
CRISP_SOFTNESS = 1 / 6  # of a mask whose edges are certain, from the pixels that they cross
SOFTNESS_OUT_OF_VIEW = 0.15  # per marker side beyond the frame, where corners are extrapolated
SUREST = 1e-3  # no cell's probability comes nearer to 0 or 1
CELL_CONFIDENCE = 1.9  # a cell is surer than its pixels, which also doubt where its edges are; fitted to simulations
GRIDS, GRID_TOLERANCE = (6, 7, 8, 9, 10), 0.08


@dataclass(frozen=True, eq=False)
class Look:
    presence: float  # probability that a marker is here at all
    outline: Array  # in the frame, its corners in the order of the guess
    guess_error: float  # how far the guess was from the outline, in marker sides
    fuzz: Fuzz
    white: Array  # the restored crop, as the probability that each pixel is white
    outline_in_crop: Array

    def logits(self, cells: int) -> Array:
        """(cells, cells) log odds of white. A grid of the wrong size mixes cells, and so comes out unsure."""
        white = cell_means(self.white, self.outline_in_crop, cells).clip(SUREST, 1 - SUREST)
        return CELL_CONFIDENCE * np.log(white / (1 - white))

    def has_grid(self, cells: int) -> bool:
        """Whether no other number of cells fits the restored pattern clearly better."""
        square = straightened(2 * self.white - 1, self.outline_in_crop, MARKER_SIDE)
        purity = {
            count: np.abs(cv2.resize(square, (count, count), interpolation=cv2.INTER_AREA)[1:-1, 1:-1]).mean()
            for count in {cells, *GRIDS}
        }
        return bool(purity[cells] > max(purity.values()) - GRID_TOLERANCE)


def look_at(zoom: Network, grey: Array, guesses: list[Array], quarter_turns: int) -> list[Look]:
    """Restores all crops as one batch. Turning them makes a further look err differently from the last."""
    crops = np.stack([cut(grey, guess) for guess in guesses])
    logits = zoom(np.ascontiguousarray(np.rot90(crops, quarter_turns, (1, 2)))[..., None])
    logits = np.ascontiguousarray(np.rot90(logits, -quarter_turns, (1, 2)).transpose(3, 0, 1, 2))
    whites, insides = 0.5 + 0.5 * np.tanh(logits / 2)
    presences = insides[:, MIDDLE, MIDDLE].mean((1, 2))
    insides = (insides / np.maximum(presences, 0.05)[:, None, None]).clip(max=1)
    softnesses = ((insides * (1 - insides)).sum((1, 2)) / (4 * MARKER_SIDE) - CRISP_SOFTNESS).clip(min=0) / MARKER_SIDE
    fuzzes = map(Fuzz, softnesses.tolist(), (1 - _correlations(crops, whites)).tolist())
    looks = []
    for guess, presence, white, outline, fuzz in zip(
        guesses, presences, whites, _outlines(insides), fuzzes, strict=True
    ):
        in_frame = transformed(homography(MARKER_IN_CROP, guess), outline)
        if not (is_plausible(outline) and is_plausible(in_frame) and side_of(outline) > MARKER_SIDE / 2):
            presence, outline, in_frame = 0, MARKER_IN_CROP, guess
        error = float(np.abs(outline - MARKER_IN_CROP).max()) / MARKER_SIDE
        fuzz = Fuzz(fuzz.softness + SOFTNESS_OUT_OF_VIEW * overhang(in_frame, grey.shape), fuzz.smear)
        looks.append(Look(float(presence), in_frame, error, fuzz, white, outline))
    return looks


def _correlations(crops: Array, whites: Array) -> Array:
    a, b = (each[:, ON_MARKER, ON_MARKER].reshape(len(each), -1).astype(np.float32) for each in (crops, whites))
    a, b = a - a.mean(1, keepdims=True), b - b.mean(1, keepdims=True)
    return (a * b).sum(1) / np.sqrt((a * a).sum(1) * (b * b).sum(1) + 1e-6)


def _outlines(insides: Array) -> Array:
    """(n, side, side) masks -> (n, 4, 2). A row's sum on one side of the middle is that edge's distance."""
    half = CROP_SIDE // 2
    top, bottom = half - 0.5 - insides[:, :half].sum(1), half - 0.5 + insides[:, half:].sum(1)
    left, right = half - 0.5 - insides[:, :, :half].sum(2), half - 0.5 + insides[:, :, half:].sum(2)
    edges = np.stack([top, right, bottom, left], 1)
    spans = np.tile([half - MARKER_SIDE / 4, half + MARKER_SIDE / 4], (len(insides), 4, 1))
    for _ in range(2):  # first near the middle, then from corner to corner
        weights = np.minimum(PIXELS - spans[..., :1], spans[..., 1:] - PIXELS).clip(1e-6, 1)
        weights /= weights.sum(2, keepdims=True)
        middle, level = (weights * PIXELS).sum(2), (weights * edges).sum(2)
        offsets = PIXELS - middle[..., None]
        slope = (weights * offsets * edges).sum(2) / (weights * offsets**2).sum(2)
        points, directions = np.stack([middle, level], 2), np.stack([np.ones_like(slope), slope], 2)
        points[:, 1::2], directions[:, 1::2] = points[:, 1::2, ::-1], directions[:, 1::2, ::-1]
        corners = corners_of_lines(points, directions)
        spans = corners[:, [[0, 1], [1, 2], [3, 2], [0, 3]], [[0], [1], [0], [1]]] + (4, -4)
    return corners
