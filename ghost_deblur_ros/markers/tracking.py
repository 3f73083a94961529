"""Follows places from frame to frame by their position, since an id may be in view many times."""

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import are_inside, first_at_each_place, same_place, stacked
from ghost_deblur_ros.markers.candidate import Candidate, Track
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.markers.looks import PRESENT
from ghost_deblur_ros.markers.marker import Marker
from ghost_deblur_ros.markers.proposals import Proposals

REMEMBERED_FRAMES = 8  # more than the finder takes to come back to a strip at 1080p
LONGEST_REST = 15  # frames that a place without a marker goes without a look
LONGEST_REST_IF_UNREADABLE = 3  # it may be a marker, and the blur may pass
# Lucas-Kanade on the pyramid's second level; it follows a jump of about 150 px.
FLOW = {"winSize": (16, 16), "maxLevel": 3, "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)}


class Tracker:
    def __init__(self) -> None:
        self._view = np.zeros((0, 0), np.uint8)
        self._outcome: tuple[list[Marker], list[Candidate]] = [], []

    def candidates(self, pyramid: list[Array], proposals: Proposals) -> list[Candidate]:
        """The tracked places, moved into this frame, and the proposed ones."""
        tracks, outlines = self._followed(pyramid, *_tracks_of(*self._outcome))
        tracked = [Candidate(quad, track=track) for quad, track in zip(outlines, tracks, strict=True)]
        matches = same_place(proposals.quads[:, None], outlines)
        owners = dict(zip(*(axis[::-1].tolist() for axis in matches.nonzero()), strict=True))
        solid = np.array([_is_solid(track) for track in tracks], bool)
        are_parts = are_inside(proposals.quads.mean(1), outlines[solid]).tolist()
        new = []
        for index, (quad, logit) in enumerate(zip(proposals.quads, proposals.logits.tolist(), strict=True)):
            if index not in owners:
                new.append(Candidate(quad, logit=logit, track=Track(rest=int(are_parts[index]))))
            elif (candidate := tracked[owners[index]]).logit is None:
                candidate.logit = logit
                if candidate.track.marker:
                    candidate.spare_guess = quad
                else:
                    candidate.guess = quad
        return tracked + new

    def update(self, markers: list[Marker], others: list[Candidate]) -> None:
        """`others` are the candidates that gave no marker. The work waits for the next frame, not to delay this one."""
        self._outcome = markers, others

    def _followed(self, pyramid: list[Array], tracks: list[Track], outlines: Array) -> tuple[list[Track], Array]:
        last_view = self._view
        self._view = view = pyramid[:2][-1]
        kept = first_at_each_place(outlines) if view.shape == last_view.shape else []
        outlines = outlines[kept]
        if kept:
            scale = np.divide(view.shape, pyramid[0].shape)[::-1]
            before = (outlines.mean(1) * scale).astype(np.float32)
            after, followed, _ = cv2.calcOpticalFlowPyrLK(last_view, view, before, None, **FLOW)
            outlines += np.where(followed.reshape(-1, 1), after.reshape(-1, 2) - before, 0)[:, None] / scale
        return [tracks[index] for index in kept], outlines


def _tracks_of(markers: list[Marker], others: list[Candidate]) -> tuple[list[Track], Array]:
    tracks = [Track(marker, was_crisp=marker.is_crisp) for marker in markers]
    outlines = [marker.outline for marker in markers]
    for candidate in others:
        if (track := _aged(candidate)).unseen < REMEMBERED_FRAMES:
            tracks.append(track)
            outlines.append(candidate.guess)
    return tracks, stacked(outlines)


def _is_solid(track: Track) -> bool:
    """Whether a marker was here a frame ago, so that a proposal within it is most likely a part of it."""
    return track.marker is not None and track.unseen == 0 and not family(track.marker.family).can_nest


def _aged(candidate: Candidate) -> Track:
    """The track of a candidate that gave no marker. Each failure doubles the rest of a place that never had one."""
    track = candidate.track
    unseen = 0 if candidate.logit is not None and track.marker is None else track.unseen + 1
    if not candidate.crops:
        waited = 0 if track.rest else track.waited + 1
        return Track(track.marker, unseen=unseen, waited=waited, failures=track.failures, rest=max(track.rest - 1, 0))
    if track.marker:
        return Track(track.marker, unseen=unseen)
    longest = LONGEST_REST if candidate.presence < PRESENT else LONGEST_REST_IF_UNREADABLE
    failures = min(track.failures + 1, longest)
    return Track(unseen=unseen, failures=failures, rest=min(2**failures - 1, longest))
