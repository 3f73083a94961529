"""What a Wiener filter recovers, as a fourth channel for a network, which sees too little to measure the blur.

Each tile has its own straight kernel. The more the path bends, the less the filter does. Guided weights have learned
this filter's errors, so its numbers cannot change without training them again.
"""

from itertools import product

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
USUAL_PENALTY = 0.08  # on the squared gradient
LEAST_PENALTY = 0.01
LEVEL_PENALTY = 0.03  # on the squared level, as a share of that on the gradient
NO_DETAIL = 128


def wiener_detail(image: Array) -> Array:
    """uint8 (h, w): what to add to the brightness, plus `NO_DETAIL`. A frame smaller than a tile cannot be measured."""
    grey = to_grey(image)
    if min(grey.shape) < TILE:
        return np.full_like(grey, NO_DETAIL)
    seen = TO_LINEAR[grey]
    gate = Gate(GateSettings(), "cpu")
    total = np.zeros_like(seen)
    weights = np.zeros_like(seen)
    taper = taper_of((TILE, TILE), OVERLAP)
    for tile in product(*map(_spans, seen.shape)):
        weights[tile] += taper
        if gate(grey[tile]).sharpness < AUTOMATIC_THRESHOLD:  # a sharp fence has troughs too
            total[tile] += taper * _missing_light(seen[tile])
    brightness = 255 * (seen + total / weights).clip(0, 1) ** (1 / GAMMA)
    return np.round(brightness - grey + NO_DETAIL).clip(0, 255).astype(np.uint8)


def _spans(side: int) -> list[slice]:
    count = -(-(side - OVERLAP) // (TILE - OVERLAP))
    return [slice(start, start + TILE) for start in np.linspace(0, side - TILE, count).astype(int)]


def _missing_light(seen: Array) -> Array:
    from scipy import fft

    line, depth = straight_blur(seen, *LENGTHS)
    if depth < FAINTEST_TROUGH:
        return np.zeros_like(seen)
    side = TILE + 2 * MARGIN
    inside = slice(MARGIN, -MARGIN), slice(MARGIN, -MARGIN)
    cycles = np.add.outer(np.float32(fft.fftfreq(side) * line[1]), np.float32(fft.rfftfreq(side) * line[0]))
    transfer = np.sinc(cycles)
    blurred_again = fft.irfft2(transfer * fft.rfft2(np.pad(seen, MARGIN, "reflect")))[inside]
    difference = fft.rfft2(np.pad(seen - blurred_again, MARGIN))
    penalty = max(USUAL_PENALTY * (USUAL_TROUGH / depth) ** 3, LEAST_PENALTY)
    gain = transfer / (transfer**2 + penalty * (gradient_power((side, side)) + LEVEL_PENALTY))
    return fft.irfft2(gain * difference)[inside]
