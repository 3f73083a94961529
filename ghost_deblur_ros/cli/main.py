"""The command line. Each command's module is imported only when it runs, so that `--help` is quick."""

import argparse
import os
import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from ghost_deblur_ros.errors import described


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


def _add_input(command: argparse.ArgumentParser) -> None:
    command.add_argument("input", type=Path, metavar="INPUT", help="a bag, a video, an image or a folder of images")
    command.add_argument("--topic", default="", help="the image topic, if a bag has several")
    command.add_argument("--params-file", type=Path, metavar="YAML", help="the same file as the launch takes")
    command.add_argument("--model", help="ghost, swift or a checkpoint's path (default: by device)")
    command.add_argument("--device", help="auto, cpu or cuda")
    _add_set(command)


def _add_set(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="any setting; may be repeated"
    )


def _add_tags(command: argparse.ArgumentParser) -> None:
    command.add_argument("--family", action="append", help="such as tag36h11 or aruco_4x4_50; may be repeated")
    command.add_argument("--tag-size", metavar="METRES", help="edge between a tag's corners")
    command.add_argument("--calibration", metavar="YAML", help="a camera calibration, if the input has none")


def parser() -> argparse.ArgumentParser:
    root = _Parser(prog="ghost-deblur", description="Recovers markers and fruit from motion-blurred frames.")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    demo = command("demo", "fly over tags in simulation, with and without deblurring")
    demo.add_argument("--out", type=Path, default=Path("demo"), metavar="DIR", help="default: demo")
    demo.add_argument("--frames", type=int, default=150, help="length of the flight (default: 150)")

    detect = command("detect", "write one JSON line per frame, with its markers and fruit")
    _add_input(detect)
    _add_tags(detect)
    detect.add_argument("--citrus", action="store_true", help="detect fruit too")
    detect.add_argument("--no-deblur", action="store_true", help="turn off both restorations")
    detect.add_argument("--out", type=Path, metavar="FILE", help="default: standard output")

    restore = command("restore", "restore the blurred frames, and pass the sharp ones through")
    _add_input(restore)
    restore.add_argument("output", type=Path, metavar="OUTPUT", help="an image, a video, a new folder or a new bag")
    restore.add_argument("--always", action="store_true", help="restore sharp frames too")

    survey = command("map", "build a tag map from footage of the tags")
    _add_input(survey)
    _add_tags(survey)
    survey.add_argument("--origin", type=int, metavar="ID", help="the tag at the map's origin (default: the lowest id)")
    survey.add_argument("--out", type=Path, required=True, metavar="YAML")

    tags = command("tags", "write printable sheets of tags at true scale")
    tags.add_argument("ids", metavar="IDS", help="such as 0-11 or 3,5,8")
    tags.add_argument("--family", default="tag36h11")
    tags.add_argument("--tag-size", type=float, required=True, metavar="METRES", help="edge between a tag's corners")
    tags.add_argument(
        "--paper", default="a4", type=str.lower, choices=["a0", "a1", "a2", "a3", "a4", "letter", "tabloid"]
    )
    tags.add_argument("--out", type=Path, required=True, metavar="PDF")

    train = command("train", "train a network; run it again to resume")
    train.add_argument("settings", metavar="SETTINGS", help="a YAML file, or a shipped one: ghost, swift, zoom, finder")
    train.add_argument("--photos", metavar="DIR", help="sharp photos to use as backgrounds")
    train.add_argument("--pairs", metavar="DIR", help="real pairs, in folders named blur and sharp")
    train.add_argument("--out", type=Path, required=True, metavar="DIR")
    _add_set(train)

    command("doctor", "check the interpreter, libraries, GPU, message packages and DDS profile")
    return root


def main(arguments: list[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")  # errors are reported once, in our own words
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that partial outputs are removed
    try:
        return int(import_module(f"ghost_deblur_ros.cli.{options.command}").run(options) or 0)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        if os.environ.get("GHOST_DEBLUR_TRACEBACK"):
            raise
        print(f"ghost-deblur {options.command}: {described(error, OSError)}", file=sys.stderr)
        return 1
    finally:
        signal.signal(signal.SIGTERM, previous)
