"""`ghost-deblur export`."""

import re
from argparse import Namespace

from ghost_deblur_ros.cli.common import say
from ghost_deblur_ros.cli.outputs import EXPORTED_RESTORER, refuse_other_kind
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.files import atomic
from ghost_deblur_ros.core.frame import check_size
from ghost_deblur_ros.deblur.checkpoint import find_checkpoint
from ghost_deblur_ros.tools.compiling.export import for_other_runtimes


def run(options: Namespace) -> None:
    checkpoint = find_checkpoint(options.model, "restorer")
    size = None
    if options.out.suffix.lower() != ".onnx":
        raise InputError(f"--out must end in .onnx, not {options.out}")
    refuse_other_kind(options.out, EXPORTED_RESTORER)
    multiple = checkpoint.traits.side_multiple
    if options.size:
        if not (match := re.fullmatch(r"(\d+)[xX](\d+)", options.size)):
            raise InputError(f"--size must look like 1280x720, not '{options.size}'")
        check_size(width := int(match[1]), height := int(match[2]))
        size = width + -width % multiple, height + -height % multiple
    with atomic(options.out) as partial:
        partial.write_bytes(for_other_runtimes(checkpoint, size))
    shape = f"(1, 3, {size[1]}, {size[0]})" if size else f"(n, 3, h, w), h and w multiples of {multiple}"
    say(f"{options.out}: `input` and `output` are float32 {shape}; RGB as (value - 128) / 127.5")
