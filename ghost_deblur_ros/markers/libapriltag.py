"""The parts of the AprilTag C library that pupil-apriltags does not expose, or exposes unsafely."""

import ctypes
from functools import cache
from typing import Any

from pupil_apriltags import Detector
from pupil_apriltags.bindings import _ApriltagFamily

FAMILY_NAMES = (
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


class TagLibrary(Detector):
    """A detector for one family, for one thread. Given two families, the library misses tags."""

    def __init__(self, family: str, *, decimate: float = 2.0) -> None:
        super().__init__("tag16h5", quad_decimate=decimate)  # the cheapest to build, and replaced at once
        self.libc.apriltag_detector_clear_families(self.tag_detector_ptr)
        self.libc.tag16h5_destroy(self.tag_families.pop("tag16h5"))
        self._name, self._family = family, self.create_family(family)
        bits = 2 if self._family.contents.ncodes <= MOST_CODES_FOR_TWO_BITS else 1
        self.libc.apriltag_detector_add_family_bits(self.tag_detector_ptr, self._family, bits)

    def create_family(self, name: str) -> Any:
        create = getattr(self.libc, f"{name}_create")
        create.restype = ctypes.POINTER(_ApriltagFamily)
        return create()

    def __del__(self) -> None:
        # The base class frees the family first, which the detector then reads.
        self.libc.apriltag_detector_destroy(self.tag_detector_ptr)
        getattr(self.libc, f"{self._name}_destroy")(self._family)


@cache
def family_definition(name: str) -> Any:
    """The C struct with a family's code words and bit positions."""
    return TagLibrary("tag16h5").create_family(name).contents
