"""A witness that needs no network: whether the raw pixels are the decoded pattern, blurred."""

import numpy as np

from ghost_deblur_ros.frame import Array
from ghost_deblur_ros.markers.cells import straightened

PER_CELL, REACH = 4, 3  # samples; the blur may spread light by three quarters of a cell


def explained_share(grey: Array, outline: Array, pattern: Array) -> float:
    """Of the pixels' variance, by the pattern under the blur that fits best."""
    from scipy.optimize import nnls  # slow to import, and rarely needed

    side = len(pattern) * PER_CELL
    seen = straightened([grey], outline[None], side)
    drawn = np.pad(pattern.repeat(PER_CELL, 0).repeat(PER_CELL, 1), REACH, constant_values=True)
    shifted = np.lib.stride_tricks.sliding_window_view(drawn, (side, side)).reshape(-1, side * side).T
    seen = seen.ravel() - seen.mean()
    _, unexplained = nnls(shifted - shifted.mean(0), seen, maxiter=1000)
    return float(1 - unexplained**2 / (seen @ seen)) if seen.any() else 0.0
