"""An evaluation's figures, as `summary.json` holds them."""

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.io.records import Record
from ghost_deblur_ros.tools.evaluation.comparison import DELAY_COLUMNS, SIDES, Comparison
from ghost_deblur_ros.tools.evaluation.features import LEAST_MATCHES
from ghost_deblur_ros.tools.evaluation.sweep import Curve


def summarise(comparison: Comparison, truth: Array | None, curve: Curve | None) -> Record:
    ids = sorted(
        comparison.ids["with"] | comparison.ids["without"], key=lambda name: (name.partition(":")[0], len(name), name)
    )
    rejected = comparison["tags_rejected"]
    return {
        "frames": len(comparison["frame"]),
        "compared": int(comparison.both_answered.sum()),
        "restored": int(comparison["restored"].sum()),
        **{side: _of_side(comparison, side, truth) for side in SIDES},
        "rejected": {
            "tags": comparison.rejected.total(),
            "frames_with_no_other_tag": int(((rejected > 0) & (rejected == comparison["tags_without"])).sum()),
            "by_id": {name: comparison.rejected[name] for name in ids if name in comparison.rejected},
        },
        "detections_by_id": {name: {side: comparison.ids[side][name] for side in SIDES} for name in ids},
        "delay_ms": {
            stage: figures for stage, column in DELAY_COLUMNS.items() if (figures := _spread(comparison[column]))
        },
        "trajectory_origin": comparison.locate.origin,
        "gain_curve": curve and _of_curve(curve),
    }


def headline(summary: Record) -> str:
    """The gain, what a feature tracker would get, and how many frames went unanswered."""
    without = summary["without"]["dropped"]
    ours = summary["with"]["dropped"]
    frames = _counted(summary["frames"], "frame")
    dropped = ""
    if without or ours:
        frames = f"the {_counted(summary['compared'], 'frame')} that both sides answered"
        dropped = f"Of {summary['frames']:,} frames, {ours:,} were dropped with deblurring and {without:,} without."
    return " ".join(filter(None, [_gain(summary, frames), _feature_gain(summary), dropped]))


def _gain(summary: Record, frames: str) -> str:
    without, ours = summary["without"], summary["with"]
    when = "In real time on this machine, with" if summary["realtime"] else "With"
    if without["tags"] or ours["tags"]:
        return f"{when} deblurring, {frames} gave {_tag_gain(without, ours, summary['rejected'])}"
    if summary["boxes"]:
        *_, before, after = (list(classes.values())[-1]["mAP50-95"] for classes in summary["boxes"].values())
        return f"{when} deblurring, mAP50-95 over {frames} is {after:.3f} instead of {before:.3f}."
    if summary["quality"]:
        before, after, *_ = (row["PSNR"]["mean"] for row in summary["quality"]["rows"].values())
        return f"Restoration takes the PSNR of {frames} from {before:.2f} to {after:.2f} dB."
    if without["objects"] or ours["objects"]:
        return f"{when} deblurring, {frames} gave {_change(ours['objects'], without['objects'], 'fruit detection')}."
    return f"{when} deblurring, {frames} gave no tag of {', '.join(summary['families'])}."


def _feature_gain(summary: Record) -> str:
    """Nothing for separate photos, which share no features."""
    without, ours = (summary[side]["feature_matches"] for side in SIDES)
    if max(without, ours) < LEAST_MATCHES * summary["frames"] / 2:
        return ""
    if not summary["restored"]:
        return f"No frame was restored; neighbouring frames share {_counted(without, 'feature match')}."
    verdict = "" if ours > without else ", so restoration does not help to track features in this recording"
    return f"Neighbouring frames share {_change(ours, without, 'feature match')}{verdict}."


def _tag_gain(without: Record, ours: Record, rejected: Record) -> str:
    """A stock detection that fails our checks is likely a phantom, so losing it is no loss."""
    now = ours["frames_with_a_tag"]
    before = without["frames_with_a_tag"] - rejected["frames_with_no_other_tag"]
    gain = _change(ours["tags"], without["tags"] - rejected["tags"], "tag detection")
    seen = f", and {now:,} of them showed a tag instead of {before:,}" if now != before else ""
    if not rejected["tags"]:
        return f"{gain}{seen}."
    return f"{gain}{seen}. Not counted: {_counted(rejected['tags'], 'stock detection')} that failed our checks."


def _counted(count: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith("ch") else "s")
    return f"{count:,} {noun if count == 1 else plural}"


def _change(ours: int, without: int, noun: str) -> str:
    if ours == without:
        return f"the same {_counted(ours, noun)} as without"
    return f"{_counted(ours, noun)} instead of {without:,}" + (f" ({ours / without - 1:+.0%})" if without else "")


def _of_side(comparison: Comparison, side: str, truth: Array | None) -> Record:
    compared = comparison.both_answered
    tags = comparison[f"tags_{side}"][compared]
    path = comparison.path(side)
    lengths = comparison.tracks[side].lengths
    objects = comparison[f"objects_{side}"][np.isfinite(comparison["objects_with"] + comparison["objects_without"])]
    errors = np.linalg.norm(path - truth, axis=1) if truth is not None else np.zeros(0)
    errors = errors[np.isfinite(errors)]
    return {
        "tags": int(tags.sum()),
        "frames_with_a_tag": int(np.count_nonzero(tags)),
        "longest_gap": _longest_gap(tags, comparison["seconds"][compared]),
        "dropped": int(comparison[f"dropped_{side}"].sum()),
        "objects": int(objects.sum()),
        "counts": comparison.counts[side],
        "frames_with_a_pose": int(np.isfinite(path[:, 0]).sum()),
        "position_error_m": {"median": np.median(errors), "rms": np.sqrt(np.mean(errors**2))} if len(errors) else None,
        "feature_matches": int(comparison[f"matches_{side}"].sum()),
        "mean_track_length": sum(length * count for length, count in lengths.items()) / max(lengths.total(), 1),
        "tracks_by_length": dict(sorted(lengths.items())),
    }


def _longest_gap(tags: Array, seconds: Array) -> Record:
    """The longest run of frames without a tag. It lasts until the next frame."""
    edges = np.flatnonzero(np.diff(np.concatenate([[0], tags == 0, [0]])))
    if not len(edges):
        return {"frames": 0, "seconds": 0.0, "from_seconds": 0.0}
    seconds = np.append(seconds, 2 * seconds[-1] - seconds[-2:][0])
    start, end = max(edges.reshape(-1, 2), key=lambda run: seconds[run[1]] - seconds[run[0]])
    return {"frames": int(end - start), "seconds": seconds[end] - seconds[start], "from_seconds": seconds[start]}


def _spread(values: Array) -> Record:
    values = values[np.isfinite(values)]
    return {"frames": len(values), "median": np.median(values), "p99": np.percentile(values, 99)} if len(values) else {}


def _of_curve(curve: Curve) -> Record:
    return {
        "restored_pct": np.linspace(0, 100, len(curve.ours)).tolist(),
        "tags": curve.ours.astype(int).tolist(),
        "tags_without_second_look": curve.whole_frames_alone.astype(int).tolist(),
        "stock_tags": curve.stock,
        "gate_pct": 100 * curve.at_gate / (len(curve.ours) - 1),
    }
