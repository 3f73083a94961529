"""Finds a weights file and reads what it says of itself, without importing torch."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from ghost_deblur_ros.core.errors import InputError, one_line
from ghost_deblur_ros.core.files import WEIGHTS

FORMAT_VERSION = 1
PUBLISHED = "published"  # the checkpoint of Ghost-DeblurGAN's authors, a torch file named .h5


@dataclass(frozen=True)
class Architecture:
    role: str
    channels: int
    int8_on_cpu: bool = False
    exact: bool = False  # float32 on every engine
    side_multiple: int = 32


ARCHITECTURES = {
    "ghost": Architecture("restorer", 3),
    "agg": Architecture("restorer", 3),
    "swift": Architecture("restorer", 3, int8_on_cpu=True),
    "zoom": Architecture("zoom", 1, int8_on_cpu=True),
    "zoom_lite": Architecture("zoom_lite", 1, int8_on_cpu=True),
    "zoom_heavy": Architecture("zoom_heavy", 2, int8_on_cpu=True),
    "finder": Architecture("finder", 1, int8_on_cpu=True),
    PUBLISHED: Architecture("restorer", 3, exact=True, side_multiple=1),
}
SHIPPED = tuple(name for name in ARCHITECTURES if name != PUBLISHED)


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    architecture: str
    lineage: str
    variant: dict[str, Any] = field(default_factory=dict)  # the network's arguments

    @property
    def traits(self) -> Architecture:
        traits = ARCHITECTURES[self.architecture]
        return replace(traits, channels=4) if self.is_guided else traits

    @property
    def is_guided(self) -> bool:
        """Whether it takes `guide.wiener_detail` as a fourth channel."""
        return bool(self.variant.get("guided"))


def find_checkpoint(model: str | Path, role: str | None = None) -> Checkpoint:
    """`model` is the name of shipped weights, or a path."""
    suitable = [name for name in SHIPPED if role in (None, ARCHITECTURES[name].role)]
    path = WEIGHTS / f"{model}.safetensors" if model in SHIPPED else Path(model).expanduser()
    if not path.is_file():
        raise InputError(f"model '{model}' is neither a weights file nor one of {', '.join(suitable)}")
    if path.suffix.lower() == ".h5" and "ghost" in suitable:
        return Checkpoint(path, PUBLISHED, "published by the authors of Ghost-DeblurGAN")
    try:
        with safe_open(path, "numpy") as weights:
            metadata = weights.metadata() or {}
    except (SafetensorError, OSError) as error:
        raise InputError(f"{path} is not a safetensors file: {one_line(error)}") from error
    version = metadata.get("format_version")
    architecture = metadata.get("architecture")
    if version is None or architecture is None:
        raise InputError(f"{path} does not name its architecture and format version; `ghost-deblur train` writes both")
    if version != str(FORMAT_VERSION):
        raise InputError(f"{path} has format version {version}, and this release reads version {FORMAT_VERSION}")
    if architecture not in suitable:
        raise InputError(f"{path} holds a '{architecture}' network, where {' or '.join(suitable)} is needed")
    try:
        variant = dict(json.loads(metadata.get("variant", "{}")))
    except (TypeError, ValueError) as error:
        raise InputError(f"{path} has a variant that is no JSON object") from error
    return Checkpoint(path, architecture, metadata.get("lineage", ""), variant)
