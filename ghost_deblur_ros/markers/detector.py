"""One result per frame from three witnesses: the raw pixels, the restored frame and the second look."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from ghost_deblur_ros.errors import InputError
from ghost_deblur_ros.frame import Array, to_grey
from ghost_deblur_ros.geometry import is_plausible, same_place, side_of
from ghost_deblur_ros.markers.edges import measure_edges
from ghost_deblur_ros.markers.evidence import chance_of_match
from ghost_deblur_ros.markers.families import ARUCO_DICTIONARIES, family
from ghost_deblur_ros.markers.marker import Marker
from ghost_deblur_ros.markers.proposals import Network, propose
from ghost_deblur_ros.markers.second_look import Place, examine
from ghost_deblur_ros.markers.stock import stock_detector
from ghost_deblur_ros.settings import Settings

REMEMBERED_FRAMES = 5
# Chances that a random payload would decode as well as a detection did:
BEYOND_DOUBT, ENOUGH_IF_RESTORED, ENOUGH_IF_RAW = 2e-6, 1e-5, 1e-2


@dataclass(frozen=True)
class SecondLookNetworks:
    finder: Network
    zoom: Network


@dataclass(frozen=True)
class Glance:
    """What can be known from the raw frame alone, while its restoration is still under way."""

    grey: Array
    markers: list[Marker]
    proposals: list[Array]


class MarkerDetector:
    """For one camera and one thread. `settings` may be replaced between frames."""

    def __init__(self, settings: Settings, networks: SecondLookNetworks | None = None) -> None:
        if not settings.family:
            raise InputError("family is empty; name one, such as tag36h11")
        self.settings, self._networks = settings, networks
        self._layouts = [family(name) for name in dict.fromkeys(settings.family)]
        self._stock = [stock_detector(layout.name) for layout in self._layouts]
        self._recent: deque[list[Array]] = deque(maxlen=REMEMBERED_FRAMES)

    def glance(self, raw: Array) -> Glance:
        grey = to_grey(raw)
        proposals = list(propose(self._networks.finder, grey)) if self._networks else []
        return Glance(grey, _measured(grey, self._stock_markers(grey)), proposals)

    def conclude(self, glance: Glance, restored: Array | None = None) -> list[Marker]:
        sure = [marker for marker in glance.markers if _is_sure(marker)]
        places = [Place(marker.outline, marker) for marker in glance.markers if not _is_sure(marker)]
        in_restored = [] if restored is None else self._stock_markers(to_grey(restored))
        places += [Place(marker.outline, replace(marker, source="restored")) for marker in in_restored]
        if self._networks:
            remembered = [outline for frame in reversed(self._recent) for outline in frame]
            places += [Place(outline) for outline in glance.proposals + remembered]
        places = _distinct(places, sure)
        if self._networks:
            places.sort(key=lambda place: place.claim is not None and _chance(place.claim) < BEYOND_DOUBT)
            examine(self._networks.zoom, glance.grey, places, self._layouts, self.settings.second_look.max_crops)
        markers = self._wanted(_merged(sure, places, glance.grey))
        self._recent.append([marker.outline for marker in markers])
        return sorted(markers, key=lambda marker: (marker.family, marker.id))

    def _stock_markers(self, grey: Array) -> list[Marker]:
        found = [marker for detect in self._stock for marker in detect(grey, self.settings.detector)]
        return [marker for marker in found if is_plausible(marker.corners)]

    def _wanted(self, markers: list[Marker]) -> list[Marker]:
        allowed, most_bits = self.settings.markers.allowed_ids, self.settings.detector.max_hamming
        return [
            marker
            for marker in markers
            if (not allowed or marker.id in allowed)
            and (marker.family in ARUCO_DICTIONARIES or marker.hamming <= most_bits)
        ]


def _chance(marker: Marker) -> float:
    return chance_of_match(family(marker.family), marker.hamming)


def _is_crisp(marker: Marker) -> bool:
    """Whether its raw edges place the corners better than a restored crop would."""
    side = float(side_of(marker.corners))
    return marker.source == "raw" and marker.edge_width < min(0.06 * side, 2 + 0.02 * side)


def _is_sure(marker: Marker) -> bool:
    return _chance(marker) < BEYOND_DOUBT and _is_crisp(marker)


def _measured(grey: Array, markers: list[Marker]) -> list[Marker]:
    """Adds edge widths, and refines OpenCV's corners, which lie half a pixel inside the marker."""
    if not markers:
        return []
    cells = np.array([family(marker.family).corner_cells for marker in markers])
    refined, widths = measure_edges(grey, np.array([marker.corners for marker in markers]), cells)
    return [
        replace(marker, edge_width=float(width), corners=corners if _takes(marker, corners) else marker.corners)
        for marker, corners, width in zip(markers, refined, widths, strict=True)
    ]


def _takes(marker: Marker, refined: Array) -> bool:
    return marker.family in ARUCO_DICTIONARIES and marker.source == "raw" and is_plausible(refined)


def _distinct(places: list[Place], sure: list[Marker]) -> list[Place]:
    """Keeps every raw detection, and of the other places the first at each spot."""
    taken, kept = np.reshape([marker.outline for marker in sure], (-1, 4, 2)), []
    for place in places:
        if (place.claim and place.claim.source == "raw") or not same_place(place.guess, taken).any():
            taken = np.concatenate([taken, place.guess[None]])
            kept.append(place)
    return kept


def _outcome(place: Place) -> Marker | None:
    claim, read = place.claim, place.read
    if claim is None or (read and claim.source == "restored"):
        return read
    if not place.looks:
        uncorrected = claim.hamming == 0 or (claim.source == "raw" and claim.family in ARUCO_DICTIONARIES)
        return (
            claim
            if uncorrected or _chance(claim) < (ENOUGH_IF_RAW if claim.source == "raw" else ENOUGH_IF_RESTORED)
            else None
        )
    if read:
        return replace(read, corners=claim.corners) if read.source == "raw" and _is_crisp(claim) else read
    return claim if _chance(claim) < BEYOND_DOUBT or (claim.source == "raw" and place.upholds_claim()) else None


def _merged(sure: list[Marker], places: list[Place], grey: Array) -> list[Marker]:
    """One marker per spot; two places can slide onto the same one."""
    found = sure + [marker for place in places if (marker := _outcome(place))]
    kept, taken = [], np.empty((0, 4, 2))
    for marker in sorted(found, key=lambda marker: (marker.source != "raw", _chance(marker))):
        in_view = (marker.corners > -1).all() and (marker.corners < grey.shape[::-1]).all()
        if (in_view or marker.source == "raw") and not same_place(marker.outline, taken).any():
            taken = np.concatenate([taken, marker.outline[None]])
            kept.append(marker)
    return [m for m in kept if m.source == "raw"] + _measured(grey, [m for m in kept if m.source != "raw"])
