"""Blurs the pictures of a batch, after Ultralytics has composed them."""

from typing import Any

import numpy as np
import torch

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.deblur.restorer import Restorer
from ghost_deblur_ros.io.labels import to_boxes
from ghost_deblur_ros.tools.synthesis import motion
from ghost_deblur_ros.tools.training.detector.settings import DetectorSettings

RESTORED_SHARE = 1 / 3
JITTER_SHARE = 0.2


class Blurring:
    def __init__(self, settings: DetectorSettings) -> None:
        self._settings = settings
        self._restorer = Restorer(settings.restorer, settings.device) if settings.restorer else None

    def __call__(self, batch: dict[str, Any], rng: np.random.Generator) -> dict[str, Any]:
        count = len(batch["img"])
        chosen = np.flatnonzero(rng.random(count) < self._settings.blurred_share)
        if self._settings.paired:
            doubled = {key: torch.cat([batch[key], batch[key]]) for key in ("img", "cls", "bboxes")}
            batch = batch | doubled | {"batch_idx": torch.cat([batch["batch_idx"], batch["batch_idx"] + count])}
            chosen = np.arange(count)
        labels = torch.cat([batch["cls"].reshape(-1, 1), batch["bboxes"]], 1).numpy()
        for number in chosen:
            bgr = batch["img"][number].flip(0).permute(1, 2, 0).contiguous().numpy()
            blurred = self._blurred(bgr, to_boxes(labels[batch["batch_idx"].numpy() == number], bgr.shape), rng)
            batch["img"][number] = torch.from_numpy(blurred).permute(2, 0, 1).flip(0)
        return batch

    def _blurred(self, image: Array, boxes: Array, rng: np.random.Generator) -> Array:
        if rng.random() < self._settings.in_box_share:
            return motion.turned_in_boxes(image, boxes, rng.uniform(5, 30))
        length = self._settings.longest_blur * self._settings.side * rng.uniform(0.1, 1)
        if rng.random() < JITTER_SHARE:
            image = motion.jittered(image, length, rng)
        else:
            image = motion.along_trajectory(image, length, rng.random(), rng)
        image = motion.with_noise(image, rng.uniform(0, 3), rng)
        return self._restorer(image) if self._restorer and rng.random() < RESTORED_SHARE else image
