"""Reads a tag map, or another program's file of tags."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ghost_deblur_ros.core.declaration import declared, setting, suggestion, updated
from ghost_deblur_ros.core.errors import InputError, one_line
from ghost_deblur_ros.core.file_kinds import KALIBR_TARGET, ROS1_TAGS, TAG_MAP, WPILIB_FIELD, require_kind
from ghost_deblur_ros.core.rigid import Pose, rotation_from_quaternion, rotation_from_rpy
from ghost_deblur_ros.core.yaml_files import read_yaml
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.poses import foreign_maps
from ghost_deblur_ros.poses.tag_map import FORMAT_VERSION, Body, PlacedTag, Refinement, TagKey, TagMap
from ghost_deblur_ros.settings import LARGEST_TAG, SMALLEST_TAG, Settings

SECTIONS = ["format_version", "tags", "bundles", "camera"]
CONVERTERS = {
    KALIBR_TARGET: foreign_maps.from_kalibr,
    WPILIB_FIELD: foreign_maps.from_wpilib,
    ROS1_TAGS: foreign_maps.from_ros1,
}
READABLE = [TAG_MAP, *CONVERTERS]
WANTED = "a map must be a tag map, a Kalibr aprilgrid, a WPILib field or ROS 1's tags.yaml"


@dataclass(frozen=True)
class _Entry:
    id: int = setting(-1, "The tag's id.", within=(0, 2**31 - 1))
    family: str = setting("", "May be left out if only one family is detected.")
    size: float = setting(0.0, "Edge between its corners.", unit="m", within=(SMALLEST_TAG, LARGEST_TAG))
    position: tuple[float, ...] = setting((), "Of its centre.", unit="m")
    orientation: tuple[float, ...] = setting((), "A quaternion: x, y, z, w.")
    rpy_degrees: tuple[float, ...] = setting((), "Roll, pitch and yaw, in place of `orientation`.")
    sigma: tuple[float, ...] = setting((), "Of its position, along x, y and z.", unit="m", within=(0, 1e6))


@dataclass(frozen=True)
class _CameraEntry:
    given: tuple[float, ...] = setting((), "fx, fy, cx, cy and the distortion of the survey's calibration.")
    refined: tuple[float, ...] = setting((), "The same, as the survey found them.")
    readout: float = setting(0.0, "From the first row to the last.", unit="s", within=(-1, 1))
    readout_sigma: float = setting(0.0, "How well that is known.", unit="s", within=(0, 1))


def read_tag_map(path: Path, settings: Settings, *, only_ours: bool = False) -> TagMap:
    content = read_yaml(path)
    try:
        kind = require_kind(content, [TAG_MAP], "not ours") if only_ours else require_kind(content, READABLE, WANTED)
        if kind in CONVERTERS:
            content = _converted(content, kind, settings)
        else:
            _check_sections(content)
        return _tag_map(content, settings.family, shares_tags=kind == ROS1_TAGS)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _converted(content: dict[str, Any], kind: str, settings: Settings) -> dict[str, Any]:
    try:
        return CONVERTERS[kind](content, settings)
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"it is {kind}, but {error} is missing") from error
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(f"it is {kind}, but has a wrong entry: {one_line(error)}") from error


def _check_sections(content: dict[str, Any]) -> None:
    for key in content:
        if key not in SECTIONS:
            raise InputError(f"unknown key '{key}'{suggestion(str(key), SECTIONS)}")
    if str(content.get("format_version", FORMAT_VERSION)) not in ("1", "1.0"):
        raise InputError(f"format_version is {content['format_version']}, and this release reads {FORMAT_VERSION}")


def _tag_map(content: dict[str, Any], families: tuple[str, ...], shares_tags: bool) -> TagMap:
    taken: set[TagKey] = set()

    def body(entries: Any, where: str) -> Body:
        return _body(entries, where, families, set() if shares_tags else taken)

    bundles = content.get("bundles") or {}
    if not isinstance(bundles, dict):
        raise InputError("bundles must give a list of tags under each name")
    standalone = body(content.get("standalone", []), "standalone_tags")
    tag_map = TagMap(
        body(content.get("tags") or [], "tags"),
        {str(name): body(tags, f"bundles.{name}") for name, tags in bundles.items()},
        standalone,
        dict(zip(standalone, content.get("frames", ()), strict=True)),
        _refinement(content["camera"]) if content.get("camera") else None,
    )
    if not (sizes := tag_map.sizes):
        raise InputError("it lists no tags")
    for each in tag_map.bodies:
        if unequal := [key[1] for key, tag in each.items() if tag.size != sizes[key]]:
            raise InputError(f"id {unequal[0]} has two sizes")
    return tag_map


def _refinement(fields: Any) -> Refinement:
    entry = updated(_CameraEntry(), fields) if isinstance(fields, dict) else _CameraEntry()
    if not 4 <= len(entry.given) == len(entry.refined):
        raise InputError("camera must hold `given` and `refined`, as `ghost-deblur map` writes them")
    return Refinement(np.array(entry.given), np.array(entry.refined), entry.readout, entry.readout_sigma)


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
    return (name, entry.id), PlacedTag(
        entry.size, Pose(rotation, np.array(entry.position)), np.array(entry.sigma or [0.0] * 3)
    )
