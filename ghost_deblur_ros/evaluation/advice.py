"""The parameter file that an evaluation recommends."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from ghost_deblur_ros.evaluation.sweep import Curve
from ghost_deblur_ros.result import Record
from ghost_deblur_ros.settings import PATH_SETTINGS, Settings, changed_settings

WORTHWHILE, LEAST_TAGS = 0.02, 3  # a smaller gain may be chance
MARGIN_OF_DELAY = 1.5


@dataclass(frozen=True)
class Advice:
    setting: str
    value: Any
    reason: str


def advise(settings: Settings, summary: Record, curve: Curve | None, rate: float | None) -> list[Advice]:
    """`rate` is the camera's, if the input has one."""
    if not (curve and curve.ours.any()) or settings.gate.method not in ("laplacian", "learned"):
        return []
    delays, advice, worthwhile = summary["delay_ms"], [], max(WORTHWHILE * curve.ours.max(), LEAST_TAGS)
    now, enough = curve.ours[curve.at_gate], int(np.argmax(curve.ours > curve.ours.max() - worthwhile / 2))
    is_too_slow = rate and "deblur" in delays and delays["in all"]["median"] > 1000 / rate
    if is_too_slow and curve.ours.max() - curve.ours[0] < worthwhile and not summary["citrus"]:
        why = "the pipeline is slower than the camera here, and finds as many tags without restoring whole frames"
        return [Advice("gate.method", "never", f"{why}; leave this out if you use image_restored")]
    if curve.ours[enough] - now >= worthwhile and settings.gate.method == "laplacian":
        factor = 1.02 * float(curve.relative_sharpness[enough - 1])
        name, old, most = (
            ("threshold", settings.gate.threshold, 1e6)
            if settings.gate.threshold
            else ("sensitivity", settings.gate.sensitivity, 10.0)
        )
        why = f"restoring more frames finds {curve.ours[enough]:.0f} tags in the sample instead of {now:.0f}"
        advice.append(Advice(f"gate.{name}", min(round(old * factor, 2), most), why))
    if "deblur" in delays and (needed := MARGIN_OF_DELAY * delays["deblur"]["median"] / 1000) > settings.max_delay:
        why = f"a restoration takes {delays['deblur']['median']:.0f} ms here, and a late one is thrown away"
        advice.append(Advice("max_delay", math.ceil(20 * needed) / 20, why))
    return advice


def parameter_file(settings: Settings, advice: list[Advice]) -> str:
    """The user's own settings with the advice applied, in ROS's layout."""
    values = changed_settings(settings) | {each.setting: each.value for each in advice}
    for name, value in values.items():
        if name in PATH_SETTINGS and Path(value).expanduser().is_file():
            values[name] = str(Path(value).expanduser().resolve())
    notes = [f"{each.setting}: {each.reason}." for each in advice] or [
        "The evaluation found no reason to change a setting."
    ]
    content = {"/**": {"ros__parameters": {"family": settings.family} | values}}
    return "".join(f"# {note}\n" for note in notes) + yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
