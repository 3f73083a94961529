"""The parts of the AprilTag C library that pupil-apriltags does not expose, or exposes unsafely."""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from pupil_apriltags import Detector
from pupil_apriltags.bindings import _ApriltagDetection, _ApriltagDetector, _ApriltagFamily, _ImageU8, _ZArray

from ghost_deblur_ros.core.frame import Array

APRILGRID = "aprilgrid"  # Kalibr's: tag36h11 with a border of two cells
FAMILY_NAMES = (
    APRILGRID,
    "tag16h5",
    "tag25h9",
    "tag36h11",
    "tagCircle21h7",
    "tagCircle49h12",
    "tagCustom48h12",
    "tagStandard41h12",
    "tagStandard52h13",
)
MOST_CODES_FOR_TWO_BITS = 5000  # the table that corrects two bits of a larger family takes gigabytes


class _Family(_ApriltagFamily):
    _fields_ = (("decoding_table", ctypes.c_void_p),)  # the C struct's last field


class _Settings(ctypes.Structure):
    _fields_ = (
        *_ApriltagDetector._fields_,  # the C struct goes on:
        ("min_cluster_pixels", ctypes.c_int),
        ("max_nmaxima", ctypes.c_int),
        ("critical_rad", ctypes.c_float),
        ("cos_critical_rad", ctypes.c_float),
        ("max_line_fit_mse", ctypes.c_float),
        ("min_white_black_diff", ctypes.c_int),
    )


class TagLibrary(Detector):
    """A detector for one family, for one thread. Given two families, the library misses tags."""

    def __init__(self, family: str, *, decimate: float = 2.0) -> None:
        super().__init__("tag16h5", quad_decimate=decimate)  # the cheapest to build, and replaced at once
        self.libc.apriltag_detector_clear_families(self.tag_detector_ptr)
        self.libc.tag16h5_destroy(self.tag_families.pop("tag16h5"))
        shared = family_definition(family)
        self._family = _Family.from_buffer_copy(shared)
        bits = 2 if shared.ncodes <= MOST_CODES_FOR_TWO_BITS else 1
        self.libc.apriltag_detector_add_family_bits(self.tag_detector_ptr, ctypes.byref(self._family), bits)
        shared.decoding_table = self._family.decoding_table  # it takes up to 200 MB, and is only read
        self.settings = ctypes.cast(self.tag_detector_ptr, ctypes.POINTER(_Settings)).contents

    def find(self, grey: Array) -> tuple[list[tuple[int, int, float]], Array]:
        """Each tag's id, corrected bits and margin, and the (n, 4, 2) corners. `detect` spends 30 us more on each."""
        # The library may smooth in place.
        pixels = grey.copy() if self.settings.quad_sigma else np.ascontiguousarray(grey)
        height, width = pixels.shape
        image = _ImageU8(width, height, width, pixels.ctypes.data_as(ctypes.POINTER(ctypes.c_uint8)))
        self.libc.apriltag_detector_detect.restype = ctypes.POINTER(_ZArray)
        found = self.libc.apriltag_detector_detect(self.tag_detector_ptr, ctypes.byref(image))
        pointers = ctypes.cast(found.contents.data, ctypes.POINTER(ctypes.POINTER(_ApriltagDetection)))
        tags = [pointers[index].contents for index in range(found.contents.size)]
        codes = [(tag.id, tag.hamming, tag.decision_margin) for tag in tags]
        corners = np.frombuffer(b"".join(bytes(tag.p) for tag in tags)).reshape(-1, 4, 2)
        self.libc.apriltag_detections_destroy(found)
        return codes, corners

    def __del__(self) -> None:
        self._family.decoding_table = None  # or it would be freed for all
        self.libc.apriltag_detector_destroy(self.tag_detector_ptr)


@cache
def family_definition(name: str) -> Any:
    """The C struct with a family's code words and bit positions."""
    if name == APRILGRID:
        return _with_wide_border(family_definition("tag36h11"))
    create = _library()[f"{name}_create"]
    create.restype = ctypes.POINTER(_Family)
    return create().contents


def _with_wide_border(narrow: Any) -> Any:
    wide = _Family.from_buffer_copy(narrow)
    wide.decoding_table = None
    wide.width_at_border += 2
    wide.total_width += 2
    for axis in ("bit_x", "bit_y"):
        cells = getattr(narrow, axis)
        setattr(wide, axis, (cells._type_ * narrow.nbits)(*(cell + 1 for cell in cells[: narrow.nbits])))
    return wide


@cache
def _library() -> Any:
    detector = Detector("tag16h5")
    detector.tag_detector_ptr, unused = None, detector.tag_detector_ptr  # its own clean-up reads freed memory
    detector.libc.apriltag_detector_destroy(unused)
    return detector.libc
