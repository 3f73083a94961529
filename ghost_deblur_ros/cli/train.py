"""`ghost-deblur train`."""

import os
from argparse import Namespace
from pathlib import Path

from ghost_deblur_ros.cli.common import assignments, say
from ghost_deblur_ros.core.declaration import suggestion, updated
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.files import shipped_config
from ghost_deblur_ros.core.yaml_files import read_yaml
from ghost_deblur_ros.tools.training.detector.settings import DetectorSettings
from ghost_deblur_ros.tools.training.gate.settings import GateTrainingSettings
from ghost_deblur_ros.tools.training.leaf.settings import LeafTrainingSettings
from ghost_deblur_ros.tools.training.settings import TrainingSettings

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
    weights = _train(settings, options.out)
    if os.environ.get("RANK", "0") == "0":
        say(f"wrote {weights}")


def _train(settings: object, folder: Path) -> Path:
    """Only the trainer that runs is imported, since each needs libraries of its own."""
    if isinstance(settings, DetectorSettings):
        from ghost_deblur_ros.tools.training.detector.trainer import train as train_detector

        return train_detector(settings, folder)
    if isinstance(settings, GateTrainingSettings):
        from ghost_deblur_ros.tools.training.gate.trainer import train as train_gate

        return train_gate(settings, folder)
    if isinstance(settings, LeafTrainingSettings):
        from ghost_deblur_ros.tools.training.leaf.trainer import train as train_leaf

        return train_leaf(settings, folder)
    from ghost_deblur_ros.tools.training.trainer import train

    assert isinstance(settings, TrainingSettings)
    return train(settings, folder)


def _settings_file(name: str) -> Path:
    shipped = {path.stem: path for path in sorted(shipped_config("training").glob("*.yaml"))}
    if name not in shipped and not Path(name).exists():
        hint = suggestion(name, list(shipped)) or f"; the shipped ones are {', '.join(shipped)}"
        raise InputError(f"{name} is neither a file nor the name of shipped settings{hint}")
    return shipped.get(name, Path(name))
