"""Plots the share of synthetic markers found against blur length and marker size, and prints the size errors."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ghost_deblur_ros import Pipeline
from ghost_deblur_ros.io.pictures import pictures_in, read_picture
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.tools.evaluation.scoring import Score
from ghost_deblur_ros.tools.synthesis.trials import trial

NO_SECOND_LOOK = {"second_look": {"enabled": False}}
SYSTEMS = {  # settings, colour, line
    "stock detector": ({"deblur": False}, "0.35", "-"),
    "swift alone": ({"model": "swift", **NO_SECOND_LOOK}, "tab:blue", "--"),
    "ghost alone": ({"model": "ghost", **NO_SECOND_LOOK}, "tab:orange", "--"),
    "swift and second look (default)": ({"model": "swift"}, "tab:blue", "-"),
    "ghost and second look": ({"model": "ghost"}, "tab:orange", "-"),
}
BLURS = [0, 4, 8, 12, 16, 20, 24, 28, 32, 36, 40]
SIDES = [12, 16, 20, 24, 32, 48, 64, 96]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of backgrounds")
    parser.add_argument("--out", type=Path, default=Path("docs/images/recovery.png"))
    parser.add_argument("--frames", type=int, default=25, help="for each point")
    options = parser.parse_args()
    photos = [read_picture(path) for path in pictures_in(options.photos)[: options.frames]]

    def score(pipeline: Pipeline, side: float, blur: float) -> Score:
        rng = np.random.default_rng([int(side), int(blur)])
        total = Score()
        for photo in photos:
            frame = trial(photo, family(pipeline.settings.family[0]), side, blur, rng, count=6)
            total.add(frame.truth, pipeline(frame.image).markers)
        return total

    figure = Figure(figsize=(10, 3.8), layout="constrained")
    by_blur, by_side = figure.subplots(1, 2, sharey=True)
    for name, (changes, colour, line) in SYSTEMS.items():
        pipeline = Pipeline(**changes)
        style = {"color": colour, "linestyle": line, "marker": ".", "label": name}
        blurs = [score(pipeline, 40, blur) for blur in BLURS]
        sides = [score(pipeline, s, s / 4) for s in SIDES]
        by_blur.plot(BLURS, [each.found_pct for each in blurs], **style)
        by_side.plot(SIDES, [each.found_pct for each in sides], **style)
        print(name, [each.found_pct for each in blurs + sides], "wrong:", sum(each.wrong for each in blurs + sides))
    by_blur.set(xlabel="blur length, px (tags of 40 px)", ylabel="tags found, %")
    by_side.set(xlabel="tag size, px (blur of a quarter of it)", xscale="log")
    by_side.set_xticks(SIDES, map(str, SIDES))
    by_side.minorticks_off()
    figure.legend(*by_blur.get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False)
    figure.savefig(options.out, dpi=100)

    print("median size error, %, at 32, 64 and 128 px; each sharp, and with blur of 0.1 and 0.3 sides")
    for name in ("tag36h11", "aruco_6x6_250", "aruco_4x4_50"):
        pipeline = Pipeline(family=name)
        print(name, [[score(pipeline, s, s * b).median_size_error_pct for b in (0, 0.1, 0.3)] for s in (32, 64, 128)])


if __name__ == "__main__":
    main()
