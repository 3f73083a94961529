"""No command replaces a file that it reads, or a file of another kind than it writes."""

import re
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.io.pictures import SUFFIXES
from ghost_deblur_ros.io.sources import is_bag
from ghost_deblur_ros.settings import Settings, files_of

SEARCHED_BYTES = 2**26


@dataclass(frozen=True)
class Kind:
    name: str
    signature: bytes  # a pattern that such a file starts with


DETECTIONS = Kind("an output of `detect`", rb'\{"frame": [^\n]*"markers": ')
DIAGNOSES = Kind("an output of `leaf`", rb'\{"filter": |\{"frame": (?![^\n]*"markers": )[^\n]*"(scores|error)": ')
TIMINGS = Kind("an output of `bench`", rb'\{\s*"machine": [^\n]*\s*"figures": ')
TAG_SHEETS = Kind("a sheet of tags", rb"%PDF.*/Title \(\w+, [\d.]+ mm\)")
MAP_DRAWING = Kind("a drawing of `map`", rb"<svg [^>]*><title>Tag map</title>")
EXPORTED_RESTORER = Kind("a restorer from `export`", rb"\x08.*\x0a\x05input\x12.*\x0a\x06output\x12")
EVALUATION = {
    "report.html": Kind("a report of `evaluate`", rb"\s*<!doctype html>.*Without deblurring"),
    "summary.json": Kind("a summary of `evaluate`", rb'\{\s*"headline": '),
    "frames.csv": Kind("a table of `evaluate`", rb"file,stamp_ns,frame,"),
    "recommended.yaml": Kind("the advice of `evaluate`", rb"(# [^\n]*\n)+/\*\*:\n  ros__parameters:\n    family:"),
}


def refuse_other_kind(output: Path, kind: Kind) -> None:
    if output.is_dir():
        raise InputError(f"the output must be a file, and {output} is a folder")
    if not output.is_file():
        return
    with output.open("rb") as stream:
        start = stream.read(SEARCHED_BYTES)
    if start.strip() and not re.match(kind.signature, start, re.DOTALL):
        raise InputError(f"{output} exists and is not {kind.name}; choose another output")


def refuse_to_overwrite(output: Path, options: Namespace, settings: Settings | None = None) -> None:
    """Refuses whatever the command reads."""
    if not output.exists():
        return
    source: Path = options.input
    is_read_in_folder = output.suffix.lower() in SUFFIXES or is_bag(source)
    if is_read_in_folder and source.resolve() in output.resolve().parents:
        raise InputError(f"{output} is part of the input; choose another output")
    for role, file in _files_read(options, settings):
        if file.exists() and output.samefile(file):
            raise InputError(f"{output} is {role}; choose another output")


def _files_read(options: Namespace, settings: Settings | None) -> Iterator[tuple[str, Path]]:
    yield "part of the input", options.input
    if options.input.is_dir():  # its pictures may be links
        yield from (("part of the input", file) for file in options.input.rglob("*") if file.is_symlink())
    if getattr(options, "params_file", None):
        yield "the parameter file", options.params_file.expanduser()
    if settings:
        yield from ((f"read as {name}", file) for name, file in files_of(settings).items())
