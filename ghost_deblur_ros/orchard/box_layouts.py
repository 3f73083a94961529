"""The outputs of Ultralytics' exports. Their metadata does not always say which it is, so a trial run decides."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ghost_deblur_ros.core.frame import Array

LARGEST_SHARE = 1.5  # of the picture; a box with larger numbers is in pixels


@dataclass(frozen=True)
class BoxLayout:
    rows: Callable[[Array], Array]  # the output as rows of left, top, right, bottom, score and class
    is_stretched: bool = False  # takes the picture stretched, not padded, and gives boxes in shares of it


def _corners(boxes: Array) -> Array:
    return np.hstack([boxes[:, :2] - boxes[:, 2:4] / 2, boxes[:, :2] + boxes[:, 2:4] / 2])


def _from_class_scores(rows: Array) -> Array:
    return np.column_stack([_corners(rows), rows[:, 4:].max(1), rows[:, 4:].argmax(1)])


YOLO = BoxLayout(lambda columns: _from_class_scores(columns.T))
END_TO_END = BoxLayout(lambda rows: rows)  # also with its own NMS
RT_DETR = BoxLayout(lambda rows: np.hstack([_corners(rows), rows[:, 4:]]), is_stretched=True)
OLDER_RT_DETR = BoxLayout(_from_class_scores, is_stretched=True)


def layout_of(output: Array, classes: int) -> BoxLayout | None:
    """From one picture's output; None if it is in no layout that we know."""
    if output.ndim != 2:
        return None
    is_in_shares = output.any() and np.abs(output[:, :4]).max() < LARGEST_SHARE
    if output.shape[1] == 6 and _are_shares(output[:, 4]) and np.isin(output[:, 5], range(classes)).all():
        return RT_DETR if is_in_shares else END_TO_END
    if len(output) == 4 + classes and _are_shares(output[4:]) and output[:4].max() > LARGEST_SHARE:
        return YOLO
    if output.shape[1] == 4 + classes and is_in_shares and _are_shares(output[:, 4:]):
        return OLDER_RT_DETR
    return None


def _are_shares(values: Array) -> bool:
    return bool(((values >= 0) & (values <= 1)).all())
