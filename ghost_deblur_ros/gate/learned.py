"""Learned blur discrimination: a network judges five crops, and a second one weighs their mean against the noise."""

import cv2
import numpy as np

from ghost_deblur_ros.core import onnx_runtime
from ghost_deblur_ros.core.frame import Array, to_grey
from ghost_deblur_ros.gate.noise import noise_sigma

CROP_SIDE = 224
WORKING_SIDE = 1280  # larger frames are shrunk: their lenses are not sharp to the pixel


class LearnedGate:
    def __init__(self, model: str = "") -> None:
        self._model = onnx_runtime.NamedModel("gate", model)

    def __call__(self, image: Array) -> float:
        """The probability that the frame is blurred."""
        crops, noise = evidence_of(image)
        return float(self._model(crops=crops, noise=np.array([noise], np.float32))[0])


def evidence_of(image: Array) -> tuple[Array, float]:
    """(5, side, side, 1) grey crops of the corners and the middle, and the noise in them."""
    grey = to_grey(image)
    binning = -(-max(image.shape) // WORKING_SIDE)
    grey = cv2.resize(grey, (-(-grey.shape[1] // binning), -(-grey.shape[0] // binning)), interpolation=cv2.INTER_AREA)
    below, right = np.maximum(CROP_SIDE - np.array(grey.shape), 0)
    padded = cv2.copyMakeBorder(grey, 0, below, 0, right, cv2.BORDER_REFLECT)
    last_top, last_left = np.array(padded.shape) - CROP_SIDE
    corners = (0, 0), (0, last_left), (last_top, 0), (last_top, last_left), (last_top // 2, last_left // 2)
    crops = [padded[top : top + CROP_SIDE, left : left + CROP_SIDE, None] for top, left in corners]
    return np.array(crops), noise_sigma(grey)
