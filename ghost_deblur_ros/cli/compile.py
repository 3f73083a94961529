"""`ghost-deblur compile`."""

from argparse import Namespace

from ghost_deblur_ros.cli.common import say
from ghost_deblur_ros.deblur.checkpoint import find_checkpoint
from ghost_deblur_ros.tools.compiling.export import write_graph


def run(options: Namespace) -> None:
    checkpoint = find_checkpoint(options.checkpoint)
    say(f"wrote {write_graph(checkpoint, options.out or checkpoint.path.parent)}")
