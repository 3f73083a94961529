"""The search of one frame: joins what the stock detectors find with the second look, best places first."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from itertools import compress

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import are_inside, same_place, stacked
from ghost_deblur_ros.markers import acceptance
from ghost_deblur_ros.markers.alignment import with_smeared_aligned
from ghost_deblur_ros.markers.candidate import Candidate, Track
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.markers.heavy_blur import known_markers, may_hide_markers
from ghost_deblur_ros.markers.looks import PRESENT
from ghost_deblur_ros.markers.marker import Marker
from ghost_deblur_ros.markers.nesting import enclosing_marker
from ghost_deblur_ros.markers.proposals import propose_steep
from ghost_deblur_ros.markers.second_look import SecondLook

TimeLeft = Callable[[], float]  # s

EARLY = 0.002  # s by which looking ahead aims to end before the stock detectors, whose time varies
FEW_MARKERS = 4  # with no more in view, the pose depends on each
GRACE = 0.004  # s past the deadline, or the stock result if that is later, in which one of so few is still looked for
MARKER_PROMISE = 3.0  # of a place that gave a marker at its last turn
PROMISE_PER_LOGIT = 0.3  # of the finder, whose surest places reach about 10
SURE_PROPOSAL = 3.5  # logit
PROMISE_PER_LOOK = 1.5  # lost by each look that has left the place open
TWO_CORES = 1.5  # in use by this process; with fewer, looking ahead would only hold the stock detectors up


class CoreMeter:
    def __init__(self) -> None:
        self._start = time.monotonic()
        self._start_of_work = time.process_time()

    def in_use(self) -> float:
        return (time.process_time() - self._start_of_work) / (time.monotonic() - self._start)


class Search:
    """With `time_left`, it looks until that runs out, and while the stock detectors run if a core is free."""

    def __init__(
        self, grey: Array, second_look: SecondLook, candidates: list[Candidate], crops: int, time_left: TimeLeft | None
    ) -> None:
        self._grey = grey
        self._second_look = second_look
        self._crops_left = crops
        self._time_left = time_left
        visible = acceptance.in_view(stacked([candidate.guess for candidate in candidates]), grey.shape)
        self._candidates = list(compress(candidates, visible))

    @property
    def has_open_places(self) -> bool:
        return any(
            not each.is_settled and not each.claim and not _is_long_shot(each) and self._is_due(each)
            for each in self._candidates
        )

    @property
    def has_open_markers(self) -> bool:
        """Whether a tracked marker has had no look, and no stock detector has found it."""
        return any(each.is_expected and not (each.claim or each.crops) for each in self._candidates)

    def look_ahead(self, stock: Future[list[Marker]], expected_end: float, cores: CoreMeter) -> None:
        """While the stock detectors run, time on a second core is free. Nobody knows yet which places they leave."""
        reserve = self._crops_left // 2  # for the places that they leave
        while not stock.done() and self._crops_left > reserve and cores.in_use() >= TWO_CORES:
            queue = self._queue()
            seconds = expected_end - EARLY - time.monotonic()
            if not queue or (_can_wait(queue[0]) and seconds < self._second_look.seconds_for(1)):
                return
            self._examine(queue, seconds, self._crops_left - reserve)

    def look(self) -> None:
        end_of_grace = min(self._time_left(), 0) - GRACE if self._time_left else 0
        while queue := [each for each in self._queue() if not (self._time_left and _is_long_shot(each))]:
            seconds = self._time_left() if self._time_left else math.inf
            if unchecked := list(filter(acceptance.must_be_checked, queue)):
                self._examine(unchecked, math.inf, self._crops_left)
            elif seconds > 0:
                self._examine(queue, seconds, self._crops_left)
            elif seconds > end_of_grace and (missing := self._missing_of_few(queue)):
                self._examine(missing, seconds, self._crops_left)
            else:
                return

    def look_through_heavy_blur(self) -> None:
        """Last, since it costs most, and gains from every marker that has been read."""
        if self._time_left is None:
            self._look_for_steep_markers()
        self._second_look.heavy_blur.read(self._grey, self._candidates, self._crops_left, self._has_time_for)

    def add(self, claims: list[Marker]) -> None:
        """A claim takes over the candidates at its place. Those that are only parts of it go."""
        if not claims:
            return
        outlines = stacked([claim.outline for claim in claims])
        guesses = stacked([each.decoded.outline if each.decoded else each.guess for each in self._candidates])
        rivals: list[list[Candidate]] = [[] for _ in claims]
        at_claim = same_place(outlines[:, None], guesses)
        for claim_index, index in zip(*at_claim.nonzero(), strict=True):
            rivals[claim_index].append(self._candidates[index])
        solid = [claim.source == "raw" and not family(claim.family).can_nest for claim in claims]
        is_part = are_inside(guesses.mean(1), outlines[solid])
        was_marker = np.array([each.track.marker is not None for each in self._candidates], bool)  # a nested one
        free = (~(at_claim.any(0) | (is_part & ~was_marker))).tolist()
        kept = [each for each, is_free in zip(self._candidates, free, strict=True) if is_free or each.claim]
        claimed = (_claimed(claim, at_place) for claim, at_place in zip(claims, rivals, strict=True))
        self._candidates = list(dict.fromkeys([*claimed, *kept]))

    def outcome(self) -> tuple[list[Marker], list[Candidate]]:
        """The markers, and the candidates that gave none."""
        hurry = self._time_left is not None
        outcomes = {candidate: acceptance.outcome(candidate, self._grey, hurry) for candidate in self._candidates}
        found = [marker for marker in outcomes.values() if marker]
        for candidate, marker in outcomes.items():
            if found and not marker and candidate.looks and candidate.presence > acceptance.SURELY_PRESENT:
                outcomes[candidate] = enclosing_marker(self._grey, candidate, found)
        markers = acceptance.one_per_place([marker for marker in outcomes.values() if marker], self._grey.shape)
        markers = with_smeared_aligned(self._grey, markers, self._has_time_for)
        return markers, [candidate for candidate, marker in outcomes.items() if not marker]

    def _examine(self, queue: list[Candidate], seconds: float, most_crops: int) -> None:
        pressing = sum(not _can_wait(candidate) for candidate in queue)
        hurry = not self._has_time_for(pressing)
        self._crops_left -= self._second_look.examine(self._grey, queue, seconds, most_crops, hurry)

    def _look_for_steep_markers(self) -> None:
        """Only where blur may hide them; the stock detectors find sharp ones."""
        if may_hide_markers(self._candidates):
            known = known_markers(self._candidates)
            quads = propose_steep(self._second_look.finder, self._grey)
            is_taken = are_inside(quads.mean(1), stacked([marker.outline for marker in known]))
            is_open = acceptance.in_view(quads, self._grey.shape) & ~is_taken
            self._candidates += [Candidate(quad, logit=0.0) for quad in quads[is_open]]
            self.look()

    def _has_time_for(self, places: int) -> bool:
        return self._time_left is None or self._second_look.seconds_for(places) < self._time_left()

    def _missing_of_few(self, queue: list[Candidate]) -> list[Candidate]:
        if sum(candidate.is_expected for candidate in self._candidates) > FEW_MARKERS:
            return []
        return [each for each in queue if each.is_expected and not (each.claim or each.decoded)]

    def _queue(self) -> list[Candidate]:
        if self._crops_left <= 0:
            return []
        return sorted((each for each in self._candidates if not each.is_settled and self._is_due(each)), key=_priority)

    def _is_due(self, candidate: Candidate) -> bool:
        track = candidate.track
        if candidate.claim or track.marker or candidate.crops:
            return True
        return track.rest == 0 if self._time_left else candidate.logit is not None


def _claimed(claim: Marker, rivals: list[Candidate]) -> Candidate:
    for rival in rivals:
        if claim.source != "raw" and (rival.claim or rival.decoded):
            return rival
        if not rival.claim and rival.decoded and acceptance.agree(claim, rival.decoded):
            rival.claim = claim
            return rival
    track = rivals[0].track if rivals else Track()
    return Candidate(
        claim.outline, track=track, claim=claim, is_settled=acceptance.is_certain(claim) and claim.is_crisp
    )


def _is_long_shot(candidate: Candidate) -> bool:
    """Worth free time, but no delay."""
    if candidate.claim or candidate.track.marker:
        return False
    if candidate.looks:
        return candidate.presence < PRESENT
    if candidate.track.failures or candidate.logit is None:
        return True
    return candidate.logit < SURE_PROPOSAL and not candidate.track.waited  # most faint ones never come again


def _can_wait(candidate: Candidate) -> bool:
    is_found_anyway = acceptance.is_certain(candidate.claim) if candidate.claim else candidate.track.was_crisp
    return is_found_anyway or _is_long_shot(candidate)


def _priority(candidate: Candidate) -> tuple[bool, float]:
    """The least goes first. Promise is counted in missed turns, so that every place has its turn in the end."""
    if candidate.is_expected or candidate.decoded:
        promise = MARKER_PROMISE
    else:
        promise = min(PROMISE_PER_LOGIT * (candidate.logit or 0), MARKER_PROMISE)
    return _can_wait(candidate), PROMISE_PER_LOOK * candidate.crops - promise - candidate.track.waited
