"""`ghost-deblur bench`."""

import json
import platform
import re
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from ghost_deblur_ros.cli.common import say
from ghost_deblur_ros.cli.outputs import TIMINGS, refuse_other_kind
from ghost_deblur_ros.core.device import resolve_device, usable_cores
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.files import write_text
from ghost_deblur_ros.io.pictures import pictures_in, read_picture
from ghost_deblur_ros.tools.timing.frames import Frames
from ghost_deblur_ros.tools.timing.measuring import Figure, Plan

PARTS = ("engines", "pipeline", "command", "rotation", "ros")
USUAL_SIZES = ("480p", "720p", "1080p")
MOST_PHOTOS = 100
FAST_ARITHMETIC = ("avx2", "avx512f", "avx_vnni", "avx512_vnni", "avx512_bf16", "amx_int8", "asimddp")


def run(options: Namespace) -> None:
    if options.runs < 1:
        raise InputError("--runs must be at least 1")
    if options.out:
        refuse_other_kind(options.out, TIMINGS)
    plan = Plan(resolve_device(options.device), options.runs, options.baseline)
    sizes = options.size or USUAL_SIZES
    photos = [read_picture(path) for path in pictures_in(options.photos)[:MOST_PHOTOS]] if options.photos else []
    machine = _machine(plan.device)
    rows = []
    print(machine)
    for part in options.only or PARTS:
        if part == "ros" and not find_spec("rclpy"):
            say("rclpy is not installed, so the nodes are not timed")
            continue
        cells: dict[tuple[str, str], dict[str, str]] = {}
        for size in sizes:
            for figure in _figures(part, Frames(size, photos), plan):
                rows.append({"part": part, "size": size, **asdict(figure)})
                cells.setdefault((figure.name, figure.unit), {})[size] = _rounded(figure.value)
        print(f"\n| {part} | Unit | {' | '.join(sizes)} |\n|{'---|' * (len(sizes) + 2)}")
        for (name, unit), values in cells.items():
            print(f"| {name} | {unit} | {' | '.join(values.get(size, '') for size in sizes)} |", flush=True)
    if options.out:
        write_text(options.out, json.dumps({"machine": machine, "figures": rows}, indent=1) + "\n")


def _figures(part: str, frames: Frames, plan: Plan) -> Iterator[Figure]:
    """Only the part that runs is imported, since they need torch or ROS."""
    if part == "engines":
        from ghost_deblur_ros.tools.timing.engines import figures
    elif part == "pipeline":
        from ghost_deblur_ros.tools.timing.pipeline import figures
    elif part == "command":
        from ghost_deblur_ros.tools.timing.command import figures
    elif part == "rotation":
        from ghost_deblur_ros.tools.timing.rotation import figures
    else:
        from ghost_deblur_ros.tools.timing.nodes import figures
    return figures(frames, plan)


def _rounded(value: float) -> str:
    return f"{value:.3g}" if value < 100 else f"{value:.0f}"


def _machine(device: str) -> str:
    described = Path("/proc/cpuinfo").read_text()
    name = (re.findall(r"model name\s*: (.*)", described) or [platform.machine()])[0]
    features = ", ".join(each for each in FAST_ARITHMETIC if each in described.split())
    gpu = f"; {import_module('torch').cuda.get_device_name()}" if device == "cuda" else ""
    return f"{usable_cores()} cores of {name} ({features}){gpu}"
