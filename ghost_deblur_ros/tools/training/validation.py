"""Validates weights by what they are for: the markers that the pipeline recovers with them."""

from functools import cache, partial
from pathlib import Path

import numpy as np

from ghost_deblur_ros.deblur.checkpoint import find_checkpoint
from ghost_deblur_ros.deblur.cpu_engine import CpuEngine, CpuNetwork
from ghost_deblur_ros.markers.detector import MarkerDetector
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.markers.second_look import SecondLookNetworks
from ghost_deblur_ros.settings import Settings
from ghost_deblur_ros.tools.evaluation.scoring import Score
from ghost_deblur_ros.tools.synthesis.dead_leaves import dead_leaves
from ghost_deblur_ros.tools.synthesis.trials import Trial, trial

SEED = 10**6  # beyond the generated training backgrounds' seeds


@cache
def _trials(count: int) -> list[Trial]:
    rng = np.random.default_rng(SEED)
    sides = np.exp(rng.uniform(np.log(14), np.log(70), count))
    return [
        trial(dead_leaves(rng, 240, 320), family("tag36h11"), side, side * rng.uniform(0.1, 0.45), rng)
        for side in sides
    ]


def markers_recovered(weights: Path, frames: int) -> dict[str, float]:
    """A restorer is scored without the second look; a network of the second look with the others' weights."""
    if not frames:
        return {}
    checkpoint = find_checkpoint(weights)
    stock = MarkerDetector(Settings())
    if checkpoint.traits.role == "restorer":
        restore = CpuEngine(checkpoint)
        detect = stock
    else:
        networks = {
            role: CpuNetwork(checkpoint if role == checkpoint.traits.role else find_checkpoint(role))
            for role in SecondLookNetworks.ROLES
        }
        restore = None
        detect = MarkerDetector(Settings(), SecondLookNetworks(**networks))
    ours, theirs = Score(), Score()
    for each in _trials(frames):
        theirs.add(each.truth, stock(each.image))
        ours.add(each.truth, detect(each.image, partial(restore, each.image) if restore else None))
    return {"found_pct": ours.found_pct, "stock_found_pct": theirs.found_pct, "wrong": ours.wrong}
