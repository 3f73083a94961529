"""`ghost-deblur train`."""

import os
from argparse import Namespace
from pathlib import Path

from ghost_deblur_ros.cli.common import assignments, say
from ghost_deblur_ros.deblur.checkpoint import ARCHITECTURES
from ghost_deblur_ros.declaration import updated
from ghost_deblur_ros.errors import InputError
from ghost_deblur_ros.files import read_yaml, shipped_config
from ghost_deblur_ros.training.settings import TrainingSettings
from ghost_deblur_ros.training.trainer import train


def run(options: Namespace) -> None:
    name = options.settings
    path = shipped_config(f"training/{name}.yaml") if name in ARCHITECTURES else Path(name)
    content = read_yaml(path)
    try:
        settings = updated(TrainingSettings(), content)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    folders = {key: value for key in ("photos", "pairs") if (value := getattr(options, key))}
    weights = train(updated(settings, assignments(options) | folders), options.out)
    if os.environ.get("RANK", "0") == "0":
        say(f"wrote {weights}")
