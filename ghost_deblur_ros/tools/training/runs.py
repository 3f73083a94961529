"""A run's folder remembers its settings, so that running again resumes it and never mixes two runs."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml

from ghost_deblur_ros.core.declaration import declared
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.files import write_text
from ghost_deblur_ros.core.yaml_files import read_yaml


def values_of(settings: Any) -> dict[str, Any]:
    return {each.name: list(each.value) if each.is_list else each.value for each in declared(settings)}


def check_same(folder: Path, earlier: dict[str, Any], settings: Any, free: Collection[str]) -> None:
    for name, value in values_of(settings).items():
        if name not in free and earlier.get(name, value) != value:
            raise InputError(f"{folder} holds a run with {name} = {earlier[name]}; choose another folder")


def claim(folder: Path, settings: Any, free: Collection[str]) -> None:
    record = folder / "run.yaml"
    if record.exists():
        check_same(folder, read_yaml(record), settings, free)
    elif folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} holds other files; choose another folder")
    write_text(record, yaml.safe_dump(values_of(settings), sort_keys=False))
