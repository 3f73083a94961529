"""The second look: restores and decodes candidates in batches, with the cheap network when time is short."""

import time
from dataclasses import dataclass
from itertools import islice

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import side_of, stacked
from ghost_deblur_ros.markers import acceptance
from ghost_deblur_ros.markers.candidate import Candidate
from ghost_deblur_ros.markers.crops import CROP_FORMATS
from ghost_deblur_ros.markers.decoding import Decoding
from ghost_deblur_ros.markers.families import Family
from ghost_deblur_ros.markers.heavy_blur import HeavyBlur
from ghost_deblur_ros.markers.looks import Look, Zoom, look_at
from ghost_deblur_ros.markers.proposals import Network

MOST_LOOKS = 3  # by `zoom`
MOST_LITE_LOOKS = 2
LARGEST_LITE_SIDE = 40  # px; the small crop would lose a larger marker's detail, and so its corners
MOST_LITE_CELLS = 8
SURELY_ABSENT = 0.1  # probability under which `zoom_lite` alone rejects a place
HOPELESS = 0.45  # doubt per bit; a coin has 0.69
SMALLEST_BATCH = 6  # crops; fewer take nearly as long
LARGEST_BATCH = 32  # more no longer fit the processor's cache
CROPS_OF_OVERHEAD = 3  # a batch takes as long as this many more
LOOKS_PER_PLACE = 1.5  # in the mean


@dataclass(frozen=True)
class SecondLookNetworks:
    ROLES = ("finder", "zoom", "zoom_lite", "zoom_heavy")

    finder: Network
    zoom: Network
    zoom_lite: Network
    zoom_heavy: Network


class SecondLook:
    def __init__(self, networks: SecondLookNetworks, layouts: list[Family]) -> None:
        self.finder = networks.finder
        self.heavy_blur = HeavyBlur(networks.zoom_heavy, layouts)
        self._layouts = layouts
        self._full = Zoom(networks.zoom, CROP_FORMATS["zoom"])
        self._lite = Zoom(networks.zoom_lite, CROP_FORMATS["zoom_lite"])
        self._lite_suits = all(not acceptance.is_weak(each) and each.cells <= MOST_LITE_CELLS for each in layouts)
        self._seconds_per_crop = {self._full: 0.0, self._lite: 0.0}

    def seconds_for(self, places: int) -> float:
        """What `zoom` alone is expected to take."""
        return LOOKS_PER_PLACE * (places + CROPS_OF_OVERHEAD) * self._seconds_per_crop[self._full]

    def examine(self, grey: Array, queue: list[Candidate], seconds: float, most_crops: int, hurry: bool) -> int:
        """Gives the first candidate a look, and those behind it that can share its batch. Returns the crops spent."""
        zoom, turns = step = self._next_step(queue[0], hurry)
        in_time = seconds / (self._seconds_per_crop[zoom] + 1e-9) - CROPS_OF_OVERHEAD
        count = int(min(most_crops, LARGEST_BATCH, max(in_time, SMALLEST_BATCH)))
        batch = list(islice((each for each in queue if self._next_step(each, hurry) == step), count))
        start = time.perf_counter()
        looks = look_at(zoom, grey, stacked([candidate.next_guess for candidate in batch]), turns, self._layouts)
        for candidate, look in zip(batch, looks, strict=True):
            candidate.add(look)
            self._read(candidate)
            if candidate.is_settled and not candidate.decoded and candidate.spare_guess is not None:
                candidate.start_again(candidate.spare_guess)
        self._learn_pace(zoom, (time.perf_counter() - start) / (len(batch) + CROPS_OF_OVERHEAD))
        return len(batch)

    def _learn_pace(self, zoom: Zoom, measured: float) -> None:
        """A batch that another program has held up says little about the next."""
        known = self._seconds_per_crop[zoom] or measured
        self._seconds_per_crop[zoom] = known + (min(measured, 2 * known) - known) / 4

    def _next_step(self, candidate: Candidate, hurry: bool) -> tuple[Zoom, int]:
        """The network, and how often it has looked at this candidate."""
        looks = candidate.looks
        full_looks = self._full_looks(candidate)
        if full_looks or not (hurry and self._lite_suits):
            return self._full, len(full_looks)
        if not looks:
            is_known_large = (candidate.claim or candidate.track.marker) and not _is_small(candidate.guess)
            return self._full if is_known_large else self._lite, 0
        if len(looks) < MOST_LITE_LOOKS and not looks[-1].is_well_placed and _is_small(looks[-1].outline):
            return self._lite, len(looks)
        return self._full, 0

    def _full_looks(self, candidate: Candidate) -> list[Look]:
        return [look for look in candidate.looks if look.zoom is self._full]

    def _read(self, candidate: Candidate) -> None:
        """Decodes it from its looks so far, and notes whether another would add anything."""
        last = candidate.looks[-1]
        decodings = acceptance.read(candidate)
        if marker := candidate.decoded:
            candidate.is_settled = last.is_well_placed and (
                last.zoom is self._full or (marker.hamming == 0 and marker.side <= LARGEST_LITE_SIDE)
            )
        elif last.zoom is self._lite:
            candidate.is_settled = last.presence < SURELY_ABSENT and not candidate.is_expected
        else:
            candidate.is_settled = self._is_hopeless(candidate, decodings)
        candidate.is_settled |= len(self._full_looks(candidate)) == MOST_LOOKS

    def _is_hopeless(self, candidate: Candidate, decodings: list[Decoding]) -> bool:
        if any(decoding.doubt_per_bit <= HOPELESS for decoding in decodings):
            return False
        looks = self._full_looks(candidate)
        return len(looks) > 1 or (candidate.claim is None and looks[0].presence < acceptance.SURELY_PRESENT)


def _is_small(outline: Array) -> bool:
    return bool(side_of(outline) <= LARGEST_LITE_SIDE)
