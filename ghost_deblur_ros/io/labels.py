"""Pictures with boxes, in the layout of Ultralytics."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.files import read_text, write_text
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.yaml_files import read_yaml
from ghost_deblur_ros.io.groups import groups_of
from ghost_deblur_ros.io.pictures import pictures_under

PICTURE_FOLDERS = ("images", "sharp")


@dataclass(frozen=True)
class Labelled:
    picture: Path
    labels: Array  # (n, 5): class, then centre and size as shares of the picture
    group: str
    for_validation: bool = False


@dataclass(frozen=True)
class Dataset:
    names: list[str]
    samples: list[Labelled]


def read_dataset(path: Path) -> Dataset:
    """`path` is a dataset's YAML, or a folder with `images` and `labels`."""
    description = path / "data.yaml" if path.is_dir() else path
    root = description.parent
    if description.is_file():
        content = read_yaml(description)
        training, validation = (_listed(description, content, key) for key in ("train", "val"))
        names = _named(description, content)
    elif path.is_dir():
        training = pictures_under(root / "images")
        validation = []
        names = class_names(root)
    else:
        raise InputError(f"{path} does not exist")
    if not training:
        raise InputError(f"{description} has no `train`: name the folder or the list of the training pictures")
    if not names:
        raise InputError(f"{root} names no classes; write them into names.txt, one on each line")
    unseen = set(validation) - set(training)
    pictures = list(dict.fromkeys(training + validation))
    samples = [
        Labelled(picture, read_labels(picture, len(names)), group, picture in unseen)
        for picture, group in zip(pictures, groups_of(pictures, root), strict=True)
    ]
    if not any(len(sample.labels) for sample in samples):
        raise InputError(f"{path} has no boxes; those of images/a.jpg belong in labels/a.txt")
    return Dataset(names, samples)


def class_names(folder: Path) -> list[str]:
    """From the nearest `names.txt`, `classes.txt` or `data.yaml`, here or up to two folders above."""
    for each in (folder, *folder.resolve().parents[:2]):
        for file in (each / "names.txt", each / "classes.txt"):
            if file.is_file():
                return [line.strip() for line in read_text(file).splitlines() if line.strip()]
        if (each / "data.yaml").is_file():
            return _named(each / "data.yaml", read_yaml(each / "data.yaml"))
    return []


def label_file(picture: Path) -> Path | None:
    for folder in picture.absolute().parents:
        if folder.name in PICTURE_FOLDERS and (labels := folder.parent / "labels").is_dir():
            return labels / picture.absolute().relative_to(folder).with_suffix(".txt")
    return None


def read_labels(picture: Path, classes: int) -> Array:
    """A picture without a label file shows nothing. With 0 `classes`, any class number passes."""
    path = label_file(picture)
    rows = []
    lines = read_text(path).splitlines() if path and path.is_file() else []
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                rows.append(_label(line, classes))
            except ValueError as error:
                raise InputError(f"{path}, line {number}: {error}") from error
    return np.array(rows).reshape(-1, 5)


def write_labels(path: Path, labels: Array) -> None:
    write_text(path, "".join("{:.0f} {:.6f} {:.6f} {:.6f} {:.6f}\n".format(*row) for row in labels))


def to_boxes(labels: Array, shape: tuple[int, ...]) -> Array:
    """(n, 4) left, top, right and bottom in pixels."""
    centres = labels[:, 1:3] * shape[1::-1]
    halves = labels[:, 3:] * shape[1::-1] / 2
    return np.hstack([centres - halves, centres + halves])


def to_labels(classes: Array, boxes: Array, shape: tuple[int, ...]) -> Array:
    starts, ends = (boxes.reshape(-1, 2, 2) / shape[1::-1]).clip(0, 1).transpose(1, 0, 2)
    return np.column_stack([classes, (starts + ends) / 2, ends - starts])


def _label(line: str, classes: int) -> list[float]:
    try:
        kind, *values = map(float, line.split())
    except ValueError:
        kind = 0
        values = []
    if len(values) < 4 or len(values) % 2:
        raise ValueError("write `class x y width height`, as numbers with spaces between them")
    if not (float(kind).is_integer() and 0 <= kind < (classes or np.inf)):
        raise ValueError(f"the class is {kind:g}, but the {classes} named classes count from 0")
    if not all(-0.01 <= value <= 1.01 for value in values):
        raise ValueError("positions and sizes are shares of the picture, from 0 to 1")
    if len(values) == 4:
        return [kind, *np.clip(values, 0, 1)]
    outline = np.reshape(values, (-1, 2))
    return list(to_labels(np.array([kind]), np.array([outline.min(0), outline.max(0)]), (1, 1))[0])


def _named(description: Path, content: dict[str, Any]) -> list[str]:
    names = content.get("names")
    if isinstance(names, dict) and set(names) == set(range(len(names))):
        names = [names[number] for number in range(len(names))]
    if not (isinstance(names, list) and names):
        raise InputError(f"{description}: `names` must list the classes, or number them from 0")
    return [str(name) for name in names]


def _listed(description: Path, content: dict[str, Any], key: str) -> list[Path]:
    root = description.parent / str(content.get("path") or "")
    entries = content.get(key) or []
    pictures = []
    for entry in entries if isinstance(entries, list) else [entries]:
        path = root / str(entry)
        path = path if path.exists() else root / str(entry).removeprefix("../")  # as Roboflow writes it
        if not path.exists():
            raise InputError(f"{description}: `{key}` names {path}, which does not exist")
        if path.is_file():
            pictures += [path.parent / line.strip() for line in read_text(path).splitlines() if line.strip()]
        else:
            pictures += pictures_under(path / "images" if (path / "images").is_dir() else path)
    return pictures
