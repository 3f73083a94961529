"""Scores detected boxes against labelled ones, through pycocotools."""

import io
from contextlib import redirect_stdout
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.orchard.detector import Object

LEAST_SCORE = 0.001  # average precision needs the unlikely boxes too
MOST_BOXES = 100  # COCO's limit, for each picture and class


def labels_for_classes(dataset_names: list[str], model_names: list[str]) -> list[str]:
    """What the model calls each class of the dataset: its own name if the model knows that, else by number."""
    known = {name.lower(): name for name in model_names}
    if any(name.lower() in known for name in dataset_names):
        return [known.get(name.lower(), name) for name in dataset_names]
    if len(dataset_names) not in (0, len(model_names)):
        raise InputError(
            f"the labels are of {', '.join(dataset_names)}, but citrus.model knows {', '.join(model_names)}"
        )
    return model_names


class BoxScore:
    def __init__(self, labels: list[str]) -> None:
        self._labels = labels
        self._pictures = 0
        self._truths: list[Array] = []
        self._found: list[Array] = []

    def add(self, classes: Array, boxes: Array, objects: list[Object]) -> None:
        found = [
            (*each.box, each.score, self._labels.index(each.label)) for each in objects if each.label in self._labels
        ]
        self._truths.append(np.column_stack([np.full(len(boxes), self._pictures), boxes, np.ones(len(boxes)), classes]))
        self._found.append(np.insert(np.reshape(found, (-1, 6)), 0, self._pictures, 1))
        self._pictures += 1

    def by_class(self, min_score: float) -> dict[str, dict[str, float]]:
        """All but mAP are of the boxes that score over `min_score`, at an overlap of 0.5."""
        with redirect_stdout(io.StringIO()):
            scoring = COCOeval(self._coco(self._truths), self._coco(self._found), "bbox")
            scoring.params.areaRng = scoring.params.areaRng[:1]
            scoring.params.areaRngLbl = ["all"]
            scoring.params.maxDets = [MOST_BOXES]
            scoring.evaluate()
            scoring.accumulate()
        rows = {}
        for kind, label in enumerate(self._labels):
            matches = [each for each in scoring.evalImgs if each and each["category_id"] == kind]
            if truths := sum(len(each["gtIds"]) for each in matches):
                curves = scoring.eval["precision"][:, :, kind, 0, 0]
                rows[label] = {"mAP50": float(curves[0].mean()), "mAP50-95": float(curves.mean())}
                rows[label] |= _at_threshold(matches, truths, min_score)
        if len(rows) > 1:
            rows["all classes"] = {
                key: float(np.mean([row[key] for row in rows.values()])) for key in next(iter(rows.values()))
            }
        return rows

    def _coco(self, rows: list[Array]) -> Any:
        coco = COCO()
        coco.dataset = {
            "images": [{"id": number} for number in range(self._pictures)],
            "categories": [{"id": number} for number in range(len(self._labels))],
            "annotations": [
                {"id": number, "image_id": int(picture), "category_id": int(kind), "score": score, "iscrowd": 0}
                | {"bbox": [left, top, right - left, bottom - top], "area": (right - left) * (bottom - top)}
                for number, (picture, left, top, right, bottom, score, kind) in enumerate(np.vstack(rows).tolist(), 1)
            ],
        }
        coco.createIndex()
        return coco


def _at_threshold(matches: list[dict[str, Any]], truths: int, min_score: float) -> dict[str, float]:
    scores = np.concatenate([each["dtScores"] for each in matches])
    hits = int(np.count_nonzero(np.concatenate([each["dtMatches"][0] for each in matches])[scores > min_score]))
    scores = scores[scores > min_score]
    return {
        "precision": hits / max(len(scores), 1),
        "recall": hits / truths,
        "F1": 2 * hits / (len(scores) + truths),
        "false negative rate": 1 - hits / truths,
        "mean confidence": float(scores.mean()) if len(scores) else 0.0,
    }
