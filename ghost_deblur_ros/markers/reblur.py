"""A witness that needs no network: whether the raw pixels are the decoded pattern, blurred."""

import numpy as np

from ghost_deblur_ros.frame import Array
from ghost_deblur_ros.geometry import side_of
from ghost_deblur_ros.markers.cells import straightened

PER_CELL, REACH = 4, 3  # samples; the blur may spread light by three quarters of a cell
SMALLEST_CELL, LEAST_EXPLAINED = 2.5, 0.93  # px; share of the pixels' variance


def explains_pixels(grey: Array, outline: Array, pattern: Array) -> bool:
    from scipy.optimize import nnls  # slow to import, and rarely needed

    if side_of(outline) < SMALLEST_CELL * len(pattern):
        return False  # any speck is some pattern, blurred
    side = len(pattern) * PER_CELL
    seen = straightened(grey, outline, side)
    drawn = np.pad(pattern.repeat(PER_CELL, 0).repeat(PER_CELL, 1), REACH, constant_values=True)
    shifted = np.lib.stride_tricks.sliding_window_view(drawn, (side, side)).reshape(-1, side * side).T
    seen = seen.ravel() - seen.mean()
    _, unexplained = nnls(shifted - shifted.mean(0), seen, maxiter=1000)
    return bool(unexplained**2 < (1 - LEAST_EXPLAINED) * (seen @ seen))
