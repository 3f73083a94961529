"""`ghost-deblur train`."""

import os
from argparse import Namespace
from importlib import import_module
from pathlib import Path

from ghost_deblur_ros.cli.common import assignments, say
from ghost_deblur_ros.declaration import suggestion, updated
from ghost_deblur_ros.errors import InputError
from ghost_deblur_ros.files import shipped_config
from ghost_deblur_ros.training.detector.settings import DetectorSettings
from ghost_deblur_ros.training.gate.settings import GateTrainingSettings
from ghost_deblur_ros.training.leaf.settings import LeafTrainingSettings
from ghost_deblur_ros.training.settings import TrainingSettings
from ghost_deblur_ros.yaml_files import read_yaml

# By `architecture`; every other one is a restoration network.
OWN_TRAINERS = {"detector": DetectorSettings(), "gate": GateTrainingSettings(), "leaf": LeafTrainingSettings()}


def run(options: Namespace) -> None:
    path = _settings_file(options.settings)
    content = read_yaml(path)
    kind = str(content.get("architecture"))
    try:
        settings = updated(OWN_TRAINERS.get(kind, TrainingSettings()), content)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    folders = {key: value for key in ("photos", "pairs", "data") if (value := getattr(options, key))}
    settings = updated(settings, assignments(options) | folders)
    trainer = import_module(f"ghost_deblur_ros.training{f'.{kind}' * (kind in OWN_TRAINERS)}.trainer")
    weights = trainer.train(settings, options.out)
    if os.environ.get("RANK", "0") == "0":
        say(f"wrote {weights}")


def _settings_file(name: str) -> Path:
    shipped = {path.stem: path for path in sorted(shipped_config("training").glob("*.yaml"))}
    if name not in shipped and not Path(name).exists():
        hint = suggestion(name, list(shipped)) or f"; the shipped ones are {', '.join(shipped)}"
        raise InputError(f"{name} is neither a file nor the name of shipped settings{hint}")
    return shipped.get(name, Path(name))
