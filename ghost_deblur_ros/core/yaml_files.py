"""Reads the YAML that people write. A file that would take long or unfold without end is refused first."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ghost_deblur_ros.core.errors import InputError, one_line

MOST_BYTES = 2 * 2**20
MOST_DEPTH = 32
MOST_VALUES = 300_000  # with aliases expanded; a map of 15,000 tags
CHARACTERS_PER_VALUE = 64  # longer text counts as more


@dataclass(slots=True)
class _Extent:
    values: int = 1
    depth: int = 0
    anchor: str | None = None


class _Loader(yaml.CSafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """PyYAML keeps the last of two equal keys, which would drop a user's value in silence."""
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is set twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_number(self, node: yaml.ScalarNode) -> int | float | str:
        """As in YAML 1.2. PyYAML reads `010` as 8, and `1:30` as 90."""
        text = node.value.replace("_", "")
        if ":" in text:
            return node.value
        if node.tag.endswith("float"):
            return self.construct_yaml_float(node)
        return int(text, 10 if text.lstrip("+-").isdecimal() else 0)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_number)
_Loader.add_constructor("tag:yaml.org,2002:float", _Loader.construct_number)
_Loader.add_constructor("tag:yaml.org,2002:opencv-matrix", _Loader.construct_mapping)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as stream:
            data = stream.read(MOST_BYTES + 1).replace(b"%YAML:1.0", b"#YAML:1.0", 1)  # OpenCV's, which is not YAML
        excess = _excess(data)
        content = None if excess else yaml.load(data, _Loader)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (yaml.YAMLError, ValueError) as error:
        problem = one_line(error).replace(' in "<byte string>",', " at")
        raise InputError(f"{path} is not valid YAML: {problem}") from error
    if excess:
        raise InputError(f"{path} is too large for a YAML file: {excess}")
    if not isinstance(content, dict | None):
        raise InputError(f"{path} must hold 'key: value' lines")
    return content or {}


def _excess(data: bytes) -> str:
    """The limit that it breaks, if any. It only parses, and builds nothing."""
    if len(data) > MOST_BYTES:
        return f"the limit is {MOST_BYTES >> 20} MiB"
    values = 0
    anchors: dict[str | None, _Extent] = {}
    unfinished = [_Extent()]
    for event in yaml.parse(data, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            anchors[event.anchor] = _Extent(MOST_VALUES)  # an alias inside its own anchor has no end
            unfinished.append(_Extent(anchor=event.anchor))
            values += 1
            node = _Extent(0)
        elif isinstance(event, yaml.CollectionEndEvent):
            node = unfinished.pop()
            node.depth += 1
            anchors[node.anchor] = node
        elif isinstance(event, yaml.ScalarEvent):
            node = anchors[event.anchor] = _Extent(1 + len(event.value) // CHARACTERS_PER_VALUE)
            values += node.values
        elif isinstance(event, yaml.AliasEvent):
            node = anchors.get(event.anchor, _Extent())
            values += node.values
        else:
            continue
        unfinished[-1].values += node.values
        unfinished[-1].depth = max(unfinished[-1].depth, node.depth)
        if len(unfinished) - 1 + node.depth > MOST_DEPTH:
            return f"it nests deeper than {MOST_DEPTH} levels"
        if values > MOST_VALUES:
            return f"with its aliases expanded, it has over {MOST_VALUES:,} values"
    return ""
