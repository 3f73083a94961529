"""NL-FuRBE's two ways to enhance a leaf's picture."""

from collections.abc import Callable

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array

ITERATIONS = 3  # the only one of the three that the paper gives
EDGE_CONTRAST = 30.0  # grey levels
RATE = 0.2
DISK = (np.hypot(*np.ogrid[-3:4, -3:4]) <= 3).astype(np.uint8)


def diffused(image: Array) -> Array:
    """Vector-valued anisotropic diffusion: all colours share one conductance, so edges get no coloured fringes."""
    values = np.atleast_3d(image).astype(np.float32)
    for _ in range(ITERATIONS):
        steps = np.diff(values, axis=0), np.diff(values, axis=1)
        down, across = (
            RATE * step * np.exp(-np.einsum("yxc,yxc->yx", step, step) / EDGE_CONTRAST**2)[..., None] for step in steps
        )
        values[:-1] += down
        values[1:] -= down
        values[:, :-1] += across
        values[:, 1:] -= across
    return values.round().astype(np.uint8).reshape(image.shape)


def hat_filtered(image: Array) -> Array:
    """Adds the top hat and subtracts the bottom hat, which heightens small bright and dark spots."""
    top, bottom = (
        cv2.morphologyEx(image, hat, DISK).astype(np.int16) for hat in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT)
    )
    return (image + (top - bottom).reshape(image.shape)).clip(0, 255).astype(np.uint8)


FILTERS: dict[str, Callable[[Array], Array]] = {"diffusion": diffused, "hats": hat_filtered, "none": np.asarray}
