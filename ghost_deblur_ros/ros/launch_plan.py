"""Checks the launch's arguments and says which processes to start. It needs no ROS, so it can be tested anywhere."""

import json
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ghost_deblur_ros.core.declaration import setting, updated
from ghost_deblur_ros.core.device import resolve_device
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.files import atomic, cache_folder, shipped_config
from ghost_deblur_ros.core.topics import DEFAULT_NAMESPACE
from ghost_deblur_ros.deblur.checkpoint import find_checkpoint
from ghost_deblur_ros.settings import changed_settings, load_settings

SETTING_OF_ARGUMENT = {
    "family": "family",
    "tag_size": "tag_size",
    "model": "model",
    "device": "device",
    "camera_info": "camera.info_topic",
}
USUAL_IMAGE_TOPIC = "/camera/image_raw"


@dataclass(frozen=True)
class LaunchOptions:
    """The launch arguments that are not settings; the launch file describes them."""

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


@dataclass(frozen=True)
class Process:
    name: str
    command: list[str]
    respawn: bool = False
    essential: bool = False  # if it ends, the launch ends


@dataclass(frozen=True)
class _Common:
    namespace: str
    image: str
    parameters: dict[str, Any] = field(default_factory=dict)

    def command(self, executable: str, parameters: Mapping[str, Any]) -> list[str]:
        values = [
            f"{name}:={json.dumps(value, ensure_ascii=False)}"
            for name, value in (self.parameters | dict(parameters)).items()
        ]
        remaps = ["-r", f"__ns:={self.namespace}", "-r", f"image:={self.image}"]
        return [
            sys.executable,
            "-m",
            __package__,
            executable,
            "--ros-args",
            *remaps,
            *(word for value in values for word in ("-p", value)),
        ]


def plan(arguments: Mapping[str, str]) -> list[Process]:
    """Empty arguments keep the parameter file's value, or the default."""
    given = {name: value for name, value in arguments.items() if value != ""}
    options = updated(
        LaunchOptions(), {name: value for name, value in given.items() if name not in SETTING_OF_ARGUMENT}
    )
    changes = {SETTING_OF_ARGUMENT[name]: value for name, value in given.items() if name in SETTING_OF_ARGUMENT}
    if "camera_info" in given:
        changes["camera.info_topic"] = _absolute(given["camera_info"])
    settings = load_settings(options.params_file, changes)
    if not options.remote_deblur:  # a deblur node that respawns would repeat these errors for ever
        if settings.device == "cuda":
            resolve_device(settings.device)
        if settings.model != "auto":
            find_checkpoint(settings.model, "restorer")

    common = _Common(_absolute(options.namespace), _image_topic(options), {"use_sim_time": options.use_sim_time})
    changed = changed_settings(settings)
    if options.remote_deblur:
        names = ["core", "citrus"]
    else:
        names = ["pipeline"] if options.composed else ["deblur", "core", "citrus"]
    processes = [
        Process(name, common.command(f"{name}_node", changed), name == "deblur", name != "deblur") for name in names
    ]
    if options.bag:
        cameras = {"info_topic": settings.camera.info_topic, "right_topic": settings.camera.right_topic}
        playing = {"bag": options.bag, "rate": options.rate, "loop": options.loop} | {
            name: topic for name, topic in cameras.items() if topic
        }
        processes.append(Process("player", common.command("player_node", playing)))
    if options.rqt:
        processes.append(Process("rqt", [*common.command("open_rqt", {}), "--", str(_perspective(common.namespace))]))
    return processes


def _absolute(name: str) -> str:
    return "/" + name.strip("/")


def _image_topic(options: LaunchOptions) -> str:
    if not options.bag:
        return _absolute(options.image or USUAL_IMAGE_TOPIC)
    from ghost_deblur_ros.io.bags.reading import open_bag

    with open_bag(Path(options.bag).expanduser()) as bag:
        return _absolute(bag.camera_topic(options.image))


def _perspective(namespace: str) -> Path:
    """rqt stores topics by their full names, so another namespace needs a copy."""
    shipped = shipped_config("pipeline.perspective")
    if namespace == _absolute(DEFAULT_NAMESPACE):
        return shipped
    copy = cache_folder() / f"pipeline{namespace.replace('/', '_')}.perspective"
    with atomic(copy) as partial:
        partial.write_text(shipped.read_text().replace(f"/{DEFAULT_NAMESPACE}/", f"{namespace.rstrip('/')}/"))
    return copy


if __name__ == "__main__":
    try:
        print(json.dumps([asdict(process) for process in plan(json.loads(sys.argv[1]))]))
    except InputError as error:
        sys.exit(str(error))
