"""Writes a tag map, and keeps what a user has written in it."""

from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.representer import RoundTripRepresenter

from ghost_deblur_ros.core.files import atomic
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.poses.tag_map import FORMAT_VERSION, Body, PlacedTag, Refinement, TagKey


class _Representer(RoundTripRepresenter):
    def represent_decimal(self, value: float) -> Any:
        """Readers of YAML 1.1, such as PyYAML, take `1e-05` for text."""
        return self.represent_scalar("tag:yaml.org,2002:float", np.format_float_positional(value, trim="0"))


_Representer.add_representer(float, _Representer.represent_decimal)


def write_tag_map(path: Path, world: Body, refinement: Refinement | None = None) -> None:
    """Of a map that is there already, only `tags` and `camera` are replaced: its bundles stay as they were written."""
    editor = YAML()
    editor.Representer = _Representer
    editor.width = 2**16
    editor.indent(sequence=4, offset=2)
    content = (editor.load(path.read_bytes()) if path.is_file() else None) or CommentedMap(
        format_version=FORMAT_VERSION
    )
    content["tags"] = [_entry(key, tag) for key, tag in sorted(world.items())]
    content.pop("camera", None)
    if refinement:
        camera: dict[str, Any] = {"given": _on_one_line(refinement.given), "refined": _on_one_line(refinement.refined)}
        camera |= {"readout": round(refinement.readout, 5), "readout_sigma": round(refinement.readout_sigma, 5)}
        content.insert(list(content).index("tags"), "camera", camera)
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
    if tag.sigma.any():
        entry["sigma"] = tag.sigma.round(5).tolist()
    entry.fa.set_flow_style()
    return entry


def _on_one_line(values: Array) -> CommentedSeq:
    line = CommentedSeq(values.round(8).tolist())
    line.fa.set_flow_style()
    return line
