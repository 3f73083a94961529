"""Splits pictures so that those of one leaf, tree or scene stay together; otherwise a test set leaks."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.files import read_text
from ghost_deblur_ros.core.frame import Array


def groups_of(pictures: Sequence[Path], root: Path) -> list[str]:
    """From the `file` and `group` columns of `index.csv`. A picture that it does not list is a group by itself."""
    index = root / "index.csv"
    listed = {}
    if index.is_file():
        lines = read_text(index).splitlines() or [""]
        rows = csv.DictReader(lines, delimiter=max(",;\t", key=lines[0].count), skipinitialspace=True, restval="")
        rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or ()]
        if not {"file", "group"} <= set(rows.fieldnames):
            raise InputError(f"{index} needs the columns `file` and `group`, named in its first line")
        listed = {root / row["file"].strip().replace("\\", "/"): row["group"].strip() for row in rows}
        if listed.keys().isdisjoint(pictures):
            raise InputError(f"{index} lists none of the pictures; its `file` column is relative to {root}")
    return [listed.get(picture) or str(picture) for picture in pictures]


def folds_of(groups: Sequence[str], count: int, seed: int) -> Array:
    """Each picture's fold, from 0 to `count` - 1. The folds hold equally many groups."""
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    places = np.random.default_rng(seed).permutation(len(numbers))
    return places[[numbers[group] for group in groups]] % count
