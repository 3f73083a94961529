"""`ghost-deblur evaluate`."""

from argparse import Namespace
from dataclasses import fields
from typing import Any

from ghost_deblur_ros.cli.common import say, settings_from, with_progress
from ghost_deblur_ros.cli.outputs import EVALUATION, refuse_other_kind, refuse_to_overwrite
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.io.sources import is_bag
from ghost_deblur_ros.tools.evaluation.evaluate import Request, evaluate


def run(options: Namespace) -> None:
    if options.out.is_file():
        raise InputError(f"--out must name a folder, and {options.out} is a file")
    if options.scored_pairs < 0:
        raise InputError("--scored-pairs must not be negative")
    settings = settings_from(options)
    if is_bag(options.input):
        refuse_to_overwrite(options.out, options)
    for name, kind in EVALUATION.items():
        refuse_to_overwrite(options.out / name, options, settings)
        refuse_other_kind(options.out / name, kind)
    given: dict[str, Any] = vars(options) | {"settings": settings}
    if options.realtime:
        say("playing the input twice at its own rate; keep the machine as busy as it will be on the robot")
    summary = evaluate(Request(**{each.name: given[each.name] for each in fields(Request)}), options.out, with_progress)
    limits = [f"Limited by {limit['name']}. {limit['text']}" for limit in summary["limits"]]
    print(summary["headline"], *limits, f"Open {options.out / 'report.html'}", sep="\n")
