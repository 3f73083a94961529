"""What the commands share: settings from options, progress, and guarding the input."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, TextIO

from tqdm import tqdm

from ghost_deblur_ros.errors import InputError
from ghost_deblur_ros.files import atomic
from ghost_deblur_ros.io.pictures import SUFFIXES
from ghost_deblur_ros.io.sources import Shot, Source, is_bag
from ghost_deblur_ros.settings import Settings, load_settings

SHORTCUTS = {"model": "model", "device": "device", "tag_size": "tag_size", "calibration": "camera.calibration"}
REPORTED_PROBLEMS = 5
ROUGH_COUNT = 0.95  # a video's header only estimates its length


def assignments(options: Namespace) -> dict[str, Any]:
    for assignment in options.set:
        if "=" not in assignment:
            raise InputError(f"--set takes NAME=VALUE, not '{assignment}'")
    return dict(assignment.replace(":=", "=", 1).split("=", 1) for assignment in options.set)


def settings_from(options: Namespace, changes: dict[str, Any] | None = None) -> Settings:
    given = {name: value for option, name in SHORTCUTS.items() if (value := getattr(options, option, None))}
    if getattr(options, "family", None):
        given["family"] = ",".join(options.family)
    return load_settings(options.params_file, assignments(options) | given | (changes or {}))


def refuse_to_overwrite(source: Path, output: Path) -> None:
    if not (output.exists() and source.exists()):
        return
    is_read = output.suffix.lower() in SUFFIXES or is_bag(source)
    if output.samefile(source) or (is_read and output.parent.samefile(source)):
        raise InputError(f"{output} is part of the input; choose another output")


@contextmanager
def lines_out(options: Namespace) -> Iterator[TextIO]:
    """The file that `--out` names, or standard output."""
    if not (out := options.out):
        yield sys.stdout
        return
    refuse_to_overwrite(options.input, out)
    if out.is_dir():
        raise InputError(f"--out must name a file, and {out} is a folder")
    is_pipe_or_device = out.exists() and not out.is_file()
    with nullcontext(out) if is_pipe_or_device else atomic(out) as path, path.open("w") as stream:
        yield stream


def origin_of(number: int, shot: Shot) -> dict[str, Any]:
    return {"frame": number, **shot.origin}


def say(text: str) -> None:
    tqdm.write(text, file=sys.stderr)


def with_progress(source: Source) -> Iterator[Shot]:
    """Reports unusable frames as they pass, and fails if there is no other kind."""
    usable, problems = 0, list[str]()
    if source.note:
        say(source.note)
    for shot in tqdm(source.shots, total=source.count or None, unit="frame", leave=False, disable=None):
        if shot.frame is None:
            problems.append(shot.problem)
            if source.count > 1 and len(problems) <= REPORTED_PROBLEMS:
                say(f"skipped: {shot.problem}")
        else:
            usable += 1
        if usable or source.count > 1:
            yield shot
    if not usable:
        raise InputError(problems[0] if problems else "the input has no frames")
    if (read := usable + len(problems)) < ROUGH_COUNT * source.count:
        say(f"the input ends after {read} of its {source.count} frames, so it may be cut short")
    if problems:
        say(f"{len(problems)} of {read} frames were unusable")
