"""Finds objects in a frame: large ones in the whole of it, and small ones in tiles."""

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.orchard.smoothing import Smoothing
from ghost_deblur_ros.orchard.yolo import Yolo, resized
from ghost_deblur_ros.settings import CitrusSettings

LARGEST_TILE = 1024  # for a model of any size
SMALL_SHARE = 0.25  # of the model's size: tiles report objects up to this, and overlap by as much
LEAST_GAIN = 1.5  # in resolution, for tiles to be worth their time
NESTED_SHARE = 0.85  # of the smaller box
CLOSE_UP_SHARE = 0.12  # of the frame
MOST_OBJECTS = 300
SURE_SCORE = 0.25


@dataclass(frozen=True)
class Object:
    label: str
    score: float
    box: tuple[float, float, float, float]  # left, top, right, bottom, from the image's outer corner
    id: int | None = None  # once it has been tracked over several frames


class CitrusDetector:
    """`settings` may be replaced between frames."""

    def __init__(self, settings: CitrusSettings, device: str = "cpu") -> None:
        self.settings = settings
        self._model = Yolo(settings.model, device)
        self._smoothing = Smoothing()
        self.names = self._model.names
        self.description = self._model.description

    def __call__(self, image: Array) -> list[Object]:
        image = self._smoothing(image) if self.settings.smoothing else image
        rows = self._model(image, self._model.size, self.settings.min_score)
        scale = min((self.settings.detail_side or self._model.detail_side) / max(image.shape), 1)
        if scale > LEAST_GAIN * (self._model.size / image.shape[1::-1]).min() and (
            self.settings.detail_side or not _is_close_up(rows, image.shape)
        ):
            rows = _strongest(np.vstack([rows, self._in_tiles(image, scale)]), self.settings.max_overlap)
            rows = rows[~are_parts(rows[:, :4], rows[:, 5], NESTED_SHARE)]  # a tile may take a part for a small fruit
        else:
            rows = _strongest(rows, self.settings.max_overlap)
        self._smoothing.hear(rows[rows[:, 4] > SURE_SCORE, 4])
        return [Object(self.names[int(kind)], score, (x0, y0, x1, y1)) for x0, y0, x1, y1, score, kind in rows.tolist()]

    def _in_tiles(self, image: Array, scale: float) -> Array:
        size = np.maximum(np.round(np.multiply(image.shape[1::-1], scale)), 1).astype(int)
        view = resized(image, size)
        small = SMALL_SHARE * self._model.size.min()
        found = []
        tile = np.minimum(size, LARGEST_TILE if self._model.takes_any_size else self._model.size)
        counts = np.where(size > tile, np.ceil((size - small) / np.maximum(tile - small, 1)), 1).astype(int)
        for left, top in product(*map(_starts, size - tile, counts)):
            pixels = view[top : top + tile[1], left : left + tile[0]]
            start = np.array([left, top])
            rows = self._model(
                pixels, tile if self._model.takes_any_size else self._model.size, self.settings.min_score
            )
            is_cut = ((rows[:, :2] < 2) & (start > 0)) | ((rows[:, 2:4] > tile - 2) & (start + tile < size))
            rows = rows[~is_cut.any(1) & ((rows[:, 2:4] - rows[:, :2]).max(1) < small)]
            rows[:, :4] = (rows[:, :4] + np.tile(start, 2)) * np.tile(image.shape[1::-1] / size, 2)
            found.append(rows)
        return np.vstack(found)


def _is_close_up(rows: Array, shape: tuple[int, ...]) -> bool:
    """Then tiles would only add specks and the rows behind."""
    sure = rows[rows[:, 4] > SURE_SCORE]
    sides = np.sqrt(box_areas(sure[:, :4]))
    return bool(len(sure) and np.percentile(sides, 25) > CLOSE_UP_SHARE * max(shape))


def _starts(last: int, count: int) -> list[int]:
    return np.linspace(0, last, count).round().astype(int).tolist()


def box_areas(boxes: Array) -> Array:
    return (boxes[:, 2:] - boxes[:, :2]).prod(1)


def shared_areas(boxes: Array, others: Array) -> Array:
    """(n, 4) and (m, 4) -> (n, m)."""
    starts = np.maximum(boxes[:, None, :2], others[:, :2])
    ends = np.minimum(boxes[:, None, 2:], others[:, 2:])
    return (ends - starts).clip(0).prod(2)


def are_parts(boxes: Array, classes: Array, share: float) -> Array:
    """Which boxes, the surest first, share this much of the smaller one's area with a surer box of their class."""
    areas = box_areas(boxes)
    nested = shared_areas(boxes, boxes) > share * np.minimum(areas[:, None], areas)
    return np.tril(nested & (classes[:, None] == classes), -1).any(1)


def _strongest(rows: Array, max_overlap: float) -> Array:
    apart_by_class = np.hstack([rows[:, :2] + rows[:, 5:] * rows[:, :4].max(initial=0), rows[:, 2:4] - rows[:, :2]])
    kept = cv2.dnn.NMSBoxes(apart_by_class.tolist(), rows[:, 4].tolist(), 0, max_overlap)
    return rows[np.array(kept, int).ravel()[:MOST_OBJECTS]]
