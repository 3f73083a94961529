"""`ghost-deblur doctor`. It imports nothing heavy at the top, since a broken library is what it looks for."""

import os
import shutil
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from importlib import import_module, metadata
from pathlib import Path
from xml.etree import ElementTree

from ghost_deblur_ros.core.errors import InputError, one_line
from ghost_deblur_ros.core.files import WEIGHTS

OK = "ok"
NOTE = "note"
FAULT = "FAULT"
Finding = tuple[str, str]

LIBRARIES = {
    "numpy": "numpy",
    "cv2.aruco": "opencv-contrib-python",
    "scipy.optimize": "scipy",
    "ghost_deblur_ros.core.onnx_runtime": "onnxruntime",
    "pupil_apriltags": "pupil-apriltags",
    "rosbags.highlevel": "rosbags",
    "av": "av",
    "safetensors": "safetensors",
    "PIL": "pillow",
    "yaml": "pyyaml",
}
OPTIONAL_LIBRARIES = {
    "openvino": "ghost and agg run on ONNX Runtime, which is slower on x86",
    "torch": "no GPU is used, and a checkpoint of your own needs its graph beside it",
}
MESSAGE_PACKAGES = {"apriltag_msgs": "`detections`", "vision_msgs": "`tag_poses` and `citrus`", "tf2_msgs": "TF"}
LEAST_SEGMENT = 8 * 2**20


def run(options: Namespace) -> int:
    faults = 0
    for check in (_interpreter, _libraries, _gpu, _ros, _dds):
        try:
            findings = list(check())
        except Exception as error:
            findings = [(FAULT, f"the {check.__name__.strip('_')} check failed: {one_line(error)}")]
        for level, text in findings:
            print(f"{level:<6}{text}")
            faults += level == FAULT
    return int(faults > 0)


def _import_problem(module: str) -> str:
    try:
        import_module(module)
    except Exception as error:
        return one_line(error)
    return ""


def _version(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return ""


def _interpreter() -> Iterator[Finding]:
    yield OK, f"Python {sys.version.split()[0]} at {sys.executable}"
    if (active := os.environ.get("VIRTUAL_ENV")) and Path(active).resolve() != Path(sys.prefix).resolve():
        yield NOTE, f"the launch will use the active environment {active}, not this interpreter"


def _libraries() -> Iterator[Finding]:
    for module, distribution in LIBRARIES.items():
        problem = _import_problem(module)
        yield (
            (FAULT, f"{distribution}: {problem}; pip install {distribution}")
            if problem
            else (OK, f"{distribution} {_version(distribution)}")
        )
    for module, loss in OPTIONAL_LIBRARIES.items():
        yield (OK, f"{module} {_version(module)}") if _version(module) else (NOTE, f"{module} is missing, so {loss}")
    builds = [
        name
        for base in ("opencv-python", "opencv-contrib-python")
        for name in (base, f"{base}-headless")
        if _version(name)
    ]
    if len(builds) > 1:
        cure = "uninstall them all, then install opencv-contrib-python"
        yield NOTE, f"{' and '.join(builds)} overwrite each other's cv2; {cure}"


def _gpu() -> Iterator[Finding]:
    """Runs each GPU path as the nodes do at start-up."""
    from ghost_deblur_ros.core.device import has_gpu, resolve_device
    from ghost_deblur_ros.deblur.restorer import Restorer
    from ghost_deblur_ros.gate.gate import Gate
    from ghost_deblur_ros.orchard.yolo import Yolo
    from ghost_deblur_ros.settings import GateSettings

    if not has_gpu():
        yield NOTE, "there is no CUDA GPU that torch can use, so everything runs on the CPU"
        return
    resolve_device("cuda")
    cupy_cure = f"; the CuPy for this torch is cupy-cuda{str(import_module('torch').version.cuda).split('.')[0]}x"
    parts: dict[str, Callable[[], str]] = {
        "deblur": lambda: Restorer("auto", "cuda").description,
        "gate": lambda: Gate(GateSettings(), "cuda").description,
        "citrus": lambda: Yolo("", "cuda").description if (WEIGHTS / "citrus.onnx").exists() else "no model",
    }
    for name, describe in parts.items():
        try:
            text = describe()
            level = NOTE if "CPU" in text else OK
        except InputError as error:
            level = FAULT
            text = str(error)
        yield level, f"{name}: {text}{cupy_cure if name == 'gate' and level != OK else ''}"


def _ros() -> Iterator[Finding]:
    if problem := _import_problem("rclpy"):
        yield NOTE, f"rclpy: {problem}; for the nodes, source your ROS 2 setup or install the `ros` extra"
        return
    yield OK, f"rclpy, ROS {os.environ.get('ROS_DISTRO', 'from pip')}"
    for package, outputs in MESSAGE_PACKAGES.items():
        cure = f"install ros-{os.environ.get('ROS_DISTRO', '$ROS_DISTRO')}-{package.replace('_', '-')}"
        yield (
            (NOTE, f"{package} is missing, which turns off {outputs}; {cure}")
            if _import_problem(f"{package}.msg")
            else (OK, package)
        )


def _dds() -> Iterator[Finding]:
    from ghost_deblur_ros.ros.environment import PROFILES, defaults, fast_dds_version

    if "fastrtps" not in (middleware := os.environ.get("RMW_IMPLEMENTATION") or "fastrtps"):
        yield NOTE, f"{middleware} does not read the Fast DDS profile; tune it for large messages yourself"
        return
    variable, _ = PROFILES[fast_dds_version()]
    profile = (defaults(os.environ) | dict(os.environ)).get(variable)
    if not profile:
        yield NOTE, "the shipped Fast DDS profile is not in use, so large images may be slow or lost; see docs/robot.md"
        return
    try:
        sizes = [int(each.text or 0) for each in ElementTree.parse(profile).findall(".//{*}segment_size")]
    except (OSError, ValueError, ElementTree.ParseError) as error:
        yield FAULT, f"the Fast DDS profile {profile} cannot be read: {one_line(error)}"
        return
    if max(sizes, default=0) < LEAST_SEGMENT:
        yield NOTE, f"{profile} has no shared memory segment_size of 8 MiB or more, so large images may be slow or lost"
    else:
        yield OK, f"Fast DDS profile {profile}; give the camera's process the same {variable}"
    if (free := shutil.disk_usage("/dev/shm").free) < 6 * max(sizes, default=0):
        yield (
            NOTE,
            f"/dev/shm has only {free >> 20} MiB free, and each process takes a segment; in Docker, raise --shm-size",
        )
