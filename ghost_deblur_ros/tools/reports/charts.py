"""The report's charts, as SVG."""

import io
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.io.records import Record
from ghost_deblur_ros.tools.evaluation.comparison import SIDES, Comparison

COLOURS = {"without": "#2b6cb0", "with": "#dd6b20", "neutral": "#4a5568"}
MOST_POINTS = 600
LONG_TRACK = 10
STYLE: Any = {
    "svg.fonttype": "none",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#a0aec0",
    "legend.frameon": False,
}


def charts(summary: Record, comparison: Comparison, truth: Array | None) -> dict[str, str]:
    with matplotlib.rc_context(STYLE):
        figures = {"timeline": _timeline(summary, comparison), "features": _features(summary, comparison)}
        if (curve := summary["gain_curve"]) and any(curve["tags"]):
            figures["gain"] = _gain(curve)
        if any(summary[side]["frames_with_a_pose"] for side in SIDES):
            figures["trajectory"] = _trajectory(summary, comparison, truth)
        return {name: _svg(figure) for name, figure in figures.items()}


def _svg(figure: Figure) -> str:
    stream = io.StringIO()
    figure.savefig(
        stream, format="svg", bbox_inches="tight", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    return stream.getvalue()[stream.getvalue().index("<svg") :]


def _figure(height: float) -> Figure:
    return Figure((9.5, height), constrained_layout=True)


def _binned(values: Array) -> Array:
    """Means over runs of frames, so that the page's size does not grow with the recording."""
    parts = np.array_split(values, min(len(values), MOST_POINTS))
    return np.array([np.nanmean(part) if np.isfinite(part).any() else np.nan for part in parts])


def _time(summary: Record, comparison: Comparison) -> tuple[Array, str]:
    return (comparison["seconds"], "seconds") if summary["rate_hz"] else (comparison["frame"], "picture")


def _point_marker(x: Array) -> str:
    """A short line's points are drawn too, or a single frame would not show."""
    return "o" if len(x) < 30 else ""


def _both_sides(axes: Any, time: Array, comparison: Comparison, column: str, label: str) -> None:
    for side, width in zip(SIDES, (2.6, 1.4), strict=True):  # so that equal lines both show
        values = _binned(comparison[f"{column}_{side}"])
        style = {"marker": _point_marker(time), "color": COLOURS[side], "linewidth": width}
        axes.plot(_binned(time), values, label=f"{side} deblurring", **style)
    axes.set(ylabel=label, ylim=(0, max(axes.get_ylim()[1], 1)))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    _legend(axes)


def _legend(axes: Any) -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncol=3, borderaxespad=0.1)


def _timeline(summary: Record, comparison: Comparison) -> Figure:
    figure = _figure(4.4)
    (time, unit) = _time(summary, comparison)
    above, below = figure.subplots(2, sharex=True)
    x = _binned(time)
    sharpness = _binned(comparison["sharpness"])
    threshold = _binned(comparison["threshold"])
    top = 1.1 * max(sharpness.max(), threshold.max())
    above.fill_between(
        x,
        top * _binned(comparison["restored"]),
        step="mid",
        color=COLOURS["with"],
        alpha=0.18,
        linewidth=0,
        label="restored",
    )
    above.plot(x, sharpness, marker=_point_marker(x), color=COLOURS["neutral"], label="sharpness")
    above.plot(x, threshold, "--", color=COLOURS["neutral"], linewidth=1, label="the gate's threshold")
    above.set(ylabel="sharpness", ylim=(0, top))
    _legend(above)
    has_only_fruit = summary["with"]["objects"] and not summary["with"]["tags"]
    _both_sides(below, time, comparison, *(("objects", "fruit seen") if has_only_fruit else ("tags", "tags seen")))
    below.set_xlabel(unit)
    return figure


def _gain(curve: Record) -> Figure:
    axes = (figure := _figure(2.9)).subplots()
    axes.plot(curve["restored_pct"], curve["tags"], color=COLOURS["with"], label="whole pipeline")
    axes.plot(
        curve["restored_pct"],
        curve["tags_without_second_look"],
        "--",
        color=COLOURS["with"],
        label="without the second look",
    )
    axes.axhline(curve["stock_tags"], color=COLOURS["without"], label="without deblurring")
    axes.axvline(curve["gate_pct"], color=COLOURS["neutral"], linewidth=1, linestyle=":")
    axes.annotate(" the gate ", (curve["gate_pct"], 0), va="bottom", ha="right" if curve["gate_pct"] > 50 else "left")
    axes.set(
        xlabel="% of frames restored, the most blurred first",
        ylabel="tags in the sample",
        ylim=(0, 1.1 * max(curve["tags"])),
    )
    _legend(axes)
    return figure


def _trajectory(summary: Record, comparison: Comparison, truth: Array | None) -> Figure:
    (above, beside) = (figure := _figure(3.8)).subplots(1, 2)
    (time, unit) = _time(summary, comparison)
    if truth is not None:
        above.plot(
            *truth[:: len(truth) // (5 * MOST_POINTS) + 1, :2].T, color=COLOURS["neutral"], linewidth=1, label="truth"
        )
    for side, size in (("with", 7), ("without", 4)):
        path = comparison.path(side)
        known = np.flatnonzero(np.isfinite(path[:, 0]))
        shown = known[:: len(known) // MOST_POINTS + 1]
        style = {"marker": ".", "linestyle": "", "markersize": size, "color": COLOURS[side]}
        above.plot(*path[shown, :2].T, label=side, **style)
        beside.plot(
            time[shown],
            path[shown, 2] if truth is None else 1000 * np.linalg.norm(path - truth, axis=1)[shown],
            **style,
        )
    above.set(xlabel="x, m", ylabel="y, m")
    above.set_aspect("equal", "datalim")
    beside.set(xlabel=unit, ylabel="z, m" if truth is None else "error, mm")
    _legend(above)
    return figure


def _features(summary: Record, comparison: Comparison) -> Figure:
    (left, right) = (figure := _figure(2.9)).subplots(1, 2, gridspec_kw={"width_ratios": (3, 2)})
    (time, unit) = _time(summary, comparison)
    _both_sides(left, time, comparison, "matches", "matches with the frame before")
    left.set_xlabel(unit)
    lengths = np.arange(2, LONG_TRACK + 1)
    for side, shift in zip(SIDES, (-0.2, 0.2), strict=True):
        tracks = summary[side]["tracks_by_length"]
        counts = [sum(count for length, count in tracks.items() if min(length, LONG_TRACK) == each) for each in lengths]
        right.bar(lengths + shift, counts, 0.4, color=COLOURS[side])
    right.set(xlabel="track length in frames", ylabel="tracks", ylim=(0, None), xticks=lengths)
    right.set_xticklabels([*map(str, lengths[:-1]), f"{LONG_TRACK}+"])
    return figure
