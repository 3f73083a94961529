"""The stock detectors, AprilTag's and OpenCV's, with their corners brought to one convention."""

from typing import Protocol

import cv2
import numpy as np

from ghost_deblur_ros.frame import Array
from ghost_deblur_ros.markers.cells import cell_means
from ghost_deblur_ros.markers.families import ARUCO_DICTIONARIES, aruco_dictionary, family
from ghost_deblur_ros.markers.libapriltag import TagLibrary
from ghost_deblur_ros.markers.marker import Marker
from ghost_deblur_ros.settings import AprilTagSettings

SHORTEST_DECIMATED_SIDE = 8  # the AprilTag library crashes on less


class StockDetector(Protocol):
    def __call__(self, grey: Array, settings: AprilTagSettings) -> list[Marker]: ...


def stock_detector(name: str) -> StockDetector:
    return _ArucoDetector(name) if family(name).name in ARUCO_DICTIONARIES else _AprilTagDetector(name)


class _AprilTagDetector:
    def __init__(self, name: str) -> None:
        self._name, self._library = name, TagLibrary(name)

    def __call__(self, grey: Array, settings: AprilTagSettings) -> list[Marker]:
        if min(grey.shape) < SHORTEST_DECIMATED_SIDE * settings.decimate:
            return []
        state = self._library.tag_detector_ptr.contents
        # The library decimates by 1.5 or by a whole number, but scales corners back by whatever it was given.
        state.quad_decimate = settings.decimate if settings.decimate == 1.5 else int(settings.decimate)
        state.quad_sigma, state.decode_sharpening = settings.blur, settings.sharpening
        state.nthreads, state.refine_edges, state.debug = settings.threads, settings.refine, settings.debug
        return [
            Marker(self._name, tag.tag_id, tag.corners[::-1] - 0.5, tag.hamming, tag.decision_margin)
            for tag in self._library.detect(grey)
        ]


class _ArucoDetector:
    def __init__(self, name: str) -> None:
        self._family, dictionary = family(name), aruco_dictionary(name)
        if hasattr(cv2.aruco, "ArucoDetector"):
            self._detect = cv2.aruco.ArucoDetector(dictionary).detectMarkers
        else:  # before OpenCV 4.7
            self._detect = lambda grey: cv2.aruco.detectMarkers(grey, dictionary)

    def __call__(self, grey: Array, settings: AprilTagSettings) -> list[Marker]:
        quads, ids, _ = self._detect(grey)
        found = zip(np.ravel(ids) if ids is not None else (), quads, strict=True)
        return [self._marker(grey, int(marker_id), quad.reshape(4, 2).astype(float)) for marker_id, quad in found]

    def _marker(self, grey: Array, marker_id: int, corners: Array) -> Marker:
        """OpenCV does not say how many bits it corrected, so they are counted here."""
        cells, white = cell_means(grey, corners, self._family.cells), self._family.pattern(marker_id)
        middle = (cells[white].mean() + cells[~white].mean()) / 2 if white.any() else cells.max()
        agreement = np.where(white, cells - middle, middle - cells)[self._family.bit_cells]
        return Marker(self._family.name, marker_id, corners, int((agreement < 0).sum()), float(agreement.mean()))
