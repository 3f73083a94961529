"""Lays out what a detector trains on, and what is held out from it."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.files import atomic, write_text
from ghost_deblur_ros.core.frame import Array, to_bgr
from ghost_deblur_ros.io.groups import folds_of
from ghost_deblur_ros.io.labels import Dataset, Labelled, to_boxes, to_labels, write_labels
from ghost_deblur_ros.io.pictures import pictures_in, read_picture, write_picture
from ghost_deblur_ros.tools.synthesis.canopy import Cutouts, canopy
from ghost_deblur_ros.tools.synthesis.views import random_view, whole_pictures
from ghost_deblur_ros.tools.training.detector.settings import DetectorSettings

FRUIT_SIDES = (9, 70)
BARE_SHARE = 0.1
VIEWS_OF_SCENERY = 2


def lay_out(dataset: Dataset, settings: DetectorSettings, folder: Path) -> None:
    """Writes `train` and `held_out`, each with `images` and `labels`."""
    held = np.array([sample.for_validation for sample in dataset.samples])
    if not held.any():
        held = folds_of([sample.group for sample in dataset.samples], settings.folds, settings.seed) == 0
    if held.all():
        raise InputError(f"{settings.data} needs at least two groups of pictures: one to train on, one to hold out")
    with atomic(folder) as partial:
        write_text(partial / "names.txt", "\n".join(dataset.names) + "\n")
        (partial / "held_out/images").mkdir(parents=True)
        for number in np.flatnonzero(held).tolist():
            sample = dataset.samples[number]
            shutil.copyfile(sample.picture, partial / f"held_out/images/{number}{sample.picture.suffix.lower()}")
            write_labels(partial / f"held_out/labels/{number}.txt", sample.labels)
        kept = [dataset.samples[number] for number in np.flatnonzero(~held)]
        for number, (image, labels) in enumerate(_training_pictures(kept, settings)):
            scale = min(settings.side / max(image.shape), 1)
            image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            write_picture(partial / f"train/images/{number}.jpg", image)
            write_labels(partial / f"train/labels/{number}.txt", labels)


def _training_pictures(samples: list[Labelled], settings: DetectorSettings) -> Iterator[tuple[Array, Array]]:
    cutouts = Cutouts()
    rng = np.random.default_rng(settings.seed)
    side = settings.side
    for sample in samples:
        image = to_bgr(read_picture(sample.picture))
        if settings.pasted_scenes:
            cutouts.add(image, sample.labels[:, 0], to_boxes(sample.labels, image.shape), rng)
        for _ in range(max(round(settings.pasted_scenes / len(samples)), 1)):  # as many real pictures as pasted ones
            yield image, sample.labels
    files = pictures_in(Path(settings.photos).expanduser()) if settings.photos else []
    cutouts.scenery = whole_pictures(map(read_picture, files), 0, side)
    for photo in cutouts.scenery * VIEWS_OF_SCENERY:
        yield random_view(photo, side, rng.uniform(0.6, 1.6), rng), np.zeros((0, 5))
    if settings.pasted_scenes and not cutouts.fruit:
        raise InputError(f"pasted_scenes needs whole orange or yellow fruit, and {settings.data} has none; set it to 0")
    for _ in range(settings.pasted_scenes):
        fruit_side = np.exp(rng.uniform(*np.log(FRUIT_SIDES)))
        count = int(rng.integers(1, min(0.25 * (side / fruit_side) ** 2, 30) + 2))
        if rng.random() <= BARE_SHARE:
            count = 0
        image, classes, boxes = canopy(cutouts, (side, side), fruit_side, int(count), rng)
        yield image, to_labels(classes, boxes, image.shape)
