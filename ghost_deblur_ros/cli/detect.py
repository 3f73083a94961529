"""`ghost-deblur detect`."""

import json
import sys
from argparse import Namespace
from collections import Counter
from contextlib import ExitStack

from ghost_deblur_ros.cli.common import for_source, refuse_to_overwrite, say, settings_from, with_progress
from ghost_deblur_ros.errors import InputError
from ghost_deblur_ros.files import atomic
from ghost_deblur_ros.io.sources import open_source
from ghost_deblur_ros.pipeline import Pipeline
from ghost_deblur_ros.result import Record


def run(options: Namespace) -> None:
    settings = settings_from(options, {"deblur": False} if options.no_deblur else {})
    counts, missing = Counter[str](), set[str]()
    with ExitStack() as stack:
        source, stream = stack.enter_context(open_source(options.input, options.topic, settings.camera)), sys.stdout
        if out := options.out:
            refuse_to_overwrite(options.input, out)
            if out.is_dir():
                raise InputError(f"--out must name a file, and {out} is a folder")
            is_pipe_or_device = out.exists() and not out.is_file()
            stream = stack.enter_context((out if is_pipe_or_device else stack.enter_context(atomic(out))).open("w"))
        pipeline = Pipeline(for_source(settings, source), citrus=options.citrus)
        for number, shot in enumerate(with_progress(source)):
            record: Record = {"frame": number}
            record |= {"file": shot.file.name} if shot.file else {"stamp_ns": shot.frame.stamp_ns} if shot.frame else {}
            if shot.frame is None:
                record |= {"restored": False, "markers": [], "objects": [], "error": shot.problem}
            else:
                result = pipeline(shot.frame.image, shot.camera, shot.frame.stamp_ns)
                record |= result.record()
                counts.update(
                    frames=1, restored=int(result.restored), markers=len(result.markers), objects=len(result.objects)
                )
                counts.update(recovered=sum(marker.source != "raw" for marker in result.markers))
                missing.add(result.poses.missing if result.markers else "")
            stream.write(json.dumps(record) + "\n")
    for message in sorted(missing - {""}):
        say(message)
    engine = f" by {pipeline.restorer.description}" if pipeline.restorer and counts["restored"] else ""
    fruit = f"; {counts['objects']} objects" if options.citrus else ""
    say(
        f"{counts['frames']} frames, {counts['restored']} restored{engine}; "
        f"{counts['markers']} markers, {counts['recovered']} of them recovered{fruit}"
    )
