"""Undoes a known blur around some markers, as a second view for `zoom_heavy`."""

from typing import Any

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import side_of
from ghost_deblur_ros.core.spectra import GAMMA, TO_LINEAR, gradient_power, taper_of
from ghost_deblur_ros.markers.crops import CropFormat
from ghost_deblur_ros.markers.kernels import Kernel

LARGEST_SIDE = 44  # px; larger markers are shrunk to it
# In marker sides. The picture fades out over TAPER, or its edge would ring across several lengths of the blur.
MARGIN = 2.5
TAPER = 2.0
PENALTY_PER_AREA = 0.02 / 64**2  # on the squared gradient, per pixel of a marker; `zoom_heavy` was trained with it


def cost_of(places: int) -> int:
    """Of measuring a kernel, undoing it and using the result, in the time that `zoom` takes for one place."""
    return 7 + 2 * places


def wiener(light: Any, taper: Any, transfer: Any, penalty: Any, fft: Any) -> Any:
    """Linear light to grey levels, in NumPy or in torch. `transfer` is the kernel's real Fourier transform."""
    mean = light.mean((-2, -1))[..., None, None]
    spectrum = fft.rfft2((light - mean) * taper) * transfer.conj() / (abs(transfer) ** 2 + penalty)
    return 255 * (fft.irfft2(spectrum, light.shape[-2:]) + mean).clip(0, 1) ** (1 / GAMMA)


class Deconvolved:
    """The part of a frame around some quads of about one size."""

    def __init__(self, grey: Array, quads: Array, kernel: Kernel) -> None:
        from scipy import fft

        side = float(np.median(side_of(quads)))
        self._scale = min(LARGEST_SIDE / side, 1)
        self._origin = np.floor(quads.min((0, 1)) - MARGIN * side).astype(int)
        extent = quads.max((0, 1)) + MARGIN * side - self._origin
        width, height = (fft.next_fast_len(int(each * self._scale), real=True) for each in extent)
        light = TO_LINEAR[self._window(grey, width, height)]

        across, down = kernel.offsets.T * self._scale
        weighted = _shift_spectra(fft.fftfreq(height), down) * kernel.weights.astype(np.float32)
        transfer = weighted @ _shift_spectra(fft.rfftfreq(width), across).T
        side *= self._scale
        penalty = PENALTY_PER_AREA * side**2 * gradient_power(light.shape)
        taper = taper_of(light.shape, TAPER * side)
        self._image = wiener(light, taper, transfer, penalty, fft).round().astype(np.uint8)

    def cut(self, crop: CropFormat, quads: Array) -> Array:
        return crop.cut(self._image, (quads - self._origin + 0.5) * self._scale - 0.5)

    def _window(self, grey: Array, width: int, height: int) -> Array:
        left, top = self._origin
        right, bottom = self._origin + np.ceil(np.divide((width, height), self._scale)).astype(int)
        part = grey[max(top, 0) : bottom, max(left, 0) : right]
        if self._scale < 1:
            part = cv2.resize(part, None, fx=self._scale, fy=self._scale, interpolation=cv2.INTER_AREA)
        shift = np.column_stack([np.eye(2), np.maximum(-self._origin, 0) * self._scale])
        return cv2.warpAffine(part, shift, (width, height), borderMode=cv2.BORDER_REPLICATE)


def _shift_spectra(frequencies: Array, shifts: Array) -> Array:
    angles = (-2 * np.pi * np.outer(frequencies, shifts)).astype(np.float32)
    return np.cos(angles) + np.complex64(1j) * np.sin(angles)
