"""Measures motion blur: from markers whose patterns are known, or else from the frame's spectrum."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import UNIT_SQUARE, homography, side_of
from ghost_deblur_ros.core.spectra import TO_LINEAR, gradient_power, straight_blur, windowed
from ghost_deblur_ros.markers.crops import CropFormat
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.markers.marker import Marker

NEAR = 7.0  # sides within which places share a kernel; a camera that rolls makes it vary across the frame
SIMILAR_SIZE = 1.7  # ratio of their sides
LARGEST_GROUP = 16

# For a kernel from markers:
WITNESSES = 4
PATCH = CropFormat(side=80, marker_side=32)
SAMPLES_PER_CELL = 4
REACH = 0.6  # marker sides from a kernel's middle
STEPS = 25
FAINTEST = 0.12  # share of the strongest weight
FAINTEST_PART = 0.15  # share of the heaviest connected part; lighter ones are echoes of the paper's edge

# For a straight one:
WINDOW = 12  # marker sides around the place
LINE_LENGTHS = 0.15, 1.3  # marker sides; the cepstrum's middle is the scene's own
LINE_POINTS = 48


@dataclass(frozen=True, eq=False)
class Kernel:
    offsets: Array  # (k, 2) px, around their weighted mean
    weights: Array  # which add up to 1


def sharing_a_kernel(quads: Array) -> list[list[int]]:
    """Groups neighbours of a similar size. The largest come first."""
    sides = side_of(quads).tolist()
    centres = quads.mean(1).tolist()
    groups: list[list[int]] = []
    for index in sorted(range(len(quads)), key=lambda index: -sides[index]):
        for group in groups:
            first = group[0]
            is_near = math.dist(centres[first], centres[index]) < NEAR * sides[first]
            if is_near and sides[first] < SIMILAR_SIZE * sides[index] and len(group) < LARGEST_GROUP:
                group.append(index)
                break
        else:
            groups.append([index])
    return groups


def kernel_of_markers(grey: Array, markers: list[Marker], side: float) -> Kernel:
    """What turns their patterns' edges into the pixels' edges, as finely as a marker of this `side` needs it."""
    from scipy import fft

    squares = [marker.corners.mean(0) + (UNIT_SQUARE - 0.5) * side for marker in markers]
    seen = fft.rfft2([windowed(TO_LINEAR[patch]) for patch in PATCH.cut(grey, np.array(squares))])
    ink = fft.rfft2([windowed(_ink(*each)) for each in zip(markers, squares, strict=True)])
    gradient = gradient_power((PATCH.side, PATCH.side))
    curvature = gradient * (np.abs(ink) ** 2).sum(0)
    pull = -gradient * (ink.conj() * seen).sum(0)
    offsets = np.mgrid[: PATCH.side, : PATCH.side].T - PATCH.side // 2
    is_in_reach = np.linalg.norm(offsets, axis=2) < REACH * PATCH.marker_side
    weights = _without_specks(np.fft.fftshift(_non_negative_fit(curvature, pull, np.fft.ifftshift(is_in_reach))))
    if not weights.any():
        return Kernel(np.zeros((1, 2)), np.ones(1))
    offsets = offsets[weights > 0] * side / PATCH.marker_side
    weights = weights[weights > 0] / weights.sum()
    return Kernel(offsets - weights @ offsets, weights)


def straight_kernel(grey: Array, centre: Array, side: float) -> Kernel:
    """The straight blur around a marker of this `side`."""
    shape = np.array(grey.shape[::-1])
    extent = np.minimum(WINDOW * max(side, PATCH.marker_side), shape).astype(int)
    left, top = (centre - extent / 2).clip(0, shape - extent).astype(int)
    shrinking = max(side / PATCH.marker_side, 1)
    window = TO_LINEAR[grey[top : top + extent[1], left : left + extent[0]]]
    light = cv2.resize(window, None, fx=1 / shrinking, fy=1 / shrinking, interpolation=cv2.INTER_AREA)
    shortest, longest = np.multiply(LINE_LENGTHS, side / shrinking)
    line, _ = straight_blur(light, max(shortest, 4), longest)
    steps = (np.arange(LINE_POINTS) + 0.5) / LINE_POINTS - 0.5
    return Kernel(np.outer(steps, line * shrinking), np.full(LINE_POINTS, 1 / LINE_POINTS))


def _ink(marker: Marker, square: Array) -> Array:
    layout = family(marker.family)
    cells = np.pad(~layout.pattern(marker.id) & ~layout.free, 1).astype(np.float32)
    drawn = cells.repeat(SAMPLES_PER_CELL, 0).repeat(SAMPLES_PER_CELL, 1)
    outline = (UNIT_SQUARE * layout.cells + 1) * SAMPLES_PER_CELL - 0.5
    to_patch = homography(square, PATCH.marker) @ homography(outline, marker.outline)
    return cv2.warpPerspective(drawn, to_patch, (PATCH.side, PATCH.side))


def _non_negative_fit(curvature: Array, pull: Array, is_allowed: Array) -> Array:
    """Least squares whose normal equations are diagonal in frequency, by accelerated projected descent (FISTA)."""
    from scipy import fft

    rate = 1 / (curvature.max() + 1e-6)
    weights = ahead = np.zeros(is_allowed.shape, np.float32)
    for step in range(STEPS):
        last = weights
        weights = (ahead + rate * fft.irfft2(pull - curvature * fft.rfft2(ahead))).clip(0) * is_allowed
        ahead = weights + step / (step + 3) * (weights - last)
    return weights


def _without_specks(weights: Array) -> Array:
    is_strong = weights > FAINTEST * weights.max()
    parts = cv2.connectedComponents(is_strong.astype(np.uint8))[1]
    masses = np.bincount(parts.ravel(), (weights * is_strong).ravel())
    return weights * (is_strong & (masses[parts] > FAINTEST_PART * masses.max()))
