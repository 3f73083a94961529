"""Names a leaf's disease, by NL-FuRBE's fuzzy ranks over an ensemble."""

import json
from dataclasses import dataclass

import cv2
import numpy as np

from ghost_deblur_ros.core import onnx_runtime
from ghost_deblur_ros.core.frame import Array, to_bgr
from ghost_deblur_ros.orchard.leaf_filters import FILTERS


@dataclass(frozen=True)
class Diagnosis:
    scores: dict[str, float]  # the members' mean probabilities, in the order of the fuzzy ranks

    @property
    def label(self) -> str:
        return next(iter(self.scores))

    def record(self) -> dict[str, object]:
        scores = {name: round(score, 4) for name, score in self.scores.items()}
        return {"label": self.label, "score": scores[self.label], "scores": scores}


class LeafClassifier:
    """For pictures that one leaf fills."""

    def __init__(self, model: str = "", device: str = "cpu") -> None:
        self._model = onnx_runtime.NamedModel("leaf", model, device)
        metadata = self._model.metadata
        self._names = json.loads(metadata["names"])
        self._side = int(metadata["side"])
        self._filter = metadata["filter"]

    def __call__(self, image: Array) -> Diagnosis:
        probabilities = self._model(pixels=prepared(image, self._side, self._filter)[None])[0]
        order = np.argsort(fuzzy_ranks(probabilities))
        return Diagnosis({self._names[kind]: float(probabilities[:, kind].mean()) for kind in order})


def prepared(image: Array, side: int, filter_name: str) -> Array:
    """RGB, as the members take it."""
    square = cv2.resize(to_bgr(image), (side, side), interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(FILTERS[filter_name](square), cv2.COLOR_BGR2RGB)


def fuzzy_ranks(probabilities: Array) -> Array:
    """(..., members, classes) -> (..., classes). A sure member gives rank 0, so the least sum wins."""
    doubt = (probabilities - 1) ** 2 / 2
    return ((1 - np.tanh(doubt)) * (1 - np.exp(-doubt)) / (1 + np.exp(-probabilities))).sum(-2)
