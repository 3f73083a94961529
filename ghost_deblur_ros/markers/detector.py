"""One result per frame from three witnesses: the raw pixels, the restored frame and the second look."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, cached_property

import cv2
import numpy as np

from ghost_deblur_ros.errors import InputError
from ghost_deblur_ros.frame import Array, to_grey
from ghost_deblur_ros.geometry import first_at_each_spot, is_plausible, overhang, side_of
from ghost_deblur_ros.markers.edges import measure_edges
from ghost_deblur_ros.markers.evidence import chance_of_match
from ghost_deblur_ros.markers.families import ARUCO_DICTIONARIES, family
from ghost_deblur_ros.markers.history import History
from ghost_deblur_ros.markers.marker import Marker
from ghost_deblur_ros.markers.pacing import Pacing
from ghost_deblur_ros.markers.proposals import Network, propose
from ghost_deblur_ros.markers.reblur import explains_pixels
from ghost_deblur_ros.markers.second_look import Place, examine
from ghost_deblur_ros.markers.stock import stock_detector
from ghost_deblur_ros.settings import Settings

MOST_OVERHANG = 0.12  # marker sides beyond the frame's edge: about the border, and none of the payload
# Chances that a random payload would decode as well as a detection did:
CERTAIN, ENOUGH_IF_RESTORED, ENOUGH_IF_RAW = 1e-7, 1e-5, 1e-2
LEAST_RESTORED_MARGIN = 10  # grey levels
LENIENCE_IN_BRIEF = 1.25  # on the width of a crisp edge


@dataclass(frozen=True)
class SecondLookNetworks:
    finder: Network
    zoom: Network


@dataclass(frozen=True)
class Glance:
    """What can be known from the raw frame alone. It is worked out while the frame's restoration is under way."""

    grey: Array
    brief: bool
    stock: Future[list[Marker]]
    proposals: Callable[[], list[Array]]

    @cached_property
    def markers(self) -> list[Marker]:
        return _measured(self.grey, self.stock.result())


