"""`ghost-deblur synth`."""

import re
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ghost_deblur_ros.cli.common import say, with_progress
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.files import atomic, refuse_existing, write_text
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.io.groups import folds_of, groups_of
from ghost_deblur_ros.io.labels import class_names, label_file, read_labels, write_labels
from ghost_deblur_ros.io.pictures import write_picture
from ghost_deblur_ros.io.shots import Source
from ghost_deblur_ros.io.sources import open_source
from ghost_deblur_ros.io.tables import table
from ghost_deblur_ros.tools.synthesis.pairs import Method, Span, exposures

SPLITS = ("train",) * 8 + ("val", "test")
COLUMNS = ("split", "name", "source", "method", "intensity", "length", "degrees", "frames")
LONGEST_BLUR = 500
MOST_FRAMES = 99


@dataclass(frozen=True)
class _Pair:
    split: str
    name: str
    blurred: Array
    sharp: Array
    labels: Array | None
    drawn: dict[str, object]


def run(options: Namespace) -> None:
    length = _span("--length", options.length, 0, LONGEST_BLUR) if options.length else None
    intensity = _span("--intensity", options.intensity, 0, 1)
    frames = _span("--frames", options.frames, 3, MOST_FRAMES)
    method = Method(options.method, intensity, length, frames)
    counts = Counter[str]()
    if options.seed < 0:
        raise InputError("--seed must not be negative")
    refuse_existing(options.out)
    with open_source(options.input, options.topic) as source, atomic(options.out) as folder:
        labelled = any(map(label_file, source.files))
        if method.name == "boxes" and not labelled:
            raise InputError("--method boxes needs labels: those of images/a.jpg belong in labels/a.txt")
        names = class_names(source.files[0].parent) if labelled else []
        root = options.input.parent if options.input.name == "images" else options.input
        pairs = (
            _of_photos(source, root, names, method, options.seed)
            if source.files
            else _of_footage(source, method, options.seed)
        )
        folder.mkdir()
        with table(folder / "pairs.csv", COLUMNS) as add_row:
            for pair in pairs:
                _write(folder / pair.split, pair)
                add_row({"split": pair.split, "name": pair.name, "method": method.name} | pair.drawn)
                counts[pair.split] += 1
        if not counts:
            raise InputError(f"{options.input} has too few frames to average; lower --frames")
        if names:
            write_text(folder / "names.txt", "\n".join(names) + "\n")
    say(f"{options.out}: " + ", ".join(f"{counts[split]} {split}" for split in dict.fromkeys(SPLITS)) + " pairs")


def _span(option: str, text: str, least: float, most: float) -> Span:
    match = re.fullmatch(r"\s*(\d*\.?\d+)\s*(?:-\s*(\d*\.?\d+)\s*)?", text)
    if not (match and least <= float(match[1]) <= float(match[2] or match[1]) <= most):
        raise InputError(f"{option} must be a number or a range within {least}-{most}, not '{text}'")
    return float(match[1]), float(match[2] or match[1])


def _of_photos(source: Source, root: Path, names: list[str], method: Method, seed: int) -> Iterator[_Pair]:
    folds = folds_of(groups_of(source.files, root), len(SPLITS), seed)
    stems = Counter(file.stem for file in source.files)
    for number, shot in enumerate(with_progress(source)):
        if shot.frame and (file := shot.file):
            labels = read_labels(file, len(names))
            name = file.stem if stems[file.stem] == 1 else f"{file.stem}~{number}"
            blurred, drawn = method(shot.frame.image, labels, np.random.default_rng([seed, number]))
            kept = labels if label_file(file) else None
            yield _Pair(SPLITS[folds[number]], name, blurred, shot.frame.image, kept, {"source": file.name, **drawn})


def _of_footage(source: Source, method: Method, seed: int) -> Iterator[_Pair]:
    """Split by time, since neighbouring frames are nearly the same picture."""

    def pair(number: int, blurred: Array, sharp: Array, **drawn: float) -> _Pair:
        split = SPLITS[min(len(SPLITS) * number // max(source.count, 1), len(SPLITS) - 1)]
        return _Pair(split, f"{number:06d}", blurred, sharp, None, {"source": number, **drawn})

    images = (shot.frame.image for shot in with_progress(source) if shot.frame)
    rng = np.random.default_rng(seed)
    if method.name == "average":
        for number, blurred, sharp, count in exposures(images, method, rng):
            yield pair(number, blurred, sharp, frames=count)
    else:
        for number, sharp in enumerate(images):
            blurred, drawn = method(sharp, np.zeros((0, 5)), rng)
            yield pair(number, blurred, sharp, **drawn)


def _write(folder: Path, pair: _Pair) -> None:
    write_picture(folder / "blur" / f"{pair.name}.png", pair.blurred)
    write_picture(folder / "sharp" / f"{pair.name}.png", pair.sharp)
    if pair.labels is not None:
        write_labels(folder / "labels" / f"{pair.name}.txt", pair.labels)
