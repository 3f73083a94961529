"""Decides which frames get the full search for small markers. Between them, history carries those that it found."""

import cv2
import numpy as np

from ghost_deblur_ros.frame import Array

CHEAP_FRAME = 640 * 480  # pixels
MOST_BRIEF = 9  # frames in a row
THUMBNAIL, SAME_VIEW = (16, 9), 0.9  # correlation


class Pacing:
    def __init__(self) -> None:
        self._brief_in_a_row, self._searched = 0, np.zeros(THUMBNAIL[0] * THUMBNAIL[1], np.float32)

    def allows_brief(self, grey: Array, sharp: bool, hurried: bool) -> bool:
        """If frames queue up, or if this one is large and sharp and shows what the last full search saw."""
        view = cv2.resize(grey[::8, ::8], THUMBNAIL, interpolation=cv2.INTER_AREA).ravel().astype(np.float32)
        view = (view - view.mean()) / (view.std() + 1e-3)
        is_known = sharp and grey.size > CHEAP_FRAME and np.mean(view * self._searched) > SAME_VIEW
        if self._brief_in_a_row < MOST_BRIEF and (hurried or is_known):
            self._brief_in_a_row += 1
            return True
        self._brief_in_a_row, self._searched = 0, view
        return False
