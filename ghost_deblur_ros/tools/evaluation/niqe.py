"""NIQE (Mittal et al. 2013): how far a picture's local statistics lie from those of pristine photos. Lower is better.

The authors' model of pristine photos is not ours to ship, so the figures compare pictures, but not with other tools'.
"""

from collections.abc import Iterable
from functools import cache

import cv2
import numpy as np
from scipy.special import gamma

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.files import WEIGHTS
from ghost_deblur_ros.core.frame import Array, to_grey

MODEL = WEIGHTS / "niqe.npy"
PATCH = 32  # px: leaf pictures hold too few of the paper's 96
SHARPEST_SHARE = 0.75
SHAPES = np.arange(0.2, 10, 0.001)
RATIO_OF_SHAPE = gamma(2 / SHAPES) ** 2 / (gamma(1 / SHAPES) * gamma(3 / SHAPES))


def niqe(image: Array) -> float:
    if min(image.shape[:2]) < 2 * PATCH:
        raise InputError(f"NIQE needs at least {2 * PATCH} px a side")
    features = _features(image)[0]
    model = _pristine()
    gap = features.mean(0) - model[0]
    return float(np.sqrt(gap @ np.linalg.pinv((model[1:] + np.cov(features.T)) / 2) @ gap))


def fitted_model(photos: Iterable[Array]) -> Array:
    """(37, 36): the mean of the sharp patches' features, then their covariance."""
    rows = [features[contrast > SHARPEST_SHARE * contrast.max()] for features, contrast in map(_features, photos)]
    return np.vstack([np.vstack(rows).mean(0), np.cov(np.vstack(rows).T)])


@cache
def _pristine() -> Array:
    return np.load(MODEL)


def _features(image: Array) -> tuple[Array, Array]:
    """(patches, 36) over two scales, and each patch's contrast."""
    rows, columns = (side // PATCH for side in image.shape[:2])
    grey = to_grey(image)[: rows * PATCH, : columns * PATCH].astype(float)
    features = []
    contrasts = []
    for side in (PATCH, PATCH // 2):
        mean, square = (cv2.GaussianBlur(each, (7, 7), 7 / 6) for each in (grey, grey**2))
        spread = np.sqrt(np.abs(square - mean**2))
        both = np.array([(grey - mean) / (spread + 1), spread]).reshape(2, rows, side, columns, side)
        patches, contrast = both.swapaxes(2, 3).reshape(2, -1, side, side)
        shape, _, left, right = _asymmetric_gaussian(patches)
        features += [shape, (left + right) / 2]
        for shift in ((0, 1), (1, 0), (1, 1), (1, -1)):
            features += _asymmetric_gaussian(patches * np.roll(patches, shift, (1, 2)))
        contrasts.append(contrast.mean((1, 2)))
        grey = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return np.transpose(features), contrasts[0]


def _asymmetric_gaussian(patches: Array) -> list[Array]:
    """Shape, mean, left and right scale of each patch's values, by matching moments."""
    values = patches.reshape(len(patches), -1)
    left, right = (
        np.sqrt((values**2 * side).sum(1) / (side.sum(1) + 1e-9)) + 1e-9 for side in (values < 0, values > 0)
    )
    skew = left / right
    ratio = np.abs(values).mean(1) ** 2 / ((values**2).mean(1) + 1e-12)
    shape = np.interp(ratio * (skew**3 + 1) * (skew + 1) / (skew**2 + 1) ** 2, RATIO_OF_SHAPE, SHAPES)
    left, right = np.array([left, right]) * np.sqrt(gamma(1 / shape) / gamma(3 / shape))
    return [shape, (right - left) * gamma(2 / shape) / gamma(1 / shape), left, right]
