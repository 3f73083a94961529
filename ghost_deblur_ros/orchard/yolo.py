"""Runs a detection model that Ultralytics exported to ONNX, without Ultralytics."""

import ast

import cv2
import numpy as np

from ghost_deblur_ros.core import onnx_runtime
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.frame import Array, probe_picture, to_bgr
from ghost_deblur_ros.orchard.box_layouts import layout_of

PADDING_GREY = 114


class Yolo:
    def __init__(self, model: str, device: str) -> None:
        self._model = onnx_runtime.NamedModel("citrus", model, device)
        self._input = self._model.input
        self.description = self._model.description
        path = self._model.path
        metadata = self._model.metadata
        try:
            self.names: dict[int, str] = ast.literal_eval(metadata["names"])
            self.size = np.array(ast.literal_eval(metadata["imgsz"])[::-1])  # width, height
            self._stride = int(metadata.get("stride", 32))
            self.detail_side = int(metadata.get("detail_side", 0))
        except (KeyError, ValueError, SyntaxError) as error:
            raise InputError(
                f"citrus.model: {path} lacks the class names and image size that Ultralytics writes"
            ) from error
        self.takes_any_size = not isinstance(self._input.shape[2], int)
        output = self._output(probe_picture(*self.size[::-1]))
        if not (layout := layout_of(output, len(self.names))):
            raise InputError(
                f"citrus.model: {path} gives {' x '.join(map(str, output.shape))} numbers, "
                f"which are not the boxes of a YOLO or RT-DETR model with {len(self.names)} classes"
            )
        self._layout = layout
        self.takes_any_size &= not layout.is_stretched  # RT-DETR's anchors are fixed at export

    def __call__(self, image: Array, fit_into: Array, min_score: float) -> Array:
        """Rows of left, top, right, bottom, score and class, in the image's pixels. They may still overlap."""
        if self._layout.is_stretched:
            canvas = resized(image, self.size)
            scale = 1 / np.array(image.shape[1::-1])
            corner = np.zeros(2)
        else:
            canvas, scale, corner = self._letterboxed(image, fit_into)
        rows = self._layout.rows(self._output(canvas))
        rows = rows[rows[:, 4] > min_score]
        boxes = ((rows[:, :4].reshape(-1, 2, 2) - corner) / scale).clip(0, image.shape[1::-1])
        return np.hstack([boxes.reshape(-1, 4), rows[:, 4:6]])

    def _output(self, canvas: Array) -> Array:
        count, channels, _, _ = self._input.shape
        planes = cv2.cvtColor(to_bgr(canvas), cv2.COLOR_BGR2GRAY if channels == 1 else cv2.COLOR_BGR2RGB)
        batch = cv2.dnn.blobFromImages([planes] * (count if isinstance(count, int) else 1), 1 / 255)
        batch = batch.astype(onnx_runtime.ELEMENT_TYPES[self._input.type], copy=False)
        return self._model(**{self._input.name: batch})[0].astype(np.float32)

    def _letterboxed(self, image: Array, fit_into: Array) -> tuple[Array, Array, Array]:
        size = np.array(image.shape[1::-1])
        canvas = fit_into
        fitted = np.maximum((size * (canvas / size).min()).round().astype(int), 1)
        if self.takes_any_size:  # a model of any size needs padding only to its stride
            canvas = fitted + -fitted % self._stride
        (left, top) = (canvas - fitted) // 2
        (right, bottom) = (canvas - fitted + 1) // 2
        small = resized(image, fitted)
        padded = cv2.copyMakeBorder(small, top, bottom, left, right, cv2.BORDER_CONSTANT, value=(PADDING_GREY,) * 3)
        return padded, fitted / size, np.array([left, top])


def resized(image: Array, size: Array) -> Array:
    """Linearly, as Ultralytics does, unless that would skip pixels."""
    skips = image.shape[1] > 2 * size[0]
    return cv2.resize(image, tuple(size.tolist()), interpolation=cv2.INTER_AREA if skips else cv2.INTER_LINEAR)
