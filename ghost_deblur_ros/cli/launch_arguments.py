"""Checks the launch's arguments. It runs inside `ros2 launch`, so it imports nothing but PyYAML."""

import json
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ghost_deblur_ros.core.declaration import declared, setting, updated
from ghost_deblur_ros.core.errors import InputError, last_line
from ghost_deblur_ros.core.topics import DEFAULT_NAMESPACE, FOREIGN_PARAMETERS, USUAL_IMAGE_TOPIC, check_name
from ghost_deblur_ros.settings import load_settings, names_set_in

SETTING_OF_ARGUMENT = {
    "family": "family",
    "tag_size": "tag_size",
    "model": "model",
    "device": "device",
    "camera_info": "camera.info_topic",
}
FOR_EVERY_INCLUDE = "use_sim_time"


class Used(str):
    """An argument that an include has taken. Launch arguments are global, so the next include would inherit it."""


@dataclass(frozen=True)
class Options:
    """The arguments that are not settings; the launch file describes them."""

    image: str = setting("", "")
    bag: str = setting("", "")
    rate: float = setting(1.0, "", within=(0.001, 1000))
    loop: bool = setting(False, "")
    composed: bool = setting(True, "")
    remote_deblur: bool = setting(False, "")
    rqt: bool = setting(False, "")
    params_file: str = setting("", "")
    namespace: str = setting(DEFAULT_NAMESPACE, "")
    use_sim_time: bool = setting(False, "")

    @property
    def executables(self) -> list[str]:
        if self.remote_deblur:
            return ["core_node", "citrus_node"]
        return ["pipeline_node"] if self.composed else ["deblur_node", "core_node", "citrus_node"]


@dataclass(frozen=True)
class Arguments:
    options: Options  # with `image` as a full name
    parameters: dict[str, Any]  # only what was given, so that `SetParameter` holds for the rest
    player_parameters: dict[str, Any]
    notes: list[str]


def read_arguments(arguments: Mapping[str, str], pushed_namespace: str, python: str) -> Arguments:
    """Empty arguments keep the parameter file's value, or the default. `python` has the package's libraries."""
    given = {name: value for name, value in arguments.items() if value}
    left_over = [name for name, value in given.items() if isinstance(value, Used) and name != FOR_EVERY_INCLUDE]
    given = {name: str(value) for name, value in given.items() if name not in left_over}
    options = updated(Options(), {name: value for name, value in given.items() if name not in SETTING_OF_ARGUMENT})
    for name in given.keys() & {"namespace", "image", "camera_info"}:
        check_name(name, given[name])
    parent = "" if options.bag else pushed_namespace  # a bag's topics have their full names
    changes = {SETTING_OF_ARGUMENT[name]: value for name, value in given.items() if name in SETTING_OF_ARGUMENT}
    if "camera_info" in given:
        changes["camera.info_topic"] = _full_name(given["camera_info"], parent)
    image = _camera_of_bag(options, python) if options.bag else options.image or USUAL_IMAGE_TOPIC

    settings = load_settings(options.params_file, changes)
    in_file = names_set_in(options.params_file)
    common: dict[str, Any] = {FOREIGN_PARAMETERS: True}
    if "use_sim_time" in given:
        common["use_sim_time"] = options.use_sim_time
    own = {each.name: _for_ros(each.value) for each in declared(settings) if each.name in {*in_file, *changes}}
    cameras = {"info_topic": settings.camera.info_topic, "right_topic": settings.camera.right_topic}
    playing = {"bag": options.bag, "rate": options.rate, "loop": options.loop, **cameras}

    from_file = {each.name: _for_ros(each.value) for each in declared(load_settings(options.params_file))}
    notes = [
        f"the argument {argument}:={given[argument]} overrides {name}: {from_file[name]} in {options.params_file}"
        for argument, name in SETTING_OF_ARGUMENT.items()
        if name in in_file and own[name] != from_file[name]
    ]
    if left_over:
        cure = "put each include in a GroupAction of its own, with all its arguments"
        notes.append(f"ignoring {', '.join(left_over)}, which an earlier include has used; {cure}")
    return Arguments(replace(options, image=_full_name(image, parent)), common | own, common | playing, notes)


def _full_name(name: str, parent: str) -> str:
    parts = [name] if name.startswith("/") else [parent, name]
    return "/" + "/".join(part.strip("/") for part in parts if part.strip("/"))


def _for_ros(value: Any) -> Any:
    """A list goes as text, since ROS cannot type an empty one and takes the frame `y` for a boolean."""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, tuple) else value


def _camera_of_bag(options: Options, python: str) -> str:
    """In another process, since OpenCV sets variables that would break the launch's Qt programs."""
    command = [python, "-m", "ghost_deblur_ros.cli.bag_camera", options.bag, options.image]
    reader = subprocess.run(command, capture_output=True, text=True)
    if reader.returncode:
        raise InputError(last_line(reader.stderr))
    return last_line(reader.stdout)
