"""Declares settings once, as dataclass fields, and reads them from dotted names.

ROS parameters, command line options and the table in the docs all come from `declared`.
"""

import dataclasses
import difflib
import math
import typing
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import PurePath
from typing import Any, TypeVar

from ghost_deblur_ros.core.errors import InputError

Group = TypeVar("Group")
Value = TypeVar("Value")

_WANTED = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@dataclasses.dataclass(frozen=True)
class Rule:
    help: str
    unit: str = ""
    within: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    multiple_of: int = 0
    live: bool = False  # may change while a node runs


def setting(default: Value, help: str, **rule: Any) -> Value:
    return dataclasses.field(default=default, metadata={"rule": Rule(help, **rule)})


@dataclasses.dataclass(frozen=True)
class Declared:
    name: str
    type: Any
    value: Any
    rule: Rule

    @property
    def is_list(self) -> bool:
        return typing.get_origin(self.type) is tuple

    @property
    def item_type(self) -> Any:
        return typing.get_args(self.type)[0] if self.is_list else self.type

    @property
    def limits(self) -> str:
        span = "{:.10g} to {:.10g}".format(*self.rule.within) if self.rule.within else ", ".join(self.rule.choices)
        steps = f", in steps of {self.rule.multiple_of}" if self.rule.multiple_of else ""
        return f"{span} {self.rule.unit}".strip() + steps

    def parse(self, value: Any) -> Any:
        """Checks a value from YAML, ROS or a command line, where it is text and lists have commas."""
        if not self.is_list:
            return self._parse_item(value)
        if isinstance(value, str):
            value = [item.strip(" '\"") for item in value.strip("[] ").split(",") if item.strip()]
        return tuple(map(self._parse_item, value if isinstance(value, list | tuple) else [value]))

    def _parse_item(self, given: Any) -> Any:
        kind = self.item_type
        value: Any = str(given) if isinstance(given, PurePath) else given
        if kind is bool:
            value = {"true": True, "1": True, "false": False, "0": False}.get(str(given).lower())
        elif kind in (int, float) and not isinstance(given, bool):
            with suppress(TypeError, ValueError):
                number = float(given)
                value = int(number) if kind is int and number.is_integer() else number
        if type(value) is not kind or (kind is float and not math.isfinite(value)):
            raise InputError(f"{self.name} must be {_WANTED[kind]}, not {given!r}")
        if self.rule.within and not self.rule.within[0] <= value <= self.rule.within[1]:
            raise InputError(f"{self.name} must be from {self.limits}, not {given}")
        if self.rule.multiple_of and value % self.rule.multiple_of:
            raise InputError(f"{self.name} must be a multiple of {self.rule.multiple_of}, not {given}")
        if self.rule.choices and value not in self.rule.choices:
            raise InputError(f"{self.name} must be one of {self.limits}, not {given!r}")
        return value


def declared(group: Any, prefix: str = "") -> Iterator[Declared]:
    for field in dataclasses.fields(group):
        value = getattr(group, field.name)
        if dataclasses.is_dataclass(value):
            yield from declared(value, f"{prefix}{field.name}.")
        else:
            yield Declared(prefix + field.name, field.type, value, field.metadata["rule"])


def flattened(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for key, value in nested.items():
        flat.update(flattened(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value})
    return flat


def suggestion(word: str, known: list[str]) -> str:
    by_lower_case = {name.lower(): name for name in known}
    same_ending = [name for name in by_lower_case if name.endswith("." + word.lower())]
    close = same_ending or difflib.get_close_matches(word.lower(), by_lower_case, 1)
    return f"; did you mean '{by_lower_case[close[0]]}'?" if close else ""


def updated(group: Group, changes: Mapping[str, Any]) -> Group:
    """Returns a copy of the settings with checked changes, given nested or by dotted name."""
    known = {each.name: each for each in declared(group)}
    values = {}
    for name, value in flattened(changes).items():
        if value is None and any(each.startswith(f"{name}.") for each in known):
            continue  # a group whose lines are all commented out
        if name not in known:
            raise InputError(f"unknown setting '{name}'{suggestion(name, list(known))}")
        values[name] = known[name].parse(value)
    return typing.cast(Group, _replaced(group, values, ""))


def _replaced(group: Any, values: dict[str, Any], prefix: str) -> Any:
    changes = {}
    for field in dataclasses.fields(group):
        old = getattr(group, field.name)
        name = prefix + field.name
        changes[field.name] = (
            _replaced(old, values, name + ".") if dataclasses.is_dataclass(old) else values.get(name, old)
        )
    return dataclasses.replace(group, **changes)
