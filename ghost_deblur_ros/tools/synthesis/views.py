"""Random views of whole photos, with OpenCV alone."""

from collections.abc import Iterable

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array, to_bgr
from ghost_deblur_ros.tools.synthesis.dead_leaves import dead_leaves


def whole_pictures(photos: Iterable[Array], generated: int, side: int) -> list[Array]:
    """BGR, and at most twice `side` on the shorter side, so that many fit into memory."""
    pictures = []
    for photo in photos:
        scale = min(2 * side / min(photo.shape[:2]), 1)
        pictures.append(cv2.resize(to_bgr(photo), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    return pictures + [dead_leaves(np.random.default_rng(seed), side, side) for seed in range(generated)]


def random_view(picture: Array, side: int, scale: float, rng: np.random.Generator) -> Array:
    """A square of the scaled picture, turned by quarters. A small picture is mirrored outwards."""
    reach = round(side / scale)
    below, right = np.maximum(reach - np.array(picture.shape[:2]), 0)
    picture = cv2.copyMakeBorder(picture, 0, below, 0, right, cv2.BORDER_REFLECT) if below or right else picture
    top, left = rng.integers(np.array(picture.shape[:2]) - reach + 1)
    square = picture[top : top + reach, left : left + reach]
    square = cv2.resize(square, (side, side), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    return np.ascontiguousarray(np.rot90(square, int(rng.integers(4))))
