"""Lets restoration fade in with the blur, so that features still match where a raw frame meets a restored one."""

import cv2

from ghost_deblur_ros.core.frame import Array


def faded(raw: Array, restored: Array, strength: float) -> Array:
    """`strength` runs from 0 for the raw frame to 1 for the restored one."""
    if strength == 1:
        return restored
    return cv2.addWeighted(raw, 1 - strength, restored, strength, 0).reshape(raw.shape)
