"""Estimates a frame's noise from its plainest patch, after Donoho and Johnstone."""

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array

# The high-pass filter of Daubechies' wavelet with four vanishing moments, which lets less texture through than Haar's.
DETAIL = np.array([-0.230378, 0.714847, -0.630881, -0.027984, 0.187035, 0.030841, -0.032883, -0.010597], np.float32)
PATCH = 56  # px
MOST_PATCHES = 8  # along each side
MEDIAN_OF_NORMAL = 0.6745
MOST_CLIPPED = 0.02  # share of a patch; clipping removes noise
LUCK_OF_THE_LEAST = 0.94  # the least of several equally noisy patches is this much too low


def noise_sigma(image: Array) -> float:
    """The standard deviation in grey levels, of the green channel if there are three."""
    plane = image[..., image.shape[2] // 2] if image.ndim == 3 else image
    side = min(PATCH, *image.shape[:2])
    tops, lefts = (np.linspace(0, size - side, min(size // side, MOST_PATCHES), dtype=int) for size in plane.shape)
    patches = np.array([plane[top : top + side, left : left + side] for top in tops for left in lefts])
    diagonal = cv2.sepFilter2D(patches.reshape(-1, side), cv2.CV_32F, DETAIL, DETAIL).reshape(patches.shape)
    details = np.abs(diagonal[:, 4:-4, 4:-4]).reshape(len(patches), -1)
    medians = np.partition(details, details.shape[1] // 2)[:, details.shape[1] // 2]
    clipped = ((patches == 0) | (patches == 255)).mean((1, 2))
    return float(medians[clipped <= clipped.min() + MOST_CLIPPED].min()) / MEDIAN_OF_NORMAL / LUCK_OF_THE_LEAST
