"""Draws real markers and records pictures, with OpenCV alone: for simulated flights and for measuring."""

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import UNIT_SQUARE, homography, scaled
from ghost_deblur_ros.core.spectra import GAMMA

WHITE = 0.75
BLACK = 0.025


def paste(linear: Array, pattern: Array, outline: Array, white: float = WHITE, black: float = BLACK) -> None:
    """Draws a marker and a white rim one cell wide into a (h, w, c) picture of linear light."""
    cells = len(pattern) + 2
    paper = scaled(outline, cells / len(pattern))
    (left, top), (right, bottom) = np.clip(
        [np.floor(paper.min(0)), np.ceil(paper.max(0)) + 1], 0, linear.shape[1::-1]
    ).astype(int)
    if right <= left or bottom <= top:
        return
    width, height = right - left, bottom - top
    fineness = int(np.clip(1200 // max(width, height), 3, 8))
    to_fine = homography(UNIT_SQUARE * cells - 0.5, (paper - (left, top) + 0.5) * fineness - 0.5)
    sheet = np.dstack([np.pad(pattern, 1, constant_values=True), np.ones((cells, cells))]).astype(np.uint8) * 255
    fine = cv2.warpPerspective(sheet, to_fine, (width * fineness, height * fineness), flags=cv2.INTER_NEAREST)
    shares = cv2.resize(fine, (width, height), interpolation=cv2.INTER_AREA) / np.float32(255)
    region = linear[top:bottom, left:right]
    is_white = shares[..., :1]
    covered = shares[..., 1:]
    region[:] = region * (1 - covered) + black * covered + (white - black) * is_white


def photograph(linear: Array, rng: np.random.Generator, noise: float = 2.0) -> Array:
    """Linear light to uint8, through a slightly soft lens and a noisy sensor."""
    soft = np.atleast_3d(cv2.GaussianBlur(linear, (3, 3), 0.35))
    encoded = 255 * cv2.pow(soft.clip(1e-6, 1), 1 / GAMMA).reshape(soft.shape)
    encoded += noise * rng.standard_normal((*soft.shape[:2], 1), np.float32)
    pixels = encoded.round().clip(0, 255).astype(np.uint8)
    return pixels[..., 0] if pixels.shape[2] == 1 else pixels
