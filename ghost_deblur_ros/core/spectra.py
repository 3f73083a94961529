"""Linear light, in which blur is a convolution, and what its spectrum shows of that blur."""

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array

GAMMA = 2.2
TO_LINEAR = ((np.arange(256) / 255) ** GAMMA).astype(np.float32)
TROUGH_REACH = 2  # px around its deepest point
TROUGH_LEVEL = 0.4  # share of its depth


def gradient_power(shape: tuple[int, ...]) -> Array:
    """What each frequency of a real Fourier transform adds to the squared gradient."""
    down = 4 * np.sin(np.pi * np.fft.fftfreq(shape[0])) ** 2
    across = 4 * np.sin(np.pi * np.fft.rfftfreq(shape[1])) ** 2
    return np.add.outer(down.astype(np.float32), across.astype(np.float32))


def windowed(light: Array) -> Array:
    """Of unit contrast, and without edges that would show in its spectrum."""
    rows, columns = (np.sin(np.pi * (np.arange(side, dtype=np.float32) + 0.5) / side) for side in light.shape)
    return (light - light.mean()) / (light.std() + 1e-6) * rows[:, None] * columns


def taper_of(shape: tuple[int, ...], width: float) -> Array:
    """1 inside, and falling smoothly to 0 within `width` of the edges."""
    from_edge = (np.minimum(np.arange(side), np.arange(side)[::-1]) + 0.5 for side in shape)
    rows, columns = (np.sin(np.pi / 2 * np.minimum(each / width, 1)).astype(np.float32) ** 2 for each in from_edge)
    return np.outer(rows, columns)


def straight_blur(light: Array, shortest: float, longest: float) -> tuple[Array, float]:
    """Straight blur leaves evenly spaced zeros in the spectrum, and so a trough in the cepstrum at its length.

    Returns the blur's x and y in pixels, and the trough's depth, which a bent path makes shallower.
    """
    from scipy import fft  # slow to import, but several times faster than NumPy's

    padded = [cv2.getOptimalDFTSize(each) for each in light.shape]
    cepstrum = fft.irfft2(np.log(np.abs(fft.rfft2(windowed(light), padded)) + 1e-6), padded)
    reach = int(longest) + TROUGH_REACH + 1
    down, across = np.arange(-2 * TROUGH_REACH, reach), np.arange(-reach, reach)  # the other half is its mirror image
    depths = -cv2.GaussianBlur(cepstrum[down % padded[0]][:, across % padded[1]], (0, 0), 0.6)
    lengths = np.hypot(down[:, None], across)
    is_allowed = (lengths > shortest) & (lengths < longest) & (down[:, None] >= 0)
    row, column = np.unravel_index(np.where(is_allowed, depths, -np.inf).argmax(), depths.shape)
    depth = float(depths[row, column])
    if not (is_allowed.any() and depth > 0):
        return np.zeros(2), 0.0
    rows, columns = (slice(each - TROUGH_REACH, each + TROUGH_REACH + 1) for each in (row, column))
    weights = (depths[rows, columns] - TROUGH_LEVEL * depth).clip(0)
    return np.array([weights.sum(0) @ across[columns], weights.sum(1) @ down[rows]]) / weights.sum(), depth
