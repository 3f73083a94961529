"""Gives each fruit an id across frames, and remembers its place, so that it is counted once."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.orchard.camera_motion import CameraMotion
from ghost_deblur_ros.orchard.detector import CitrusDetector, Object, are_parts, box_areas, shared_areas
from ghost_deblur_ros.orchard.registration import Similarity
from ghost_deblur_ros.settings import CitrusSettings

SURE_SCORE = 0.3  # a weaker box may continue a track, but starts none
FRAMES_TO_COUNT = 3
MOST_REMEMBERED = 20_000
MOST_ZOOM = 1e6  # a camera that keeps driving forwards leaves fruit ever further behind
SAME_FRUIT = 0.75
BOX_GROWTH = 1.5  # the same fruit's boxes must still overlap when it is nearer than the foliage, or half hidden
LEAST_OVERLAP = 0.3  # intersection over union, as in SORT
NEAR_THE_EDGE = 2  # px

# Lengths are in the last frame's longer sides, and `id` is negative until the fruit is counted.
TRACK = np.dtype(
    [("middle", complex), ("size", float, 2), ("label", int), ("station", int), ("sightings", int), ("id", int)]
)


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
        objects = self.detect(image)
        if self.detect.settings.tracking:
            return self._tracker(image, objects)
        counts = Counter(objects[number].label for number in _whole(objects) if objects[number].score >= SURE_SCORE)
        return TrackedObjects(objects, {label: counts[label] for label in self.detect.names.values()})


class Tracker:
    """Moves every fruit that it knows with the camera, in view or not, and matches boxes by their overlap."""

    def __init__(self, labels: list[str]) -> None:
        self._motion = CameraMotion()
        self._labels = labels
        self._counts = Counter(dict.fromkeys(labels, 0))
        self._tracks = np.zeros(0, TRACK)

    def __call__(self, image: Array, objects: list[Object]) -> TrackedObjects:
        self._move(self._motion(image))
        if self._motion.is_lost:
            return TrackedObjects(objects, dict(self._counts))
        whole = _whole(objects)
        seen = self._sightings([objects[number] for number in whole], image.shape)
        objects = list(objects)
        for number, track in zip(whole, seen, strict=True):
            if track["id"] >= 0:
                objects[number] = replace(objects[number], id=int(track["id"]))
        return TrackedObjects(objects, dict(self._counts))

    def _sightings(self, objects: list[Object], shape: tuple[int, ...]) -> Array:
        """Each object's track, continued or new. Of the other tracks, only those of counted fruit stay."""
        unit = max(shape)
        frame = np.array(shape[1::-1]) / unit
        boxes = np.reshape([each.box for each in objects], (-1, 4)) / unit
        seen = self._new_tracks(boxes, [each.label for each in objects])
        places, tracks, is_part = self._matches(boxes, seen["label"], frame)
        is_at_the_edge = (np.minimum(boxes[:, :2], frame - boxes[:, 2:]) < NEAR_THE_EDGE / unit).any(1)
        seen[places] = _continued(self._tracks[tracks], seen[places], is_at_the_edge[places])
        for place in np.flatnonzero((seen["sightings"] >= FRAMES_TO_COUNT) & (seen["id"] < 0)):
            seen["id"][place] = self._counts.total()
            self._counts[objects[place].label] += 1

        is_kept = np.array([each.score >= SURE_SCORE for each in objects], bool) & ~is_part
        is_kept[places] = True
        unseen = np.delete(self._tracks, tracks)
        self._tracks = np.concatenate([unseen[unseen["id"] >= 0], seen[is_kept]])[-MOST_REMEMBERED:]
        return seen

    def _new_tracks(self, boxes: Array, labels: list[str]) -> Array:
        tracks = np.zeros(len(boxes), TRACK)
        tracks["middle"] = (boxes[:, :2] + boxes[:, 2:]) @ np.array([0.5, 0.5j])
        tracks["size"] = boxes[:, 2:] - boxes[:, :2]
        tracks["label"] = list(map(self._labels.index, labels))
        tracks["station"] = self._motion.station
        tracks["sightings"] = 1
        tracks["id"] = -1
        return tracks

    def _move(self, step: Similarity | None) -> None:
        if step is None:
            self._tracks = self._tracks[:0]
            return
        self._tracks["middle"] = step(self._tracks["middle"])
        self._tracks["size"] *= abs(step.factor)
        self._tracks = self._tracks[self._tracks["size"][:, 0] < MOST_ZOOM]

    def _matches(self, boxes: Array, labels: Array, frame: Array) -> tuple[Array, Array, Array]:
        """The boxes that continue a track, their tracks, and which boxes lie within a counted fruit."""
        from scipy.optimize import linear_sum_assignment  # slow to import, and most runs count no fruit

        middles = np.column_stack([self._tracks["middle"].real, self._tracks["middle"].imag])
        reach = self._tracks["size"] / 2
        known = np.hstack([middles - reach, middles + reach]).clip(0, np.tile(frame, 2))
        in_view = np.flatnonzero((box_areas(known) > 0) & self._motion.are_near(self._tracks["station"]))
        known = known[in_view]
        is_alike = labels[:, None] == self._tracks["label"][in_view]
        is_within = shared_areas(boxes, known) > SAME_FRUIT * box_areas(boxes)[:, None]
        is_part = (is_within & is_alike & (self._tracks["id"][in_view] >= 0)).any(1)
        boxes, known = _grown(boxes), _grown(known)
        shared = shared_areas(boxes, known)
        overlaps = shared / np.maximum(box_areas(boxes)[:, None] + box_areas(known) - shared, 1e-12)
        overlaps[~is_alike | (overlaps < LEAST_OVERLAP)] = 0
        places, tracks = linear_sum_assignment(overlaps, maximize=True)
        is_match = overlaps[places, tracks] > 0
        return places[is_match], in_view[tracks[is_match]], is_part


def _continued(earlier: Array, seen: Array, is_at_the_edge: Array) -> Array:
    """A fruit that is leaving the frame keeps its whole box, to be known by when it comes back."""
    is_cut = is_at_the_edge & (seen["size"].prod(1) < earlier["size"].prod(1))
    tracks = np.where(is_cut, earlier, seen)
    tracks["station"] = seen["station"]
    tracks["sightings"] = earlier["sightings"] + 1
    tracks["id"] = earlier["id"]
    return tracks


def _whole(objects: list[Object]) -> Array:
    """The numbers of those that are no part of another. A leaf across a fruit gives it several boxes."""
    boxes = np.reshape([each.box for each in objects], (-1, 4))
    return np.flatnonzero(~are_parts(boxes, np.array([each.label for each in objects], str), SAME_FRUIT))


def _grown(boxes: Array) -> Array:
    centres = np.tile((boxes[:, :2] + boxes[:, 2:]) / 2, 2)
    return centres + (boxes - centres) * BOX_GROWTH
