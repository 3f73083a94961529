"""Seeded synthetic scenes that show a quantiser the ranges of any checkpoint's activations."""

from collections.abc import Iterator

import torch

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.markers.crops import CROP_FORMATS
from ghost_deblur_ros.tools.synthesis.backgrounds import background_stock
from ghost_deblur_ros.tools.synthesis.printed import sheet_stock
from ghost_deblur_ros.tools.synthesis.sampler import Sampler
from ghost_deblur_ros.tools.synthesis.scenes import RECIPES, make_scenes
from ghost_deblur_ros.tools.training.finder_task import as_the_finder_sees
from ghost_deblur_ros.tools.training.restorer_task import with_guide
from ghost_deblur_ros.tools.training.zoom_task import ZoomTask

CALIBRATION_BATCHES = 6
CALIBRATION_SHEETS = 60


def calibration_inputs(role: str, is_guided: bool = False) -> Iterator[Array]:
    """What the network is trained on, with channels last."""
    photos = background_stock([], generated=4, colour=role == "restorer")
    sheets = sheet_stock(CALIBRATION_SHEETS, torch.device("cpu"))
    for seed in range(CALIBRATION_BATCHES):
        sampler = Sampler(seed)
        scenes = make_scenes(photos, sheets, 16 if role in CROP_FORMATS else 3, RECIPES[role], sampler)
        if is_guided:
            inputs = with_guide(scenes, sampler).blurred
        elif role in CROP_FORMATS:
            inputs, _ = ZoomTask(role, sampler.device).examples(scenes, 0, sampler)
        else:
            inputs = as_the_finder_sees(scenes.blurred) if role == "finder" else scenes.blurred
        yield inputs.permute(0, 2, 3, 1).contiguous().numpy()
