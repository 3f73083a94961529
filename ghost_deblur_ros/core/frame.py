"""Images as every stage takes them: uint8, (height, width) for mono and (height, width, 3) for BGR."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import cv2
import numpy as np

from ghost_deblur_ros.core.errors import InputError

if TYPE_CHECKING:
    Array: TypeAlias = np.ndarray[Any, Any]
else:
    Array = np.ndarray  # NumPy 1.21 cannot subscript it

SHORTEST_SIDE = 16
LONGEST_SIDE = 8192
USUAL_RATE = 30.0  # Hz, where an input states none


@dataclass(frozen=True)
class Frame:
    image: Array
    stamp_ns: int = 0
    frame_id: str = ""
    number: int | None = None  # its identity in a stream, since stamps may repeat; it stays within a process
    is_restored: bool = False

    @property
    def header(self) -> tuple[int, str]:
        return self.stamp_ns, self.frame_id


def check_size(width: int, height: int) -> None:
    if max(width, height) > LONGEST_SIDE:
        raise InputError(f"the image is too large: {width}x{height}, and the limit is {LONGEST_SIDE} px a side")
    if min(width, height) <= 0:
        raise InputError(f"the image is empty: {width}x{height}")
    if min(width, height) < SHORTEST_SIDE:
        raise InputError(f"the image is too small: {width}x{height}, and the least is {SHORTEST_SIDE} px a side")


def check_image(image: Array) -> None:
    if not isinstance(image, np.ndarray):
        raise InputError(f"an image must be a NumPy array, not {type(image).__name__}")
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,)):
        raise InputError(f"an image must be uint8, mono or BGR, not {image.dtype} of shape {image.shape}")
    check_size(image.shape[1], image.shape[0])


def is_mono(image: Array) -> bool:
    return image.shape[2:] != (3,)


def to_grey(image: Array) -> Array:
    return (
        np.ascontiguousarray(image.reshape(image.shape[:2]))
        if is_mono(image)
        else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    )


def to_bgr(image: Array) -> Array:
    """A copy in colour, safe to draw on."""
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if is_mono(image) else image.copy()


def probe_picture(height: int = 96, width: int = 128) -> Array:
    """Soft colour blobs, always the same, for trying an engine."""
    blobs = np.random.default_rng(0).integers(256, size=(12, 16, 3), dtype=np.uint8)
    return cv2.resize(blobs, (width, height), interpolation=cv2.INTER_CUBIC)
