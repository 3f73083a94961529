"""What the commands share: settings from options, progress, and lines of output."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, TextIO

from tqdm import tqdm

from ghost_deblur_ros.cli.outputs import Kind, refuse_other_kind, refuse_to_overwrite
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.files import atomic
from ghost_deblur_ros.io.shots import Shot, Source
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


@contextmanager
def lines_out(options: Namespace, kind: Kind, settings: Settings | None = None) -> Iterator[TextIO]:
    """The file that `--out` names, or standard output."""
    if not (out := options.out):
        yield sys.stdout
        return
    refuse_to_overwrite(out, options, settings)
    refuse_other_kind(out, kind)
    is_pipe_or_device = out.exists() and not out.is_file()
    with nullcontext(out) if is_pipe_or_device else atomic(out) as path, path.open("w") as stream:
        yield stream


def origin_of(number: int, shot: Shot) -> dict[str, Any]:
    return {"frame": number, **shot.origin}


def say(text: str) -> None:
    tqdm.write(text, file=sys.stderr)


class Progress:
    """Reports unusable frames as they pass, and fails if there is no other kind."""

    def __init__(self, count: int, fate: str = "skipped") -> None:
        self.usable = 0
        self._count = count
        self._fate = fate
        self._problems: list[str] = []
        self._bar = tqdm(total=count or None, unit="frame", leave=False, disable=None)

    def add(self, shot: Shot) -> None:
        self._bar.update()
        if shot.frame:
            self.usable += 1
            return
        self._problems.append(shot.problem)
        if self._count > 1 and len(self._problems) <= REPORTED_PROBLEMS:
            say(f"{self._fate}: {shot.problem}")

    def finish(self) -> None:
        self._bar.close()
        if not self.usable:
            raise InputError(self._problems[0] if self._problems else "the input has no frames")
        if (read := self.usable + len(self._problems)) < ROUGH_COUNT * self._count:
            say(f"the input ends after {read} of its {self._count} frames, so it may be cut short")
        if self._problems:
            say(f"{len(self._problems)} of {read} frames were unusable")


def with_progress(source: Source) -> Iterator[Shot]:
    for note in source.notes:
        say(note)
    progress = Progress(source.count)
    for shot in source.shots:
        progress.add(shot)
        if progress.usable or source.count > 1:
            yield shot
    progress.finish()
