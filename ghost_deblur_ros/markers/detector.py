"""One result per frame from three witnesses: the raw pixels, the second look and the restored frame."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.frame import Array, to_grey
from ghost_deblur_ros.markers import acceptance
from ghost_deblur_ros.markers.contrast import EVERYWHERE, LeastContrast
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.markers.finder_turns import FinderTurns
from ghost_deblur_ros.markers.marker import Marker
from ghost_deblur_ros.markers.proposals import NO_PROPOSALS, propose, pyramid_of
from ghost_deblur_ros.markers.search import FEW_MARKERS, TWO_CORES, CoreMeter, Search, TimeLeft
from ghost_deblur_ros.markers.second_look import SecondLook, SecondLookNetworks
from ghost_deblur_ros.markers.stock import StockDetectors
from ghost_deblur_ros.markers.tracking import Tracker
from ghost_deblur_ros.markers.true_corners import with_true_corners
from ghost_deblur_ros.settings import Settings

Restored = Callable[[], Array | None]  # may wait for the restored frame, and gives None if there is none in time


class MarkerDetector:
    """For one camera and one thread. `settings` may be replaced between frames."""

    def __init__(self, settings: Settings, networks: SecondLookNetworks | None = None) -> None:
        if not settings.family:
            raise InputError("family is empty; name one, such as tag36h11")
        self.settings = settings
        self.stock_seconds = 0.0  # of the stock detectors' last run
        self.full_stock_seconds = 0.0  # of processor time, when they last searched the whole frame
        self.was_cut_short = False  # whether the last frame's second look ended with places still open
        names = list(dict.fromkeys(settings.family))
        self._second_look = SecondLook(networks, list(map(family, names))) if networks else None
        self._raw_stock = StockDetectors(names)
        self._restored_stock = StockDetectors(names)
        self._helpers = ThreadPoolExecutor(2, "markers")
        self._tracker = Tracker()
        self._contrast = LeastContrast()
        self._finder_turns = FinderTurns()

    def __call__(
        self, image: Array, restored: Restored | None = None, time_left: TimeLeft | None = None
    ) -> list[Marker]:
        """Without `time_left`, it searches in full, and the result does not depend on the clock."""
        grey = to_grey(image)
        contrast = self._contrast.for_frame(grey, time.monotonic()) if time_left else EVERYWHERE
        in_raw: Future[list[Marker]] = Future()
        in_restored = [self._helpers.submit(self._in_restored, restored, grey, contrast)] if restored else []
        witnesses = [in_raw, *in_restored]
        searching = self._helpers.submit(self._started_search, grey, in_raw, time_left)
        try:
            in_raw.set_result(self._in_raw(grey, contrast))
            if search := searching.result():
                markers = self._finished(search, witnesses)
            else:
                markers = _unchecked([claim for witness in witnesses for claim in witness.result()], grey)
        finally:  # after an error too, no helper runs on into the next frame
            in_raw.cancel()
            wait([searching])
            wait(in_restored)
        if time_left:
            self._contrast.remember(grey, in_raw.result())
        wanted = self._wanted(markers)
        has_time = (lambda: len(wanted) <= FEW_MARKERS or time_left() > 0) if time_left else None
        return sorted(with_true_corners(grey, wanted, has_time), key=lambda marker: (marker.family, marker.id))

    def counts_by_witness(self, image: Array, restored: Array) -> Iterator[tuple[int, int]]:
        """Markers with and without the second look in a lone frame: from its raw pixels, then with `restored` too."""
        self.forget()
        grey = to_grey(image)
        search = self._started_search(grey, Future(), None)
        claims: list[Marker] = []
        for found in (self._in_raw(grey), self._in_restored(lambda: restored, grey, EVERYWHERE)):
            claims += found
            markers = unchecked = _unchecked(claims, grey)
            if search:
                search.add(found)
                search.look()
                search.look_through_heavy_blur()
                markers = search.outcome()[0]
            yield len(self._wanted(markers)), len(self._wanted(unchecked))

    def forget(self) -> None:
        """For a frame that does not follow the last one."""
        self._tracker = Tracker()

    def _wanted(self, markers: list[Marker]) -> list[Marker]:
        return [marker for marker in markers if acceptance.is_wanted(marker, self.settings)]

    def _started_search(self, grey: Array, in_raw: Future[list[Marker]], time_left: TimeLeft | None) -> Search | None:
        """What can be done while the stock detectors run."""
        if self._second_look is None:
            return None
        stock_ends = time.monotonic() + self.stock_seconds
        cores = CoreMeter()
        start_of_work = time.thread_time()
        pyramid = pyramid_of(grey)
        is_late = time_left is not None and time_left() <= 0
        rows = self._finder_turns.rows(grey, is_late) if time_left else range(len(grey))
        proposals = propose(self._second_look.finder, pyramid, rows) if rows else NO_PROPOSALS
        candidates = self._tracker.candidates(pyramid, proposals)
        search = Search(grey, self._second_look, candidates, self.settings.second_look.max_crops, time_left)
        if time_left and rows:
            could_use_two = self.stock_seconds > time.thread_time() - start_of_work
            self._finder_turns.shares_a_core = could_use_two and cores.in_use() < TWO_CORES
        if time_left and (rows or not is_late):
            search.look_ahead(in_raw, stock_ends, cores)
        return search

    def _finished(self, search: Search, witnesses: list[Future[list[Marker]]]) -> list[Marker]:
        for witness in witnesses:
            search.add(witness.result())
            search.look()
        search.look_through_heavy_blur()
        self.was_cut_short = search.has_open_places
        self._finder_turns.markers_wait = search.has_open_markers
        markers, others = search.outcome()
        self._tracker.update(markers, others)
        return markers

    def _in_raw(self, grey: Array, contrast: int = EVERYWHERE) -> list[Marker]:
        start, start_of_work = time.monotonic(), time.thread_time()
        markers = self._raw_stock(grey, grey, self.settings.detector, "raw", contrast)
        self.stock_seconds = time.monotonic() - start
        if contrast == EVERYWHERE:
            self.full_stock_seconds = time.thread_time() - start_of_work
        return markers

    def _in_restored(self, restored: Restored, grey: Array, contrast: int) -> list[Marker]:
        image = restored()
        return [] if image is None else self._restored_stock(image, grey, self.settings.detector, "restored", contrast)


def _unchecked(claims: list[Marker], grey: Array) -> list[Marker]:
    return acceptance.one_per_place(list(filter(acceptance.stands_unchecked, claims)), grey.shape)
