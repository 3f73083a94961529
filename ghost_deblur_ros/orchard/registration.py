"""Measures the pan, roll and zoom between two views of a scene."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array, to_grey

WORKING_SIDE = 256
LEAST_RESPONSE = 0.12  # of the phase correlation
PATCH = 31  # px
PATCHES_A_SIDE = 7
TOLERANCE = 1.5  # px
LEAST_PATCHES = 10
LEAST_AGREEING = 0.5  # share of those with texture; where fewer agree, as under parallax, only the pan counts


@dataclass(frozen=True)
class Similarity:
    """Of points x + iy. A pixel's outer corner is its place, and the unit is the frame's longer side."""

    factor: complex = 1
    shift: complex = 0

    def __call__(self, points: Array) -> Array:
        return self.factor * points + self.shift

    def after(self, first: "Similarity") -> "Similarity":
        return Similarity(self.factor * first.factor, self.factor * first.shift + self.shift)

    def inverse(self) -> "Similarity":
        return Similarity(1 / self.factor, -self.shift / self.factor)


def view_of(image: Array) -> Array:
    scale = WORKING_SIDE / max(image.shape)
    size = [max(round(side * scale), 8) for side in image.shape[1::-1]]
    return cv2.resize(to_grey(image), size, interpolation=cv2.INTER_AREA)


def registered(earlier: Array, later: Array, guess: Similarity) -> Similarity | None:
    """From the earlier view to the later one; None if they show different scenes.

    Phase correlation bears blur and jumps of a third of the frame. Patches, followed from there, give roll and zoom.
    """
    if earlier.shape != later.shape:
        return None
    height, width = later.shape
    to_pixels = Similarity(WORKING_SIDE, -0.5 - 0.5j)
    warp = to_pixels.after(guess).after(to_pixels.inverse())
    factor, shift = complex(warp.factor), complex(warp.shift)
    matrix = np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]])
    expected = cv2.warpAffine(earlier, matrix, (width, height), borderValue=float(earlier.mean()))
    window = np.sqrt(cv2.createHanningWindow((width, height), cv2.CV_32F))
    pan, response = cv2.phaseCorrelate(*((each - np.float32(each.mean())) * window for each in (expected, later)))
    is_related = response > LEAST_RESPONSE
    rest = Similarity(1, complex(*pan) if is_related else 0)
    across, down = (np.linspace(PATCH / 2, side - PATCH / 2, PATCHES_A_SIDE) for side in (width, height))
    places = (across + 1j * down[:, None]).ravel()
    places = places[_are_inside(rest(places), later) & _are_inside(warp.inverse()(places), earlier)]
    if fitted := _followed(expected, later, places, rest(places)):
        rest = fitted
    elif not is_related:
        return None
    return to_pixels.inverse().after(rest).after(warp).after(to_pixels)


def are_a_sequence(images: Iterable[Array]) -> bool:
    """Whether most of them overlap with the one before."""
    overlaps = [registered(*pair, Similarity()) is not None for pair in pairwise(map(view_of, images))]
    return sum(overlaps) > len(overlaps) / 2


def _are_inside(places: Array, view: Array) -> Array:
    margin = PATCH / 3
    return (np.minimum(places.real, view.shape[1] - places.real) > margin) & (
        np.minimum(places.imag, len(view) - places.imag) > margin
    )


def _followed(earlier: Array, later: Array, places: Array, guesses: Array) -> Similarity | None:
    if len(places) < LEAST_PATCHES:
        return None
    starts, ends = (each.astype(np.complex64).view(np.float32).reshape(-1, 2) for each in (places, guesses))
    ends, found, _ = cv2.calcOpticalFlowPyrLK(
        earlier, later, starts, ends, winSize=(PATCH, PATCH), maxLevel=1, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    found = found.ravel() > 0
    if found.sum() < LEAST_PATCHES:
        return None
    matrix, agree = cv2.estimateAffinePartial2D(starts[found], ends[found], ransacReprojThreshold=TOLERANCE)
    if matrix is None or agree.sum() < max(LEAST_AGREEING * found.sum(), LEAST_PATCHES):
        return None
    return Similarity(complex(*matrix[:, 0]), complex(*matrix[:, 2]))
