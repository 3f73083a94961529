"""The stream of training batches. Each is fixed by the seed and its step, so a resumed run sees the same ones."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ghost_deblur_ros.deblur.checkpoint import ARCHITECTURES, find_checkpoint
from ghost_deblur_ros.deblur.networks import load_network
from ghost_deblur_ros.io.pairs import find_pairs
from ghost_deblur_ros.io.pictures import pictures_in, read_picture
from ghost_deblur_ros.tools.synthesis.backgrounds import background_stock
from ghost_deblur_ros.tools.synthesis.printed import sheet_stock
from ghost_deblur_ros.tools.synthesis.sampler import Sampler
from ghost_deblur_ros.tools.synthesis.scenes import NATURAL_FRAMES, RECIPES, Recipe, Scenes, make_scenes
from ghost_deblur_ros.tools.synthesis.views import whole_pictures
from ghost_deblur_ros.tools.training import finder_task, restorer_task
from ghost_deblur_ros.tools.training.pairs import pair_scenes, photo_scenes, with_exposures
from ghost_deblur_ros.tools.training.settings import TrainingSettings
from ghost_deblur_ros.tools.training.zoom_task import ZoomTask

SHEETS = 2000
INTERLEAVED = 6  # batches whose views take turns, so that no two steps in a row see the same scenes


def _task(role: str, settings: TrainingSettings, device: torch.device) -> Any:
    """Makes `examples` of scenes."""
    if role == "restorer":
        return restorer_task
    if role == "finder":
        return finder_task
    teacher = load_network(find_checkpoint(settings.teacher, "zoom")).to(device) if settings.teacher else None
    return ZoomTask(role, device, teacher)


def _recipe(role: str, settings: TrainingSettings) -> Recipe:
    if role != "restorer":
        return RECIPES[role]
    recipe = NATURAL_FRAMES if settings.scenes == "natural" else RECIPES[role]
    exposures = 2 if settings.loss.consistency_weight else 1
    return replace(
        recipe,
        side=settings.side,
        longest_blur=settings.longest_blur,
        exposures=exposures,
        kept_blur=settings.kept_blur,
    )


class Examples:
    def __init__(self, settings: TrainingSettings, rank: int, device: torch.device) -> None:
        traits = ARCHITECTURES[settings.architecture]
        self.task = _task(traits.role, settings, device)
        self._settings = settings
        self._rank = rank
        self._device = device
        self._recipe = _recipe(traits.role, settings)
        self._pairs = find_pairs(Path(settings.pairs).expanduser()) if settings.pairs else []
        files = pictures_in(Path(settings.photos).expanduser()) if settings.photos else []
        photos = map(read_picture, files)
        generated = settings.generated_backgrounds
        if settings.scenes == "photos":
            self._photos = whole_pictures(photos, generated, settings.side)
        else:
            self._stock = background_stock(photos, generated, colour=traits.role == "restorer").to(device)
        self.description = f"{len(files)} photos and {generated} generated pictures"
        if self._pairs:
            self.description += f", with {len(self._pairs)} real pairs"
        if settings.teacher:
            self.description += f", distilled from {Path(settings.teacher).stem}"

    def from_step(self, first: int) -> Iterator[tuple[Tensor, ...]]:
        """Yields the network's input, then what the task's loss compares the output with."""
        held: dict[int, Scenes] = {}
        for step in count(first):
            round_number, turn = divmod(step, INTERLEAVED * self._settings.views)
            view, slot = divmod(turn, INTERLEAVED)
            if view == 0 or slot not in held:
                sampler = self._sampler(0, round_number * INTERLEAVED + slot)
                held[slot] = self._scenes(sampler)
                if self._settings.agg.guided:
                    held[slot] = restorer_task.with_guide(held[slot], sampler)
            yield self.task.examples(held[slot], view, self._sampler(1, step))

    def _sampler(self, purpose: int, number: int) -> Sampler:
        return Sampler(self._settings.seed, self._rank, purpose, number, device=self._device)

    def _scenes(self, sampler: Sampler) -> Scenes:
        settings = self._settings
        exposures = self._recipe.exposures
        count = max(settings.batch // exposures, 1)
        if self._pairs and sampler.rng.random() < settings.pairs_share:
            return with_exposures(pair_scenes(self._pairs, count, settings.side, sampler), exposures, sampler)
        if settings.scenes == "photos":
            scenes = photo_scenes(self._photos, count, settings.side, settings.longest_blur, sampler)
            return with_exposures(scenes, exposures, sampler)
        return make_scenes(self._stock, sheet_stock(SHEETS, self._device), count, self._recipe, sampler)
