"""Runs a detection model that Ultralytics exported to ONNX, without Ultralytics."""

import ast
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ghost_deblur_ros import onnx_runtime
from ghost_deblur_ros.deblur.checkpoint import WEIGHTS
from ghost_deblur_ros.errors import InputError, one_line
from ghost_deblur_ros.frame import Array, to_bgr
from ghost_deblur_ros.settings import CitrusSettings

BUNDLED_MODEL = WEIGHTS / "citrus.onnx"
PADDING_GREY = 114


@dataclass(frozen=True)
class Object:
    label: str
    score: float
    box: tuple[float, float, float, float]  # left, top, right, bottom, from the image's outer corner


class CitrusDetector:
    """`settings` may be replaced between frames."""

    def __init__(self, settings: CitrusSettings, device: str = "cpu") -> None:
        self.settings, path = settings, Path(settings.model).expanduser() if settings.model else BUNDLED_MODEL
        if not path.is_file():
            raise InputError(f"citrus.model: {path} does not exist; name a detection model in ONNX format")
        try:
            self._session = onnx_runtime.open_session(path, device)
        except Exception as error:  # the runtime's errors share no base class
            raise InputError(f"citrus.model: {path} is not a usable ONNX file: {one_line(error)}") from error
        metadata, self._input = self._session.get_modelmeta().custom_metadata_map, self._session.get_inputs()[0]
        if metadata.get("task", "detect") != "detect":
            raise InputError(f"citrus.model: {path} is for the task '{metadata['task']}', not for detection")
        try:
            self._names: dict[int, str] = ast.literal_eval(metadata["names"])
            self._size: list[int] = ast.literal_eval(metadata["imgsz"])
            self._stride = int(metadata.get("stride", 32))
        except (KeyError, ValueError, SyntaxError) as error:
            raise InputError(
                f"citrus.model: {path} lacks the class names and image size that Ultralytics writes"
            ) from error
        self._has_own_nms = metadata.get("end2end") == "True" or "'nms': True" in metadata.get("args", "")
        self.description = f"{path.name} on {self._session.get_providers()[0].removesuffix('ExecutionProvider')}"

    def __call__(self, image: Array) -> list[Object]:
        batch, scale, corner = self._letterboxed(image)
        output = self._session.run(None, {self._input.name: batch})[0][0].astype(np.float32)
        boxes, scores, classes = self._finished(output) if self._has_own_nms else self._suppressed(output)
        boxes = ((boxes.reshape(-1, 2, 2) - corner) / scale).clip(0, image.shape[1::-1]).reshape(-1, 4)
        return [
            Object(self._names[int(kind)], float(score), (left, top, right, bottom))
            for (left, top, right, bottom), score, kind in zip(boxes.tolist(), scores, classes, strict=True)
        ]

    def _letterboxed(self, image: Array) -> tuple[Array, Array, Array]:
        count, channels, rows, _ = self._input.shape
        size, canvas = np.array(image.shape[1::-1]), np.array(self._size[::-1])
        fitted = np.maximum((size * (canvas / size).min()).round().astype(int), 1)
        if not isinstance(rows, int):  # a model of any size needs padding only to its stride
            canvas = fitted + -fitted % self._stride
        (left, top), (right, bottom) = (canvas - fitted) // 2, (canvas - fitted + 1) // 2
        small = to_bgr(cv2.resize(image, tuple(fitted.tolist())))
        padded = cv2.copyMakeBorder(small, top, bottom, left, right, cv2.BORDER_CONSTANT, value=(PADDING_GREY,) * 3)
        planes = cv2.cvtColor(padded, cv2.COLOR_BGR2GRAY if channels == 1 else cv2.COLOR_BGR2RGB)
        batch = cv2.dnn.blobFromImages([planes] * (count if isinstance(count, int) else 1), 1 / 255)
        return (
            batch.astype(np.float16) if "float16" in self._input.type else batch,
            fitted / size,
            np.array([left, top]),
        )

    def _finished(self, output: Array) -> tuple[Array, Array, Array]:
        """Rows of left, top, right, bottom, score and class."""
        kept = output[output[:, 4] > self.settings.min_score]
        return kept[:, :4], kept[:, 4], kept[:, 5]

    def _suppressed(self, output: Array) -> tuple[Array, Array, Array]:
        """Columns of centre, size and a score per class."""
        candidates = output[:, output[4:].max(0) > self.settings.min_score].T
        sizes, scores, classes = candidates[:, 2:4], candidates[:, 4:].max(1), candidates[:, 4:].argmax(1)
        starts = candidates[:, :2] - sizes / 2
        apart_by_class = np.hstack([starts + classes[:, None] * 4 * max(self._size), sizes])
        kept = np.array(
            cv2.dnn.NMSBoxes(apart_by_class.tolist(), scores.tolist(), 0, self.settings.max_overlap), int
        ).ravel()
        return np.hstack([starts, starts + sizes])[kept], scores[kept], classes[kept]