class MarkerDetector:
    """For one camera and one thread. `settings` may be replaced between frames."""

    def __init__(self, settings: Settings, networks: SecondLookNetworks | None = None) -> None:
        if not settings.family:
            raise InputError("family is empty; name one, such as tag36h11")
        self.settings, self._networks = settings, networks
        self._layouts = [family(name) for name in dict.fromkeys(settings.family)]
        self._stock = [stock_detector(layout.name) for layout in self._layouts]
        self._history, self._pacing = History(), Pacing()
        self._helper = ThreadPoolExecutor(1, "stock")  # the stock detectors use one core, and are not thread-safe

    def glance(self, raw: Array, sharp: bool = False, hurried: bool = False) -> Glance:
        """Returns at once. `sharp` is the gate's verdict, and `hurried` says that frames queue up."""
        grey, networks = to_grey(raw), self._networks
        brief = not self.settings.second_look.thorough and self._pacing.allows_brief(grey, sharp, hurried)
        proposals = cache(lambda: list(propose(networks.finder, grey, brief)) if networks else [])
        return Glance(grey, brief, self._helper.submit(self._stock_markers, grey), proposals)

    def conclude(self, glance: Glance, restored: Array | None = None) -> list[Marker]:
        searching = None if restored is None else self._helper.submit(self._stock_markers, to_grey(restored))
        grey, proposals = glance.grey, glance.proposals()
        sure = [marker for marker in glance.markers if _is_sure(marker, glance.brief)]
        in_restored = searching.result() if searching else []
        claims = [marker for marker in glance.markers if marker not in sure]
        claims += _measured(grey, [replace(marker, source="restored") for marker in in_restored])
        places = [Place(marker.outline, marker) for marker in claims] + [Place(quad) for quad in proposals]
        budget = self.settings.second_look.max_crops
        reserve = min(2 * len(self._history), budget // 4)
        found, unused = self._looked_at(grey, places, sure, budget - reserve)
        if self._networks:
            remembered = [Place(quad) for quad in self._history.missing(found)]
            found, _ = self._looked_at(grey, remembered, found, reserve + unused)
            self._history.remember(found)
        return sorted(self._wanted(found), key=lambda marker: (marker.family, marker.id))

    def forget(self) -> None:
        """For a frame that does not follow the last one."""
        self._history = History()

    def _looked_at(self, grey: Array, places: list[Place], known: list[Marker], crops: int) -> tuple[list[Marker], int]:
        """The known markers and those at the places, and how many crops are left."""
        places = _worth_a_look(places, known, grey.shape) if places else []
        if self._networks:
            # A certain claim only gets better corners from a look, so it is the first to go without.
            places.sort(key=lambda place: place.claim is not None and _chance(place.claim) < CERTAIN)
            examine(self._networks.zoom, grey, places, self._layouts, crops)
        found = known + [marker for place in places if (marker := _outcome(place, grey))]
        return _one_per_spot(found, grey.shape), crops - sum(len(place.looks) for place in places)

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


def _is_crisp(marker: Marker, lenience: float = 1.0) -> bool:
    """Whether its raw edges place the corners better than a restored crop would."""
    side = float(side_of(marker.corners))
    return marker.source == "raw" and marker.edge_width < lenience * min(0.042 * side, 2 + 0.02 * side)


def _is_sure(marker: Marker, brief: bool) -> bool:
    return _chance(marker) < CERTAIN and _is_crisp(marker, LENIENCE_IN_BRIEF if brief else 1)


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


def _in_view(outline: Array, shape: tuple[int, ...]) -> bool:
    return overhang(outline, shape) < MOST_OVERHANG


def _worth_a_look(places: list[Place], known: list[Marker], shape: tuple[int, ...]) -> list[Place]:
    """Every raw detection, and of the other places the first at each spot. A part of a marker is no place."""
    markers = known + [place.claim for place in places if place.claim]
    solid = [marker.outline.astype(np.float32) for marker in markers if not family(marker.family).can_nest]

    def is_part(place: Place) -> bool:
        centre = place.guess.mean(0).tolist()
        return not place.claim and any(cv2.pointPolygonTest(outline, centre, False) > 0 for outline in solid)

    places = [place for place in places if place.is_raw or (_in_view(place.guess, shape) and not is_part(place))]
    firsts = set(first_at_each_spot([marker.outline for marker in known] + [place.guess for place in places]))
    return [place for index, place in enumerate(places, len(known)) if place.is_raw or index in firsts]


def _outcome(place: Place, grey: Array) -> Marker | None:
    claim, read = place.claim, place.read
    if claim is None or (read and claim.source == "restored"):
        return read
    if read:
        return replace(claim, hamming=read.hamming) if read.source == "raw" and _is_crisp(claim) else read
    if not place.looks or (place.is_raw and _chance(claim) < CERTAIN):
        return claim if _stands_unchecked(claim) else None
    pattern = family(claim.family).pattern(claim.id)
    upheld = place.is_raw and (place.upholds_claim() or explains_pixels(grey, claim.outline, pattern))
    return claim if upheld else None


def _stands_unchecked(claim: Marker) -> bool:
    """Without a second look, a weak code must have no corrected bits."""
    if claim.source == "raw":
        return claim.hamming == 0 or claim.family in ARUCO_DICTIONARIES or _chance(claim) < ENOUGH_IF_RAW
    enough = ENOUGH_IF_RAW if claim.hamming == 0 else ENOUGH_IF_RESTORED
    return _chance(claim) < enough and claim.margin > LEAST_RESTORED_MARGIN


def _one_per_spot(found: list[Marker], shape: tuple[int, ...]) -> list[Marker]:
    """Two places can slide onto the same marker."""
    found = [marker for marker in found if marker.source == "raw" or _in_view(marker.outline, shape)]
    found.sort(key=lambda marker: (marker.source != "raw", _chance(marker)))
    return [found[index] for index in first_at_each_spot([marker.outline for marker in found])]
