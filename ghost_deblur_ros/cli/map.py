"""`ghost-deblur map`."""

from argparse import Namespace

from ghost_deblur_ros.cli.common import refuse_to_overwrite, say, settings_from, with_progress
from ghost_deblur_ros.errors import InputError
from ghost_deblur_ros.io.sources import for_source, open_source
from ghost_deblur_ros.pipeline import Pipeline
from ghost_deblur_ros.poses.survey import Observation, View, survey
from ghost_deblur_ros.poses.tag_map import write_tag_map


def run(options: Namespace) -> None:
    refuse_to_overwrite(options.input, options.out)
    settings = settings_from(options, {"map.file": "", "map.landing_target": "", "gate.method": "never"})
    views: list[View] = []
    with open_source(options.input, options.topic, settings.camera) as source:
        pipeline = Pipeline(for_source(settings, source))
        for shot in with_progress(source):
            if shot.frame is None:
                continue
            poses = pipeline(shot.frame.image, shot.camera, shot.frame.stamp_ns).poses
            if poses.missing and not poses.targets and not any(views):
                raise InputError(poses.missing.removeprefix("no poses: "))
            views.append(
                {
                    (each.sighting.marker.family, each.sighting.marker.id): Observation(
                        each.sighting, each.size, each.estimate.pose
                    )
                    for each in poses.targets
                    if each.sighting and each.unique
                }
            )
    result = survey(views, options.origin)
    write_tag_map(options.out, result.world)
    if result.left_out:
        say(
            "left out, since they were rarely or never seen with the others: "
            + ", ".join(f"{f}:{i}" for f, i in result.left_out)
        )
    say(
        f"{options.out}: {len(result.world)} tags from {result.views} views; "
        f"corners fit within {result.median_error:.2f} px in the median"
    )
