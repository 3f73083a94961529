"""`ghost-deblur detect`."""

import json
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TextIO

from ghost_deblur_ros.cli.common import lines_out, origin_of, say, settings_from, with_progress
from ghost_deblur_ros.cli.frame_outputs import check_frame_output, write_frames
from ghost_deblur_ros.cli.outputs import DETECTIONS
from ghost_deblur_ros.core.declaration import updated
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.io.overlay import annotated
from ghost_deblur_ros.io.shots import Shot, Source
from ghost_deblur_ros.io.sources import for_source, open_source, picture_source
from ghost_deblur_ros.orchard.registration import are_a_sequence
from ghost_deblur_ros.pipeline import Pipeline, Result

SAMPLED_PHOTOS = 8


@dataclass
class _Totals:
    counts: Counter[str] = field(default_factory=Counter)
    distinct: dict[str, int] = field(default_factory=dict)
    summed: Counter[str] = field(default_factory=Counter)  # of the frames' own counts
    missing_poses: set[str] = field(default_factory=set)

    def add(self, shot: Shot, result: Result) -> None:
        self.counts.update(
            frames=1,
            restored=int(result.restored),
            markers=len(result.markers),
            recovered=sum(marker.source != "raw" for marker in result.markers),
            objects=len(result.objects),
        )
        self.distinct = result.counts
        self.summed.update(result.counts)
        if result.markers and result.poses.missing:
            self.missing_poses.add(result.poses.why_missing(shot.uncalibrated))

    def line(self, pipeline: Pipeline, citrus: bool) -> str:
        counts = self.counts
        line = f"{counts['frames']} frames, {counts['restored']} restored"
        if pipeline.restorer and counts["restored"]:
            line += f" by {pipeline.restorer.description}"
        line += f"; {counts['markers']} markers, {counts['recovered']} of them recovered"
        if citrus:
            line += f"; {counts['objects']} objects"
        if not pipeline.settings.citrus.tracking:
            return line + "".join(
                f", {count} {label} counted picture by picture" for label, count in self.summed.items()
            )
        return line + "".join(f", {count} distinct {label}" for label, count in self.distinct.items())


def run(options: Namespace) -> None:
    settings = settings_from(options, {"deblur": False} if options.no_deblur else {})
    if options.annotated:
        check_frame_output(options.annotated, options, settings)
        if options.out and options.out.resolve().is_relative_to(options.annotated.resolve()):
            raise InputError("--out must lie outside --annotated, which is written as a whole")
    totals = _Totals()
    with ExitStack() as stack:
        source = stack.enter_context(open_source(options.input, options.topic, settings.camera))
        stream = stack.enter_context(lines_out(options, DETECTIONS, settings))
        if options.citrus and _holds_unrelated_photos(source):
            settings = updated(settings, {"citrus.tracking": False})
        pipeline = Pipeline(for_source(settings, source), citrus=options.citrus)
        results = _written_results(source, pipeline, stream, totals)
        if options.annotated:
            write_frames(options.annotated, source, ((number, shot, _drawn(each)) for number, shot, each in results))
        else:
            for _ in results:
                pass
    for message in sorted(totals.missing_poses):
        say(message)
    say(totals.line(pipeline, options.citrus))


def _holds_unrelated_photos(source: Source) -> bool:
    first = picture_source(list(source.files[:SAMPLED_PHOTOS])).shots
    return bool(source.files) and not are_a_sequence(shot.frame.image for shot in first if shot.frame)


def _drawn(result: Result) -> Array:
    return annotated(result.image, result.record(), result.camera)


def _written_results(
    source: Source, pipeline: Pipeline, stream: TextIO, totals: _Totals
) -> Iterator[tuple[int, Shot, Result]]:
    """Writes each frame's line as it passes."""
    for number, shot in enumerate(with_progress(source)):
        if shot.frame is None:
            record = {"restored": False, "markers": [], "objects": [], "error": shot.problem}
        else:
            result = pipeline.process(shot.frame, shot.camera)
            record = result.record()
            totals.add(shot, result)
            yield number, shot, result
        stream.write(json.dumps(origin_of(number, shot) | record) + "\n")
