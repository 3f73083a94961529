"""Every marker family as a grid of cells and a list of code words, read from the detectors' libraries."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import cv2
import numpy as np

from ghost_deblur_ros.core.declaration import suggestion
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.markers import libapriltag

ARUCO_DICTIONARIES = {
    "aruco_" + name.lower().removeprefix("dict_").removeprefix("aruco_"): getattr(cv2.aruco, name)
    for name in dir(cv2.aruco)
    if name.startswith("DICT_")
}
FAMILY_NAMES = [*libapriltag.FAMILY_NAMES, *ARUCO_DICTIONARIES]


@dataclass(frozen=True, eq=False)
class Family:
    name: str
    blank: Array  # (cells, cells) bool, true where white: the printed square without its payload
    bit_cells: tuple[Array, Array]  # row and column of each payload bit
    codes: Array  # (ids, bits) bool
    corner_cells: int  # cells between two reported corners; newer AprilTags have payload outside them

    @property
    def cells(self) -> int:
        return len(self.blank)

    @cached_property
    def border(self) -> Array:
        """(cells, cells) bool, true on the rings that every marker of the family has."""
        from_edge = np.minimum(np.arange(self.cells), np.arange(self.cells)[::-1])
        ring = np.minimum.outer(from_edge, from_edge)
        inset = (self.cells - self.corner_cells) // 2
        if not inset:
            return ring < ring[self.bit_cells].min()  # an AprilGrid has two
        return (ring == inset) | (ring == inset - 1)

    @cached_property
    def free(self) -> Array:
        """(cells, cells) bool, true where anything may be printed: round tags' corners, a custom tag's middle."""
        free = ~self.border
        free[self.bit_cells] = False
        return free

    @property
    def can_nest(self) -> bool:
        return bool(self.free[self.cells // 2, self.cells // 2])

    def with_payload(self, bits: Array) -> Array:
        pattern = self.blank.copy()
        pattern[self.bit_cells] = bits
        return pattern

    def pattern(self, marker_id: int) -> Array:
        """(cells, cells) bool, upright, true where white."""
        return self.with_payload(self.codes[marker_id])


def aruco_dictionary(name: str) -> Any:
    return cv2.aruco.getPredefinedDictionary(ARUCO_DICTIONARIES[name])


@cache
def family(name: str) -> Family:
    if name in libapriltag.FAMILY_NAMES:
        return _apriltag_family(name)
    if name in ARUCO_DICTIONARIES:
        return _aruco_family(name)
    raise InputError(f"unknown marker family '{name}'{suggestion(name, FAMILY_NAMES) or '; try tag36h11'}")


def _apriltag_family(name: str) -> Family:
    tags = libapriltag.family_definition(name)
    cells = tags.total_width if tags.reversed_border else tags.width_at_border
    inset = (cells - tags.width_at_border) // 2
    rows, columns = (
        np.ctypeslib.as_array(axis, (tags.nbits,)).view(np.int32) + inset for axis in (tags.bit_y, tags.bit_x)
    )
    words = np.ctypeslib.as_array(tags.codes, (tags.ncodes,))
    codes = (words[:, None] >> np.arange(tags.nbits, dtype=np.uint64)[::-1]) & np.uint64(1)
    blank = np.zeros((cells, cells), bool)
    if tags.reversed_border:
        blank[inset:-inset, inset:-inset] = True
        blank[inset + 1 : -inset - 1, inset + 1 : -inset - 1] = False
    return Family(name, blank, (rows, columns), codes.astype(bool), tags.width_at_border)


def _aruco_family(name: str) -> Family:
    dictionary = aruco_dictionary(name)
    draw = getattr(dictionary, "generateImageMarker", None) or dictionary.drawMarker  # renamed in OpenCV 4.7
    cells = dictionary.markerSize + 2
    rows, columns = np.mgrid[1 : cells - 1, 1 : cells - 1].reshape(2, -1)
    codes = np.array([draw(marker_id, cells)[rows, columns] > 0 for marker_id in range(len(dictionary.bytesList))])
    return Family(name, np.zeros((cells, cells), bool), (rows, columns), codes, cells)
