"""Measures restorers on sharp photos that are blurred along trajectories, and on synthetic tags."""

import argparse
from pathlib import Path

import numpy as np

from ghost_deblur_ros import Restorer
from ghost_deblur_ros.deblur.checkpoint import find_checkpoint
from ghost_deblur_ros.io.pictures import pictures_in, read_picture
from ghost_deblur_ros.tools.evaluation.quality import SevenMetrics, psnr, ssim
from ghost_deblur_ros.tools.synthesis.motion import along_trajectory
from ghost_deblur_ros.tools.training.validation import markers_recovered


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--length", type=float, nargs=2, default=(10, 40), help="of the blur, in pixels")
    parser.add_argument("--count", type=int, default=100, help="photos to use")
    parser.add_argument("--scored", type=int, default=0, help="those of them that get the seven metrics")
    parser.add_argument("--tag-frames", type=int, default=0)
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    photos = map(read_picture, pictures_in(options.photos)[: options.count])
    pairs = [(along_trajectory(photo, rng.uniform(*options.length), rng.random(), rng), photo) for photo in photos]
    seven = SevenMetrics(download=True) if options.scored else None
    for model in ["blurred", *options.models]:
        restore = np.asarray if model == "blurred" else Restorer(model)
        restored = [(restore(blurred), sharp) for blurred, sharp in pairs]
        figures = {metric.__name__: np.mean([metric(*pair) for pair in restored]) for metric in (psnr, ssim)}
        if seven:
            figures["score"] = np.mean([seven(*pair)["score"] for pair in restored[: options.scored]])
        if model != "blurred":
            figures |= markers_recovered(find_checkpoint(model).path, options.tag_frames)
        print(f"{model}:", ", ".join(f"{name} {value:.4g}" for name, value in figures.items()), flush=True)


if __name__ == "__main__":
    main()
