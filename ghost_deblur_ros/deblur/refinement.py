"""Corrects a restoration by the blur that the frame's spectrum shows, which a network sees too little of to measure.

Each tile's restoration is blurred again with its measured straight kernel. What then differs from the raw tile is
detail that the network missed, and a Wiener filter brings it back. The more the path bends, the less the filter does.
"""

from itertools import product

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array, to_grey
from ghost_deblur_ros.core.spectra import GAMMA, TO_LINEAR, gradient_power, straight_blur, taper_of
from ghost_deblur_ros.gate.gate import AUTOMATIC_THRESHOLD, Gate
from ghost_deblur_ros.settings import GateSettings

TILE = 256  # px; a camera that rolls makes the kernel vary across the frame
OVERLAP = 48  # px, at least
MARGIN = 32  # px around a tile, into which the filter's ringing runs
LENGTHS = 5, 90  # px
FAINTEST_TROUGH = 0.009  # fainter ones arise by chance
USUAL_TROUGH = 0.017
USUAL_PENALTY = 0.135  # on the squared gradient
LEAST_PENALTY = 0.012
LEVEL_PENALTY = 0.03  # on the squared level, as a share of that on the gradient
DARKEST = 0.4  # share of the network's light; ringing would turn shadows black


def refined(raw: Array, restored: Array) -> Array:
    """Changes the brightness alone. A frame smaller than a tile is too small to measure, and stays as it is."""
    if min(raw.shape[:2]) < TILE:
        return restored
    grey, restored_grey = to_grey(raw), to_grey(restored)
    seen, estimate = TO_LINEAR[grey], TO_LINEAR[restored_grey]
    gate = Gate(GateSettings(), "cpu")
    total = np.zeros_like(seen)
    weights = np.zeros_like(seen)
    taper = taper_of((TILE, TILE), OVERLAP)
    for tile in product(*map(_spans, seen.shape)):
        weights[tile] += taper
        if gate(grey[tile]).sharpness < AUTOMATIC_THRESHOLD:  # a sharp fence has troughs too
            total[tile] += taper * _missed_detail(seen[tile], estimate[tile])
    brightness = 255 * (estimate + total / weights).clip(DARKEST * estimate, 1) ** (1 / GAMMA)
    change = np.round(brightness - restored_grey).astype(np.int16)
    channels = np.atleast_3d(restored).shape[2]
    return cv2.add(restored, cv2.merge([change] * channels), dtype=cv2.CV_8U).reshape(restored.shape)


def _spans(side: int) -> list[slice]:
    count = -(-(side - OVERLAP) // (TILE - OVERLAP))
    return [slice(start, start + TILE) for start in np.linspace(0, side - TILE, count).astype(int)]


def _missed_detail(seen: Array, estimate: Array) -> Array:
    from scipy import fft

    line, depth = straight_blur(seen, *LENGTHS)
    if depth < FAINTEST_TROUGH:
        return np.zeros_like(seen)
    side = TILE + 2 * MARGIN
    inside = slice(MARGIN, -MARGIN), slice(MARGIN, -MARGIN)
    cycles = np.add.outer(np.float32(fft.fftfreq(side) * line[1]), np.float32(fft.rfftfreq(side) * line[0]))
    transfer = np.sinc(cycles)
    blurred_again = fft.irfft2(transfer * fft.rfft2(np.pad(estimate, MARGIN, "reflect")))[inside]
    difference = fft.rfft2(np.pad(seen - blurred_again, MARGIN))
    penalty = max(USUAL_PENALTY * (USUAL_TROUGH / depth) ** 3, LEAST_PENALTY)
    gain = transfer / (transfer**2 + penalty * (gradient_power((side, side)) + LEVEL_PENALTY))
    return fft.irfft2(gain * difference)[inside]
