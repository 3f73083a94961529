"""DFRCP's boundary-safe mean filter, whose weight follows the detector's confidence."""

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array

FEEDBACK = 0.3  # of the way to the new weight, each frame


def mean_of_valid_neighbours(image: Array) -> Array:
    """3x3, and at the edges over those pixels that exist."""
    sums, counts = (
        cv2.boxFilter(each, cv2.CV_32F, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
        for each in (image, np.ones_like(image))
    )
    return cv2.divide(sums, counts, dtype=cv2.CV_8U).reshape(image.shape)


class Smoothing:
    def __init__(self) -> None:
        self._weight = 0.0

    def __call__(self, image: Array) -> Array:
        return cv2.addWeighted(mean_of_valid_neighbours(image), self._weight, image, 1 - self._weight, 0)

    def hear(self, scores: Array) -> None:
        """A frame without objects says nothing about the blur."""
        if len(scores):
            self._weight += FEEDBACK * (1 - float(scores.mean()) - self._weight)
