"""The command line. Each command's module is imported only when it runs, so that `--help` is quick."""

import argparse
import os
import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from ghost_deblur_ros.core.errors import described

NOT_INSTALLED = "; a robot's install has only what the nodes need, and `pip install .` in the checkout brings the rest"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


def _add_input(command: argparse.ArgumentParser, several_topics: bool = False) -> None:
    command.add_argument("input", type=Path, metavar="INPUT", help="a bag, a video, an image or a folder")
    if several_topics:
        command.add_argument("--topic", action="append", default=[], help="a bag's image topic; may be repeated")
    else:
        command.add_argument("--topic", default="", help="the image topic, if a bag has several")


def _add_settings(command: argparse.ArgumentParser) -> None:
    command.add_argument("--params-file", type=Path, metavar="YAML", help="the same file as the launch takes")
    command.add_argument("--model", help="ghost, agg, swift or a checkpoint's path (default: by device)")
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
    _add_settings(detect)
    _add_tags(detect)
    detect.add_argument("--citrus", action="store_true", help="detect, track and count fruit too")
    detect.add_argument("--no-deblur", action="store_true", help="turn off both restorations")
    detect.add_argument(
        "--annotated", type=Path, metavar="OUT", help="an image, a video or a new folder, with the results drawn in"
    )
    detect.add_argument("--out", type=Path, metavar="FILE", help="default: standard output")

    restore = command("restore", "restore the blurred frames, and pass the sharp ones through")
    _add_input(restore, several_topics=True)
    _add_settings(restore)
    restore.add_argument("output", type=Path, metavar="OUTPUT", help="an image, a video, a new folder or a new bag")
    restore.add_argument("--always", action="store_true", help="restore sharp frames too")

    evaluate = command("evaluate", "report what deblurring gains on a recording, or on pairs of pictures")
    _add_input(evaluate)
    _add_settings(evaluate)
    _add_tags(evaluate)
    evaluate.add_argument("--out", type=Path, required=True, metavar="DIR")
    evaluate.add_argument("--citrus", action="store_true", help="detect fruit too; labelled boxes turn it on")
    evaluate.add_argument("--realtime", action="store_true", help="play at the camera's rate, with deadlines and drops")
    evaluate.add_argument("--truth", default="", metavar="TOPIC", help="of true poses, or a EuRoC sensor: mocap0")
    evaluate.add_argument("--compare", action="append", default=[], metavar="MODEL", help="score it too, on pairs")
    evaluate.add_argument(
        "--scored-pairs", type=int, default=30, metavar="N", help="pairs that get the seven slow metrics (default: 30)"
    )
    evaluate.add_argument("--download", action="store_true", help="fetch VGG16 (550 MB) for DISTS and LPIPS")

    synth = command("synth", "make blurred and sharp pairs from sharp photos or footage")
    _add_input(synth)
    synth.add_argument("--out", type=Path, required=True, metavar="DIR")
    synth.add_argument("--method", default="trajectory", choices=["trajectory", "average", "jitter", "boxes", "rain"])
    synth.add_argument("--intensity", default="0-1", help="from 0 to 1, or a range (default: 0-1)")
    synth.add_argument(
        "--length", metavar="PIXELS", help="such as 25 or 10-40 (default: by intensity and picture size)"
    )
    synth.add_argument("--frames", default="3-11", help="how many `average` takes (default: 3-11)")
    synth.add_argument("--seed", type=int, default=0)

    leaf = command("leaf", "write one JSON line per picture of a leaf, with its disease")
    _add_input(leaf)
    leaf.add_argument("--model", default="", metavar="ONNX", help="from `train leaf` (default: the bundled one)")
    leaf.add_argument("--filters", action="store_true", help="compare the enhancement filters on the pictures instead")
    leaf.add_argument("--out", type=Path, metavar="FILE", help="default: standard output")

    survey = command("map", "build a tag map from footage of the tags")
    _add_input(survey)
    _add_settings(survey)
    _add_tags(survey)
    survey.add_argument("--origin", type=int, metavar="ID", help="the tag at the map's origin (default: the lowest id)")
    survey.add_argument("--level", action="store_true", help="make z the normal of the plane that all tags lie in")
    survey.add_argument("--out", type=Path, required=True, metavar="YAML", help="its drawing goes beside it, as SVG")

    tags = command("tags", "write printable sheets of tags, or a landing pad, at true scale")
    tags.add_argument("ids", nargs="?", metavar="IDS", help="such as 0-11 or 3,5,8")
    tags.add_argument("--family", help="default: tag36h11")
    tags.add_argument("--tag-size", type=float, metavar="METRES", help="edge between a tag's corners")
    tags.add_argument("--map", type=Path, metavar="YAML", help="print a bundle of this map as one pad, in place of IDS")
    tags.add_argument("--bundle", metavar="NAME", help="if the map has several")
    tags.add_argument(
        "--paper", default="a4", type=str.lower, choices=["a0", "a1", "a2", "a3", "a4", "letter", "tabloid"]
    )
    tags.add_argument("--out", type=Path, required=True, metavar="PDF")

    train = command("train", "train a restorer, the learned gate, a detector or the leaf ensemble")
    train.add_argument(
        "settings", metavar="SETTINGS", help="a YAML file, or a shipped one, such as swift, agg, gate, detector or leaf"
    )
    train.add_argument(
        "--data", metavar="PATH", help="a dataset with boxes for detector, or with class folders for leaf"
    )
    train.add_argument("--photos", metavar="DIR", help="sharp photos to use as backgrounds")
    train.add_argument("--pairs", metavar="DIR", help="real pairs, in folders named blur and sharp")
    train.add_argument("--out", type=Path, required=True, metavar="DIR")
    _add_set(train)

    compiler = command("compile", "write the graph with which a checkpoint runs on a CPU without torch")
    compiler.add_argument("checkpoint", metavar="CHECKPOINT")
    compiler.add_argument("--out", type=Path, metavar="DIR", help="default: the checkpoint's folder")

    export = command("export", "write a restorer as ONNX, for TensorRT and other runtimes")
    export.add_argument("model", metavar="MODEL", help="ghost, agg, swift or a checkpoint's path")
    export.add_argument("--size", metavar="WxH", help="fix the frame's size, padded up to multiples of 32")
    export.add_argument("--out", type=Path, required=True, metavar="ONNX")

    bench = command("bench", "time the engines, the pipeline, the command line and the nodes")
    bench.add_argument("--only", action="append", choices=["engines", "pipeline", "command", "ros", "rotation"])
    bench.add_argument("--size", action="append", choices=["480p", "720p", "1080p", "4k"], help="default: all but 4k")
    bench.add_argument("--device", default="auto", help="auto, cpu or cuda")
    bench.add_argument("--runs", type=int, default=15, help="for each median (default: 15)")
    bench.add_argument("--photos", type=Path, metavar="DIR", help="backgrounds (default: generated ones)")
    bench.add_argument("--baseline", type=Path, metavar="PY", help="a file whose reference(device) returns a restorer")
    bench.add_argument("--out", type=Path, metavar="JSON")

    command("doctor", "check the interpreter, libraries, GPU, message packages and DDS profile")
    return root


def main(arguments: list[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")  # errors are reported once, in our own words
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
        cure = NOT_INSTALLED if isinstance(error, ModuleNotFoundError) else ""
        print(f"ghost-deblur {options.command}: {described(error, OSError, ImportError)}{cure}", file=sys.stderr)
        return 1
    finally:
        signal.signal(signal.SIGTERM, previous)
