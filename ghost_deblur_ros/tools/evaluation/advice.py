"""The parameter file that an evaluation recommends."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import yaml

from ghost_deblur_ros.io.records import Record
from ghost_deblur_ros.settings import Settings, changed_settings, files_of
from ghost_deblur_ros.tools.evaluation.sweep import Curve

WORTHWHILE = 0.02  # share of the tags
LEAST_TAGS = 3  # a smaller gain may be chance
MARGIN_OF_DELAY = 1.5


@dataclass(frozen=True)
class Advice:
    setting: str
    value: Any
    reason: str


def advise(settings: Settings, summary: Record, curve: Curve | None) -> list[Advice]:
    delays = summary["delay_ms"]
    advice = []
    # In real time, a restored frame rarely comes soon enough to add tags.
    if curve and settings.gate.method == "laplacian" and not summary["realtime"]:
        advice += _for_the_gate(settings, curve)
    if "deblur" in delays and (needed := MARGIN_OF_DELAY * delays["deblur"]["median"] / 1000) > settings.max_delay:
        why = f"a restoration takes {delays['deblur']['median']:.0f} ms here, and a late one is thrown away"
        advice.append(Advice("max_delay", min(math.ceil(20 * needed) / 20, 600), why))
    return advice


def _for_the_gate(settings: Settings, curve: Curve) -> list[Advice]:
    worthwhile = max(WORTHWHILE * curve.ours.max(), LEAST_TAGS)
    now = curve.ours[curve.at_gate]
    enough = int(np.argmax(curve.ours > curve.ours.max() - worthwhile / 2))
    if curve.ours[enough] - now < worthwhile:
        return []
    factor = 1.02 * float(curve.relative_sharpness[enough - 1])
    why = f"restoring more frames finds {curve.ours[enough]:.0f} tags in the sample instead of {now:.0f}"
    if settings.gate.threshold:
        return [Advice("gate.threshold", min(round(settings.gate.threshold * factor, 2), 1e6), why)]
    return [Advice("gate.sensitivity", min(round(settings.gate.sensitivity * factor, 2), 10.0), why)]


def parameter_file(settings: Settings, advice: list[Advice], limits: list[str]) -> str:
    """The user's own settings with the advice applied, in ROS's layout."""
    values = changed_settings(settings) | {each.setting: each.value for each in advice}
    values |= {name: str(path.resolve()) for name, path in files_of(settings).items() if name in values}
    notes = limits + [f"{each.setting}: {each.reason}." for each in advice]
    notes = notes or ["The evaluation found no reason to change a setting."]
    content = {"/**": {"ros__parameters": {"family": settings.family} | values}}
    return "".join(f"# {note}\n" for note in notes) + yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
