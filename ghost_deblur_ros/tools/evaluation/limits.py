"""Names what limits a run in real time, the gravest first, each with its cure."""

import math
from dataclasses import dataclass

import numpy as np

from ghost_deblur_ros.settings import Settings
from ghost_deblur_ros.tools.evaluation.advice import Advice
from ghost_deblur_ros.tools.evaluation.comparison import Comparison

FEW = 0.02  # share of the frames up to which it is a hiccup
MANY = 0.2  # share from which it costs results
BUSY_SHARE = 0.8  # of the period; a stage that takes more cannot catch up after a hiccup
SLOW_PLAYING = 0.9  # of the camera's rate


@dataclass(frozen=True)
class Limit:
    name: str
    text: str
    advice: Advice | None = None


def limits_of(settings: Settings, comparison: Comparison, rate: float, played_rate: float) -> list[Limit]:
    limits = (
        _reading(rate, played_rate),
        _drops(settings, comparison, 1000 / rate),
        _deadline(settings, comparison),
        _restoration(settings, comparison, 1000 / rate),
        _citrus(settings, comparison),
    )
    return [limit for limit in limits if limit]


def _median(comparison: Comparison, column: str) -> float:
    values = comparison[column]
    return float(np.nanmedian(values)) if np.isfinite(values).any() else math.nan


def _reading(rate: float, played_rate: float) -> Limit | None:
    if played_rate > SLOW_PLAYING * rate:
        return None
    text = (
        f"The input could be read at only {played_rate:.1f} Hz, not {rate:.1f}, so the camera will be harder to follow."
    )
    return Limit("reading the input", text)


def _drops(settings: Settings, comparison: Comparison, period: float) -> Limit | None:
    if (share := comparison["dropped_with"].mean()) <= FEW:
        return None
    stock, ours, poses = (_median(comparison, name) for name in ("markers_without_ms", "markers_ms", "poses_ms"))
    dropped = f"{share:.0%} of the frames were dropped: the camera gives one every {period:.0f} ms, and"
    if stock > BUSY_SHARE * period:
        why = f"the stock detector alone takes {stock:.0f} ms"
        limit = f"{dropped} {why}. Lower the camera's rate or size"
        if all(name.startswith("aruco") for name in settings.family):
            return Limit("the stock detector", f"{limit}.", None)
        decimate = min(math.ceil(settings.detector.decimate * math.sqrt(stock / (BUSY_SHARE * period))), 16)
        advice = Advice("detector.decimate", float(decimate), f"{why}; the second look then finds the small tags")
        return Limit("the stock detector", f"{limit}, or raise detector.decimate.", advice)
    if settings.second_look.thorough:
        why = f"a full search takes {ours:.0f} ms"
        return Limit("the thorough search", f"{dropped} {why}.", Advice("second_look.thorough", False, why))
    cure = "Give the nodes more of the machine, or lower the camera's rate"
    return Limit("the processor", f"{dropped} markers take {ours:.0f} ms and poses {poses:.0f} ms. {cure}.")


def _deadline(settings: Settings, comparison: Comparison) -> Limit | None:
    if (share := comparison["cut_short"][comparison["dropped_with"] == 0].mean()) < MANY:
        return None
    return Limit(
        "the second look's time",
        f"In {share:.0%} of the frames, the deadline or second_look.max_crops ({settings.second_look.max_crops}) left "
        "places for the next frame. A lower rate gives each frame more time; without --realtime, you see all there is.",
    )


def _restoration(settings: Settings, comparison: Comparison, period: float) -> Limit | None:
    blurred = comparison["blurred"] == 1
    if not (settings.deblur and blurred.any()) or (share := 1 - comparison["restored"][blurred].mean()) < MANY:
        return None
    taken = _median(comparison, "deblur_ms")
    bound = f"max_delay is {1000 * settings.max_delay:.0f} ms"
    if taken < 1000 * settings.max_delay:
        bound = f"the camera gives a frame every {period:.0f} ms"
    cause = f"a restoration takes {taken:.0f} ms here, and {bound}" if math.isfinite(taken) else bound
    return Limit(
        "restoring whole frames",
        f"{share:.0%} of the blurred frames left raw on image_restored: {cause}. Markers do not wait for it. For more, "
        "use model swift, a GPU or a smaller image.",
    )


def _citrus(settings: Settings, comparison: Comparison) -> Limit | None:
    if (share := np.isnan(comparison["objects_with"]).mean()) < MANY:
        return None
    why = f"the fruit detector had no time for {share:.0%} of the frames"
    advice = Advice("priority", "fruit", why) if settings.priority == "markers" else None
    return Limit("the fruit detector", f"{why.capitalize()}. Lower the camera's rate or citrus.detail_side.", advice)
