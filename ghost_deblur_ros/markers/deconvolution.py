"""Undoes a known blur in a marker's crop, as a second view for `zoom_wide`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import UNIT_SQUARE
from ghost_deblur_ros.markers.crops import CROP_FORMATS, CropFormat

WIDE = CROP_FORMATS["zoom_wide"]
TAPER = 24  # px around the network's crop, in which the picture fades out so that its edges do not ring
CONTEXT = CropFormat(WIDE.side + 2 * TAPER, WIDE.marker_side)
MIDDLE = slice(TAPER, -TAPER)
GAMMA = 2.2
GRADIENT_PENALTY = 0.012  # `zoom_wide` was trained with it


class Wiener:
    """Takes NumPy's arrays and transforms, or torch's."""

    def __init__(self, fft: Any, convert: Callable[[Array], Any]) -> None:
        self._fft = fft
        ramp = np.sin(np.pi / 2 * (np.arange(TAPER) + 0.5) / TAPER) ** 2
        taper = np.concatenate([ramp, np.ones(WIDE.side), ramp[::-1]])
        self._taper = convert(np.outer(taper, taper))
        gradient = 4 * np.sin(np.pi * np.fft.fftfreq(CONTEXT.side)) ** 2
        self._penalty = convert(GRADIENT_PENALTY * np.add.outer(gradient, gradient[: CONTEXT.side // 2 + 1]))

    def __call__(self, contexts: Any, transfer: Any) -> Any:
        """Grey levels in and out, as floats. `transfer` is the kernels' real Fourier transform."""
        light = (contexts / 255) ** GAMMA
        mean = light.mean((-2, -1))[..., None, None]
        spectrum = self._fft.rfft2((light - mean) * self._taper)
        gain = transfer.conj() / (abs(transfer) ** 2 + self._penalty)
        return 255 * (self._fft.irfft2(spectrum * gain) + mean).clip(0, 1) ** (1 / GAMMA)


def in_crops(offsets: Array, quads: Array) -> Array:
    """Offsets in the frame, (k, 2) or (n, k, 2), as the crops of (n, 4, 2) quads see them."""
    edges = (UNIT_SQUARE - 0.5).T @ quads
    return offsets @ np.linalg.inv(edges) * WIDE.marker_side
