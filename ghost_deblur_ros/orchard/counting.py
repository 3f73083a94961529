"""Gives each fruit an id across frames, so that a pass along a row gives a count."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from ghost_deblur_ros.frame import Array
from ghost_deblur_ros.orchard.camera_motion import CameraMotion
from ghost_deblur_ros.orchard.detector import CitrusDetector, Object, are_parts
from ghost_deblur_ros.settings import CitrusSettings

CANNOT_COUNT = "fruit gets no ids and no count without `pip install 'ghost_deblur_ros[orchard]'`"
SURE_SCORE, FRAMES_TO_COUNT, FRAMES_TO_FORGET = 0.3, 3, 60
SAME_FRUIT = 0.75
BOX_GROWTH = 1.5  # the same fruit's boxes must still overlap when it is nearer than the foliage, or half hidden


@cache
def can_count() -> bool:
    return find_spec("trackers") is not None


@dataclass(frozen=True)
class Harvest:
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
        self._tracker = Tracker(list(self.detect.names.values())) if can_count() else None

    def __call__(self, image: Array) -> Harvest:
        objects = self.detect(image)
        return self._tracker(image, objects) if self._tracker else Harvest(objects)


class Tracker:
    """ByteTrack for each label, in a view from which the camera's motion is taken out, so that fruit stands still."""

    def __init__(self, labels: list[str]) -> None:
        self._library, self._detections = import_module("trackers"), import_module("supervision").Detections
        self._motion, self._counts = CameraMotion(), Counter(dict.fromkeys(labels, 0))
        self._forget()

    def __call__(self, image: Array, objects: list[Object]) -> Harvest:
        if (offset := self._motion(image)) is None:
            self._forget()
            offset = np.zeros(2)
        objects = list(objects)
        boxes, labels = np.reshape([each.box for each in objects], (-1, 4)), np.array([each.label for each in objects])
        whole = ~are_parts(boxes, labels, SAME_FRUIT)  # a leaf across a fruit gives it several boxes
        for label in dict.fromkeys([*self._trackers, *(each.label for each in objects)]):
            numbers = [number for number, each in enumerate(objects) if each.label == label and whole[number]]
            for place, track in self._tracks(label, [objects[number] for number in numbers], offset):
                if (label, track) not in self._ids:
                    self._ids[label, track] = self._counts.total()
                    self._counts[label] += 1
                objects[numbers[place]] = replace(objects[numbers[place]], id=self._ids[label, track])
        return Harvest(objects, dict(self._counts))

    def _forget(self) -> None:
        self._trackers: dict[str, Any] = {}
        self._ids: dict[tuple[str, int], int] = {}

    def _tracks(self, label: str, objects: list[Object], offset: Array) -> list[tuple[int, int]]:
        """Each confirmed object's place in the list, and its track."""
        if label not in self._trackers:
            self._trackers[label] = self._library.ByteTrackTracker(
                lost_track_buffer=FRAMES_TO_FORGET,
                track_activation_threshold=SURE_SCORE,
                high_conf_det_threshold=SURE_SCORE,
                minimum_consecutive_frames=FRAMES_TO_COUNT,
            )
        corners = np.reshape([each.box for each in objects], (-1, 2, 2))
        centres = corners.mean(1, keepdims=True)
        boxes = (centres + (corners - centres) * BOX_GROWTH + offset).reshape(-1, 4)
        scores, places = np.array([each.score for each in objects]), {"place": np.arange(len(objects))}
        tracked = self._trackers[label].update(self._detections(boxes, confidence=scores, data=places))
        pairs = zip(tracked.data.get("place", ()), tracked.tracker_id, strict=True)
        return [(int(place), int(track)) for place, track in pairs if track >= 0]
