"""The papers' tables, for pictures that come with sharp partners or labelled boxes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.deblur.restorer import Restorer
from ghost_deblur_ros.io.labels import class_names, read_labels, to_boxes
from ghost_deblur_ros.io.records import Record
from ghost_deblur_ros.orchard.detector import CitrusDetector
from ghost_deblur_ros.pipeline import Pipeline
from ghost_deblur_ros.settings import Settings
from ghost_deblur_ros.tools.evaluation.boxes import LEAST_SCORE, BoxScore, labels_for_classes
from ghost_deblur_ros.tools.evaluation.quality import SevenMetrics, band_of, psnr, ssim
from ghost_deblur_ros.tools.evaluation.statistics import mean_with_interval, paired_p
from ghost_deblur_ros.tools.evaluation.trajectory import name_of


class DetectionRate:
    """Ghost-DeblurGAN's table II: of the markers that the stock detector finds in the sharp pictures."""

    def __init__(self, settings: Settings) -> None:
        self._stock = Pipeline(settings, deblur=False)
        self._found = Counter[str]()

    def add(self, sharp: Array, restored: Array, without: Record, ours: Record) -> None:
        in_sharp, in_restored = (self._stock(image).record() for image in (sharp, restored))
        records = {"sharp": in_sharp, "blurred": without, "restored": in_restored, "whole pipeline": ours}
        truth = Counter(map(name_of, in_sharp["markers"]))
        self._found.update(
            {name: (truth & Counter(map(name_of, each["markers"]))).total() for name, each in records.items()}
        )

    def summary(self) -> Record:
        total = self._found["sharp"]
        return {
            name: {"markers": count, "rate_pct": 100 * count / total} for name, count in self._found.items() if total
        }


class BoxTable:
    """AGG-DeblurGAN's table 6."""

    def __init__(self, settings: Settings, first_picture: Path) -> None:
        self._min_score = settings.citrus.min_score
        self._detect = CitrusDetector(replace(settings.citrus, min_score=LEAST_SCORE), settings.device)
        self._labels = labels_for_classes(class_names(first_picture.parent), list(self._detect.names.values()))
        self._scores: dict[str, BoxScore] = defaultdict(lambda: BoxScore(self._labels))

    def add(self, labelled: Path, pictures: dict[str, Array]) -> None:
        labels = read_labels(labelled, len(self._labels))
        found = {}
        for name, image in pictures.items():
            if id(image) not in found:
                found[id(image)] = self._detect(image)
            self._scores[name].add(labels[:, 0], to_boxes(labels, image.shape), found[id(image)])

    def summary(self) -> Record:
        return {name: rows for name, score in self._scores.items() if (rows := score.by_class(self._min_score))}


class QualityTable:
    """Each model restores every picture here, whatever the gate says."""

    def __init__(self, settings: Settings, others: Sequence[str], pairs: int, scored: int, download: bool) -> None:
        self._others = [Restorer(model, settings.device) for model in others]
        self._scored = set(np.linspace(0, pairs - 1, min(scored, pairs)).round().astype(int).tolist())
        self._seven = SevenMetrics(download) if scored else None
        self._values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def add(self, number: int, blurred: Array, sharp: Array, restored: dict[str, Array]) -> None:
        """`restored` holds the pipeline's own model's picture, by name."""
        pictures = {"blurred": blurred} | restored
        for restore in self._others:
            image = restore(blurred)
            pictures[restore.model] = image
        for name, image in pictures.items():
            values = {"PSNR": psnr(image, sharp), "SSIM": ssim(image, sharp)}
            if self._seven and number in self._scored:
                values |= self._seven(image, sharp)
            for metric, value in values.items():
                self._values[name][metric].append(value)

    def summary(self) -> Record:
        missing = dict(self._seven.missing) if self._seven else {}
        for values in self._values.values():
            missing |= {
                metric: "it has no value for some picture"
                for metric, each in values.items()
                if not np.isfinite(each).all()
            }
        if missing:
            missing["score"] = "it needs all seven metrics"
        rows: Record = {
            name: {metric: mean_with_interval(each) for metric, each in values.items() if metric not in missing}
            for name, values in self._values.items()
        }
        tests = [
            {"first": first, "second": second}
            | {metric: paired_p(self._values[first][metric], self._values[second][metric]) for metric in rows[first]}
            for first, second in combinations(rows, 2)
        ]
        bands = {name: band_of(row["score"]["mean"]) for name, row in rows.items() if "score" in row}
        return {"rows": rows, "bands": bands, "p_values": tests, "missing": missing}
