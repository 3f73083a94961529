"""The tag map file: tags fixed in the world, and bundles of tags on moving bodies."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.representer import RoundTripRepresenter

from ghost_deblur_ros.core.declaration import declared, setting, suggestion, updated
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.files import atomic
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.rigid import Pose, rotation_from_quaternion, rotation_from_rpy
from ghost_deblur_ros.core.yaml_files import read_yaml
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.poses.solver import UNIT_TAG
from ghost_deblur_ros.settings import LARGEST_TAG, SMALLEST_TAG

FORMAT_VERSION = 1
SECTIONS = ["format_version", "tags", "bundles"]

TagKey = tuple[str, int]


@dataclass(frozen=True, eq=False)
class PlacedTag:
    size: float
    pose: Pose

    @property
    def corners(self) -> Array:
        return self.pose.apply(UNIT_TAG * self.size)


Body = dict[TagKey, PlacedTag]


@dataclass(frozen=True)
class TagMap:
    world: Body = field(default_factory=dict)
    bundles: dict[str, Body] = field(default_factory=dict)

    @property
    def sizes(self) -> dict[TagKey, float]:
        return {key: tag.size for body in (self.world, *self.bundles.values()) for key, tag in body.items()}


@dataclass(frozen=True)
class _Entry:
    id: int = setting(-1, "The tag's id.", within=(0, 2**31 - 1))
    family: str = setting("", "May be left out if only one family is detected.")
    size: float = setting(0.0, "Edge between its corners.", unit="m", within=(SMALLEST_TAG, LARGEST_TAG))
    position: tuple[float, ...] = setting((), "Of its centre.", unit="m")
    orientation: tuple[float, ...] = setting((), "A quaternion: x, y, z, w.")
    rpy_degrees: tuple[float, ...] = setting((), "Roll, pitch and yaw, in place of `orientation`.")


def read_tag_map(path: Path, families: tuple[str, ...]) -> TagMap:
    content = read_yaml(path)
    try:
        for key in content:
            if key not in SECTIONS:
                raise InputError(f"unknown key '{key}'{suggestion(str(key), SECTIONS)}")
        if str(content.get("format_version", FORMAT_VERSION)) not in ("1", "1.0"):
            raise InputError(f"format_version is {content['format_version']}, and this release reads {FORMAT_VERSION}")
        bundles = content.get("bundles") or {}
        if not isinstance(bundles, dict):
            raise InputError("bundles must give a list of tags under each name")
        taken: set[TagKey] = set()
        world = _body(content.get("tags") or [], "tags", families, taken)
        tag_map = TagMap(
            world, {str(name): _body(tags, f"bundles.{name}", families, taken) for name, tags in bundles.items()}
        )
        if not taken:
            raise InputError("it lists no tags")
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return tag_map


class _Representer(RoundTripRepresenter):
    def represent_decimal(self, value: float) -> Any:
        """Readers of YAML 1.1, such as PyYAML, take `1e-05` for text."""
        return self.represent_scalar("tag:yaml.org,2002:float", np.format_float_positional(value, trim="0"))


_Representer.add_representer(float, _Representer.represent_decimal)


def write_tag_map(path: Path, world: Body) -> None:
    """Of a map that is there already, only `tags` is replaced: its bundles stay as they were written."""
    editor = YAML()
    editor.Representer = _Representer
    editor.width = 2**16
    editor.indent(sequence=4, offset=2)
    content = (editor.load(path.read_bytes()) if path.is_file() else None) or {"format_version": FORMAT_VERSION}
    content["tags"] = [_entry(key, tag) for key, tag in sorted(world.items())]
    with atomic(path) as partial, partial.open("wb") as stream:
        editor.dump(content, stream)


def _entry(key: TagKey, tag: PlacedTag) -> CommentedMap:
    entry = CommentedMap(
        id=key[1],
        family=key[0],
        size=tag.size,
        position=tag.pose.position.round(5).tolist(),
        orientation=tag.pose.quaternion.round(6).tolist(),
    )
    entry.fa.set_flow_style()
    return entry


def _body(entries: Any, where: str, families: tuple[str, ...], taken: set[TagKey]) -> Body:
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise InputError(f"{where} must be a list of tags, each with id, size and position")
    body = {}
    for number, fields in enumerate(entries, 1):
        try:
            key, tag = _placed_tag(updated(_Entry(), fields), families)
            if key in taken:
                raise InputError(f"{key[0]} id {key[1]} is listed twice")
        except InputError as error:
            raise InputError(f"entry {number} of {where}: {error}") from error
        taken.add(key)
        body[key] = tag
    return body


def _placed_tag(entry: _Entry, families: tuple[str, ...]) -> tuple[TagKey, PlacedTag]:
    for given, default in zip(declared(entry), declared(_Entry()), strict=True):
        if given.name in ("id", "size", "position") and given.value == default.value:
            raise InputError(f"{given.name} is missing")
        count = 4 if given.name == "orientation" else 3
        if given.is_list and len(given.value) not in (0, count):
            raise InputError(f"{given.name} needs {count} numbers, not {len(given.value)}")
    name = entry.family or (families[0] if len(families) == 1 else "")
    if name not in families:
        raise InputError(f"family must be one that is detected ({', '.join(families)}), not '{name}'")
    if entry.id >= len(family(name).codes):
        raise InputError(f"{name} has no id {entry.id}")
    if entry.orientation and entry.rpy_degrees:
        raise InputError("give orientation or rpy_degrees, not both")
    if entry.orientation and abs(np.linalg.norm(entry.orientation) - 1) > 0.02:
        raise InputError("orientation must be a quaternion of length 1: x, y, z, w")
    if entry.orientation:
        rotation = rotation_from_quaternion(np.array(entry.orientation))
    else:
        rotation = rotation_from_rpy(*np.radians(entry.rpy_degrees or (0, 0, 0)))
    return (name, entry.id), PlacedTag(entry.size, Pose(rotation, np.array(entry.position)))
