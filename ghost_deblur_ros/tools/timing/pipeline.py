"""Times `Pipeline` against the stock AprilTag detector."""

from collections.abc import Iterator
from functools import partial

from ghost_deblur_ros.core.frame import to_grey
from ghost_deblur_ros.markers.libapriltag import TagLibrary
from ghost_deblur_ros.markers.tracking import REMEMBERED_FRAMES
from ghost_deblur_ros.pipeline import Pipeline
from ghost_deblur_ros.tools.timing.frames import Frames
from ghost_deblur_ros.tools.timing.measuring import Figure, Plan, median_ms

MANY_TAGS = 40


def figures(frames: Frames, plan: Plan) -> Iterator[Figure]:
    sharp = frames(blurred=False)
    blurred = frames(blurred=True)
    stock = TagLibrary("tag36h11")
    made = partial(Pipeline, device=plan.device)
    timed = partial(median_ms, runs=plan.runs, warm_up=REMEMBERED_FRAMES)
    yield Figure("stock detector", stock_ms := timed(lambda image: stock.find(to_grey(image)), sharp))
    for name, images in (("sharp", sharp), ("blurred", blurred)):
        yield Figure(name, taken := timed(made(), images))
        yield Figure(f"{name}, against the stock detector", taken / stock_ms, "times")
    cases = {
        "blurred, mono": (made(), frames(blurred=True, colour=False)),
        "blurred, 1 tag": (made(), frames(blurred=True, tags=1)),
        f"blurred, up to {MANY_TAGS} tags": (made(), frames(blurred=True, tags=MANY_TAGS)),
        "blurred, gate.method never": (made(gate={"method": "never"}), blurred),
        "sharp, with citrus": (made(citrus=True), sharp),
        "blurred, with citrus": (made(citrus=True), blurred),
    }
    for name, (pipeline, images) in cases.items():
        yield Figure(name, timed(pipeline, images))
