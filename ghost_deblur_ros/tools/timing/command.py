"""Times the command line from start to exit, once the networks are compiled."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.frame import USUAL_RATE
from ghost_deblur_ros.io.pictures import write_picture
from ghost_deblur_ros.io.video_writing import steady_frames, write_video
from ghost_deblur_ros.tools.timing.frames import Frames
from ghost_deblur_ros.tools.timing.measuring import Figure, Plan, median_ms

VIDEO_FRAMES = 30


def figures(frames: Frames, plan: Plan) -> Iterator[Figure]:
    sharp = frames(blurred=False)[0]
    blurred = frames(blurred=True)[0]
    with TemporaryDirectory() as folder:
        picture = Path(folder, "in.jpg")
        video = Path(folder, "in.avi")
        device = f"--device={plan.device}"
        write_picture(picture, blurred)
        images = [sharp] * (VIDEO_FRAMES // 2) + [blurred] * (VIDEO_FRAMES // 2)
        write_video(video, steady_frames(images, USUAL_RATE), USUAL_RATE)
        commands = {
            "--help": ["--help"],
            "detect, one blurred picture": ["detect", picture, device],
            "restore, one blurred picture": ["restore", picture, Path(folder, "out.jpg"), device],
            f"detect, {VIDEO_FRAMES} frames of which half are blurred": ["detect", video, device],
        }
        for name, arguments in commands.items():
            yield Figure(name, median_ms(_run, [arguments], min(plan.runs, 3), warm_up=int("frames" not in name)))


def _run(arguments: list[str | Path]) -> None:
    finished = subprocess.run([sys.executable, "-m", "ghost_deblur_ros", *arguments], capture_output=True, text=True)
    if finished.returncode:
        raise InputError(finished.stderr.strip())
