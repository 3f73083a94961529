"""Single frames with markers of a chosen size under blur of a chosen length, for measuring recovery."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array, to_grey
from ghost_deblur_ros.core.geometry import UNIT_SQUARE, scaled, side_of
from ghost_deblur_ros.core.spectra import TO_LINEAR
from ghost_deblur_ros.markers.families import Family
from ghost_deblur_ros.tools.synthesis.drawing import paste, photograph
from ghost_deblur_ros.tools.synthesis.motion import compressed

PATH_STEPS = 100
LEAST_INVALID_DISTANCE = 3


@dataclass(frozen=True)
class Trial:
    image: Array
    truth: list[tuple[int, Array]]  # id and corners


def invalid_pattern(layout: Family, families: Sequence[Family], rng: np.random.Generator) -> Array:
    """A random payload that error correction could not call a code word of these families, in any rotation."""
    alike = [each for each in families if each.cells == layout.cells]
    while True:
        pattern = layout.with_payload(rng.random(layout.codes.shape[1]) < 0.5)
        distances = [
            (np.rot90(pattern, turns)[each.bit_cells] != each.codes).sum(1).min()
            for each in alike
            for turns in range(4)
        ]
        if min(distances) >= (LEAST_INVALID_DISTANCE if layout.codes.shape[1] > 25 else 1):
            return pattern


def trial(
    background: Array,
    layout: Family,
    side: float,
    blur: float,
    rng: np.random.Generator,
    *,
    count: int = 4,
    invalid_for: Sequence[Family] = (),
    colour: bool = False,
    blemish: Callable[[Array, Array, np.random.Generator], None] | None = None,
) -> Trial:
    """A JPEG of the background's size. With `invalid_for`, the squares are no markers of those families."""
    linear = TO_LINEAR[background if colour else to_grey(background)[..., None]]
    truth = []
    pitch = 2.0 * side * layout.cells / layout.corner_cells + blur
    columns, rows = np.maximum(np.array(linear.shape[1::-1]) // pitch, 1).astype(int)
    for spot in rng.permutation(columns * rows)[:count]:
        centre = (np.array(divmod(spot, rows)) + 0.5) * linear.shape[1::-1] / (columns, rows)
        corners = _tilted_square(side, rng) + centre + rng.uniform(-2, 2, 2)
        marker_id = int(rng.integers(len(layout.codes)))
        pattern = invalid_pattern(layout, invalid_for, rng) if invalid_for else layout.pattern(marker_id)
        white = rng.uniform(0.3, 0.95)
        paste(
            linear, pattern, scaled(corners, layout.cells / layout.corner_cells), white, white * rng.uniform(0.02, 0.1)
        )
        if blemish:
            blemish(linear, corners, rng)
        truth += [] if invalid_for else [(marker_id, corners)]
    return Trial(compressed(photograph(smeared(linear, blur, rng), rng), 90), truth)


def smeared(linear: Array, length: float, rng: np.random.Generator) -> Array:
    """Blurs along a slightly bent line. It differs from the training's blur on purpose."""
    if not length:
        return linear
    time = np.linspace(-0.5, 0.5, PATH_STEPS)
    path = (time + 1j * rng.normal(0, 0.3) * time**2) * length * np.exp(2j * np.pi * rng.random())
    return swept(linear, path - path.mean())


def swept(linear: Array, path: Array) -> Array:
    """The mean of what a camera sees at these offsets, x + iy in pixels."""
    reach = int(np.abs(path).max()) + 2
    offsets = np.arange(-reach, reach + 1)[:, None]
    kernel = (1 - np.abs(offsets - path.imag)).clip(0) @ (1 - np.abs(offsets - path.real)).clip(0).T
    return cv2.filter2D(linear, -1, kernel / kernel.sum(), borderType=cv2.BORDER_REFLECT)


def _tilted_square(side: float, rng: np.random.Generator) -> Array:
    points = (UNIT_SQUARE - 0.5) @ [1, 1j] * np.exp(2j * np.pi * rng.random())
    points = (points.real * rng.uniform(0.7, 1) + 1j * points.imag) / (1 + points.real * rng.uniform(-0.1, 0.1))
    points = points * np.exp(2j * np.pi * rng.random())
    quad = np.column_stack([points.real, points.imag])
    return quad * side / side_of(quad)
