"""`ghost-deblur detect`."""

import json
from argparse import Namespace
from collections import Counter
from contextlib import ExitStack

from ghost_deblur_ros.cli.common import lines_out, origin_of, say, settings_from, with_progress
from ghost_deblur_ros.cli.outputs import DETECTIONS
from ghost_deblur_ros.io.sources import for_source, open_source
from ghost_deblur_ros.orchard.counting import CANNOT_COUNT, can_count
from ghost_deblur_ros.pipeline import Pipeline


def run(options: Namespace) -> None:
    settings = settings_from(options, {"deblur": False} if options.no_deblur else {})
    counts, missing, tracked = Counter[str](), set[str](), dict[str, int]()
    with ExitStack() as stack:
        source = stack.enter_context(open_source(options.input, options.topic, settings.camera))
        stream = stack.enter_context(lines_out(options, DETECTIONS, settings))
        pipeline = Pipeline(for_source(settings, source), citrus=options.citrus)
        if options.citrus and not can_count():
            say(CANNOT_COUNT)
        for number, shot in enumerate(with_progress(source)):
            record = origin_of(number, shot)
            if shot.frame is None:
                record |= {"restored": False, "markers": [], "objects": [], "error": shot.problem}
            else:
                result = pipeline(shot.frame.image, shot.camera, shot.frame.stamp_ns)
                record |= result.record()
                counts.update(
                    frames=1, restored=int(result.restored), markers=len(result.markers), objects=len(result.objects)
                )
                counts.update(recovered=sum(marker.source != "raw" for marker in result.markers))
                tracked = result.counts
                missing.add(result.poses.why_missing(shot.uncalibrated) if result.markers else "")
            stream.write(json.dumps(record) + "\n")
    for message in sorted(missing - {""}):
        say(message)
    engine = f" by {pipeline.restorer.description}" if pipeline.restorer and counts["restored"] else ""
    fruit = f"; {counts['objects']} objects" if options.citrus else ""
    fruit += "".join(f", {count} distinct {label}" for label, count in tracked.items())
    say(
        f"{counts['frames']} frames, {counts['restored']} restored{engine}; "
        f"{counts['markers']} markers, {counts['recovered']} of them recovered{fruit}"
    )
