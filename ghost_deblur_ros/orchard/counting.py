"""Gives each fruit an id across frames, so that a pass along a row gives a count."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.orchard.camera_motion import CameraMotion
from ghost_deblur_ros.orchard.detector import CitrusDetector, Object, are_parts, box_areas, shared_areas
from ghost_deblur_ros.settings import CitrusSettings

SURE_SCORE = 0.3  # a weaker box may continue a track, but starts none
FRAMES_TO_COUNT = 3
FRAMES_TO_FORGET = 60
SAME_FRUIT = 0.75
BOX_GROWTH = 1.5  # the same fruit's boxes must still overlap when it is nearer than the foliage, or half hidden
LEAST_OVERLAP = 0.3  # intersection over union, as in SORT


@dataclass(frozen=True)
class TrackedObjects:
    objects: list[Object] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)  # of all frames so far, by label

    @property
    def fruit(self) -> int:
        """A model that knows trees too does not count them in."""
        return sum(count for label, count in self.counts.items() if "tree" not in label.lower())


class FruitCounter:
    """Detects and tracks, for one camera's frames in order."""

    def __init__(self, settings: CitrusSettings, device: str = "cpu") -> None:
        self.detect = CitrusDetector(settings, device)
        self.reset()

    def reset(self) -> None:
        self._tracker = Tracker(list(self.detect.names.values()))

    def __call__(self, image: Array) -> TrackedObjects:
        return self._tracker(image, self.detect(image))


@dataclass
class _Track:
    label: str
    box: Array
    sightings: int = 1
    missed: int = 0  # frames since the last sighting
    id: int | None = None


class Tracker:
    """Matches boxes by their overlap, in a view from which the camera's motion is taken out."""

    def __init__(self, labels: list[str]) -> None:
        self._motion = CameraMotion()
        self._counts = Counter(dict.fromkeys(labels, 0))
        self._tracks: list[_Track] = []

    def __call__(self, image: Array, objects: list[Object]) -> TrackedObjects:
        if (offset := self._motion(image)) is None:
            self._tracks = []
            offset = np.zeros(2)
        boxes = np.reshape([each.box for each in objects], (-1, 4))
        labels = np.array([each.label for each in objects], str)
        whole = np.flatnonzero(~are_parts(boxes, labels, SAME_FRUIT))  # a leaf across a fruit gives it several boxes
        boxes = _grown(boxes) + np.tile(offset, 2)
        track_at = self._matches(boxes[whole], labels[whole])
        for track in self._tracks:
            track.missed += 1
        objects = list(objects)
        for place, number in enumerate(whole):
            if place in track_at:
                objects[number] = replace(objects[number], id=self._continued(track_at[place], boxes[number]))
            elif objects[number].score >= SURE_SCORE:
                self._tracks.append(_Track(objects[number].label, boxes[number]))
        self._tracks = [each for each in self._tracks if each.missed <= (0 if each.id is None else FRAMES_TO_FORGET)]
        return TrackedObjects(objects, dict(self._counts))

    def _matches(self, boxes: Array, labels: Array) -> dict[int, _Track]:
        """The track of each box that has one, by the box's place."""
        from scipy.optimize import linear_sum_assignment  # slow to import, and most runs count no fruit

        known = np.reshape([track.box for track in self._tracks], (-1, 4))
        shared = shared_areas(boxes, known)
        overlaps = shared / np.maximum(box_areas(boxes)[:, None] + box_areas(known) - shared, 1e-9)
        is_other_label = labels[:, None] != np.array([track.label for track in self._tracks], str)
        overlaps[is_other_label | (overlaps < LEAST_OVERLAP)] = 0
        pairs = zip(*linear_sum_assignment(overlaps, maximize=True), strict=True)
        return {int(place): self._tracks[index] for place, index in pairs if overlaps[place, index]}

    def _continued(self, track: _Track, box: Array) -> int | None:
        """Returns its id, which it gets when it is counted."""
        track.box = box
        track.missed = 0
        track.sightings += 1
        if track.id is None and track.sightings >= FRAMES_TO_COUNT:
            track.id = self._counts.total()
            self._counts[track.label] += 1
        return track.id


def _grown(boxes: Array) -> Array:
    centres = np.tile((boxes[:, :2] + boxes[:, 2:]) / 2, 2)
    return centres + (boxes - centres) * BOX_GROWTH
