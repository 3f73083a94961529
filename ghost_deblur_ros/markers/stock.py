"""The stock detectors, AprilTag's and OpenCV's, with their corners brought to one convention."""

from dataclasses import replace
from itertools import compress

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array, to_grey
from ghost_deblur_ros.core.geometry import is_plausible, stacked
from ghost_deblur_ros.markers.cells import cell_means
from ghost_deblur_ros.markers.edges import measure_edges
from ghost_deblur_ros.markers.families import ARUCO_DICTIONARIES, aruco_dictionary, family
from ghost_deblur_ros.markers.libapriltag import APRILGRID, TagLibrary
from ghost_deblur_ros.markers.marker import Marker, Source
from ghost_deblur_ros.markers.saddles import has_corner_squares
from ghost_deblur_ros.settings import AprilTagSettings

SHORTEST_DECIMATED_SIDE = 8  # the AprilTag library crashes on less


class StockDetectors:
    """One for each family. Not for two threads at once."""

    def __init__(self, families: list[str]) -> None:
        self._detectors = [
            _ArucoDetector(name) if family(name).name in ARUCO_DICTIONARIES else _AprilTagDetector(name)
            for name in families
        ]

    def __call__(
        self, image: Array, raw_grey: Array, settings: AprilTagSettings, source: Source, least_contrast: int
    ) -> list[Marker]:
        """The markers in `image`, with their edges measured in the raw frame."""
        grey = to_grey(image)
        found = [marker for detect in self._detectors for marker in detect(grey, settings, least_contrast)]
        found = list(compress(found, is_plausible(stacked([marker.corners for marker in found]))))
        found = [marker for marker in found if marker.family != APRILGRID or has_corner_squares(grey, marker)]
        if not found:
            return []
        cells = np.array([family(marker.family).corner_cells for marker in found])
        edges = measure_edges(raw_grey, stacked([marker.corners for marker in found]), cells)
        markers = []
        columns = is_plausible(edges.quads), edges.quads, edges.widths.tolist()
        misfits = zip(edges.given_misfits.tolist(), edges.refined_misfits.tolist(), strict=True)
        for marker, usable, quad, width, (given, refined) in zip(found, *columns, misfits, strict=True):
            # OpenCV's corners lie half a pixel inside the marker.
            is_refined = usable and source == "raw" and marker.family in ARUCO_DICTIONARIES
            corners, misfit = (quad, refined) if is_refined else (marker.corners, given)
            markers.append(replace(marker, corners=corners, source=source, edge_width=width, misfit=misfit))
        return markers


class _AprilTagDetector:
    def __init__(self, name: str) -> None:
        self._name = name
        self._library = TagLibrary(name)

    def __call__(self, grey: Array, settings: AprilTagSettings, least_contrast: int) -> list[Marker]:
        if min(grey.shape) < SHORTEST_DECIMATED_SIDE * settings.decimate:
            return []
        state = self._library.settings
        state.min_white_black_diff = least_contrast
        # The library decimates by 1.5 or by a whole number, but scales corners back by whatever it was given.
        state.quad_decimate = settings.decimate if settings.decimate == 1.5 else int(settings.decimate)
        state.quad_sigma = settings.blur
        state.decode_sharpening = settings.sharpening
        state.nthreads = settings.threads
        state.refine_edges = settings.refine
        state.debug = settings.debug
        codes, quads = self._library.find(grey)
        return [
            Marker(self._name, marker_id, corners, hamming, margin)
            for (marker_id, hamming, margin), corners in zip(codes, quads[:, ::-1] - 0.5, strict=True)
        ]


class _ArucoDetector:
    def __init__(self, name: str) -> None:
        self._family = family(name)
        dictionary = aruco_dictionary(name)
        if hasattr(cv2.aruco, "ArucoDetector"):
            self._detect = cv2.aruco.ArucoDetector(dictionary).detectMarkers
        else:  # before OpenCV 4.7
            self._detect = lambda grey: cv2.aruco.detectMarkers(grey, dictionary)

    def __call__(self, grey: Array, settings: AprilTagSettings, least_contrast: int) -> list[Marker]:
        quads, ids, _ = self._detect(grey)
        found = zip(np.ravel(ids) if ids is not None else (), quads, strict=True)
        return [self._marker(grey, int(marker_id), quad.reshape(4, 2).astype(float)) for marker_id, quad in found]

    def _marker(self, grey: Array, marker_id: int, corners: Array) -> Marker:
        """OpenCV does not say how many bits it corrected, so they are counted here."""
        (cells,) = cell_means([grey], corners[None], self._family.cells)
        white = self._family.pattern(marker_id)
        middle = (cells[white].mean() + cells[~white].mean()) / 2 if white.any() else cells.max()
        agreement = np.where(white, cells - middle, middle - cells)[self._family.bit_cells]
        return Marker(self._family.name, marker_id, corners, int((agreement < 0).sum()), float(agreement.mean()))
