"""`ghost-deblur leaf`."""

import json
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator

import numpy as np

from ghost_deblur_ros.cli.common import lines_out, origin_of, say, with_progress
from ghost_deblur_ros.cli.outputs import DIAGNOSES
from ghost_deblur_ros.io.records import Record
from ghost_deblur_ros.io.shots import Shot
from ghost_deblur_ros.io.sources import open_source
from ghost_deblur_ros.orchard.leaf_filters import FILTERS
from ghost_deblur_ros.orchard.leaves import LeafClassifier


def run(options: Namespace) -> None:
    with open_source(options.input, options.topic) as source, lines_out(options, DIAGNOSES) as stream:
        shots = with_progress(source)
        for record in _filters_compared(shots) if options.filters else _diagnoses(shots, options.model):
            stream.write(json.dumps(record) + "\n")


def _diagnoses(shots: Iterator[Shot], model: str) -> Iterator[Record]:
    classify = LeafClassifier(model, "auto")
    counts = Counter[str]()
    for number, shot in enumerate(shots):
        if shot.frame is None:
            yield origin_of(number, shot) | {"error": shot.problem}
        else:
            counts[(diagnosis := classify(shot.frame.image)).label] += 1
            yield origin_of(number, shot) | diagnosis.record()
    say(", ".join(f"{count} {label}" for label, count in counts.most_common()))


def _filters_compared(shots: Iterator[Shot]) -> Iterator[Record]:
    from ghost_deblur_ros.tools.evaluation.niqe import niqe
    from ghost_deblur_ros.tools.evaluation.quality import psnr, ssim

    rows: dict[str, list[tuple[float, ...]]] = {name: [] for name in FILTERS}
    for image in (shot.frame.image for shot in shots if shot.frame):
        for name, enhance in FILTERS.items():
            enhanced = enhance(image)
            rows[name].append((psnr(enhanced, image), ssim(enhanced, image), niqe(enhanced)))
    for name, values in rows.items():
        yield {"filter": name} | dict(zip(("psnr", "ssim", "niqe"), np.mean(values, 0).round(3).tolist(), strict=True))
