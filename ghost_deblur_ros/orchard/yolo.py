"""Runs a detection model that Ultralytics exported to ONNX, without Ultralytics."""

import ast
from pathlib import Path

import cv2
import numpy as np

from ghost_deblur_ros import onnx_runtime
from ghost_deblur_ros.errors import InputError
from ghost_deblur_ros.files import WEIGHTS
from ghost_deblur_ros.frame import Array, to_bgr

BUNDLED_MODEL = WEIGHTS / "citrus.onnx"
PADDING_GREY = 114


class Yolo:
    def __init__(self, model: str, device: str) -> None:
        path, self._session = (
            Path(model or BUNDLED_MODEL),
            onnx_runtime.open_named("citrus.model", model, BUNDLED_MODEL, device),
        )
        metadata, self._input = onnx_runtime.metadata_of(self._session), self._session.get_inputs()[0]
        if metadata.get("task", "detect") != "detect":
            raise InputError(f"citrus.model: {path} is for the task '{metadata['task']}', not for detection")
        try:
            self.names: dict[int, str] = ast.literal_eval(metadata["names"])
            self.size = np.array(ast.literal_eval(metadata["imgsz"])[::-1])  # width, height
            self._stride, self.detail_side = int(metadata.get("stride", 32)), int(metadata.get("detail_side", 0))
        except (KeyError, ValueError, SyntaxError) as error:
            raise InputError(
                f"citrus.model: {path} lacks the class names and image size that Ultralytics writes"
            ) from error
        self._has_own_nms = metadata.get("end2end") == "True" or "'nms': True" in metadata.get("args", "")
        self.takes_any_size = not isinstance(self._input.shape[2], int)
        self.description = f"{path.name} on {self._session.get_providers()[0].removesuffix('ExecutionProvider')}"

    def __call__(self, image: Array, fit_into: Array, min_score: float) -> Array:
        """Rows of left, top, right, bottom, score and class, in the image's pixels. They may still overlap."""
        batch, scale, corner = self._letterboxed(image, fit_into)
        rows = self._session.run(None, {self._input.name: batch})[0][0].astype(np.float32)
        if not self._has_own_nms:  # columns of centre, size and a score per class
            columns = rows[:, rows[4:].max(0) > min_score]
            centres, halves, scores = columns[:2], columns[2:4] / 2, columns[4:]
            rows = np.vstack([centres - halves, centres + halves, scores.max(0), scores.argmax(0)]).T
        rows = rows[rows[:, 4] > min_score]
        boxes = ((rows[:, :4].reshape(-1, 2, 2) - corner) / scale).clip(0, image.shape[1::-1])
        return np.hstack([boxes.reshape(-1, 4), rows[:, 4:6]])

    def _letterboxed(self, image: Array, fit_into: Array) -> tuple[Array, Array, Array]:
        count, channels, _, _ = self._input.shape
        size, canvas = np.array(image.shape[1::-1]), fit_into
        fitted = np.maximum((size * (canvas / size).min()).round().astype(int), 1)
        if self.takes_any_size:  # a model of any size needs padding only to its stride
            canvas = fitted + -fitted % self._stride
        (left, top), (right, bottom) = (canvas - fitted) // 2, (canvas - fitted + 1) // 2
        small = to_bgr(resized(image, fitted))
        padded = cv2.copyMakeBorder(small, top, bottom, left, right, cv2.BORDER_CONSTANT, value=(PADDING_GREY,) * 3)
        planes = cv2.cvtColor(padded, cv2.COLOR_BGR2GRAY if channels == 1 else cv2.COLOR_BGR2RGB)
        batch = cv2.dnn.blobFromImages([planes] * (count if isinstance(count, int) else 1), 1 / 255)
        return (
            batch.astype(np.float16) if "float16" in self._input.type else batch,
            fitted / size,
            np.array([left, top]),
        )


def resized(image: Array, size: Array) -> Array:
    """Linearly, as Ultralytics does, unless that would skip pixels."""
    skips = image.shape[1] > 2 * size[0]
    return cv2.resize(image, tuple(size.tolist()), interpolation=cv2.INTER_AREA if skips else cv2.INTER_LINEAR)
