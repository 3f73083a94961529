"""Examples without pasted markers: patches of the user's real pairs, or photos blurred along camera paths."""

from pathlib import Path

import cv2
import numpy as np
import torch

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.frame import Array, to_bgr
from ghost_deblur_ros.io.pairs import read_pair
from ghost_deblur_ros.tools.synthesis import motion
from ghost_deblur_ros.tools.synthesis.sampler import Sampler
from ghost_deblur_ros.tools.synthesis.scenes import Scenes
from ghost_deblur_ros.tools.synthesis.views import random_view

ADDED_NOISE = 1.5 / 127.5


def pair_scenes(pairs: list[tuple[Path, Path]], count: int, side: int, sampler: Sampler) -> Scenes:
    return _scenes(
        [_patch(pairs[index], side, sampler.rng) for index in sampler.rng.integers(len(pairs), size=count)], sampler
    )


def photo_scenes(photos: list[Array], count: int, side: int, longest_blur: float, sampler: Sampler) -> Scenes:
    chosen = sampler.rng.integers(len(photos), size=count)
    return _scenes([_blurred_view(photos[index], side, longest_blur, sampler.rng) for index in chosen], sampler)


def with_exposures(scenes: Scenes, exposures: int, sampler: Sampler) -> Scenes:
    """A picture has one exposure, so the others are that with more noise."""
    noisy = [scenes.blurred + ADDED_NOISE * sampler.noise(scenes.blurred.shape) for _ in range(exposures - 1)]
    sharp, paper = (each.repeat(exposures, 1, 1, 1) for each in (scenes.sharp, scenes.paper))
    return Scenes(torch.cat([scenes.blurred, *noisy]).clamp(-1, 1), sharp, paper)


def _scenes(patches: list[Array], sampler: Sampler) -> Scenes:
    blurred, sharp = (sampler.tensor(np.stack(patches)[..., ::-1]).permute(1, 0, 4, 2, 3) / 127.5 - 1).unbind()
    return Scenes(blurred, sharp, torch.zeros_like(sharp[:, :1]))


def _patch(pair: tuple[Path, Path], side: int, rng: np.random.Generator) -> Array:
    both = np.stack([to_bgr(image) for image in read_pair(*pair)])
    if min(both.shape[1:3]) < side:
        raise InputError(f"{pair[0]} and {pair[1]} must have at least {side} px a side")
    top, left = rng.integers(np.array(both.shape[1:3]) - side + 1)
    return both[:, top : top + side, left : left + side]


def _blurred_view(photo: Array, side: int, longest_blur: float, rng: np.random.Generator) -> Array:
    margin = side // 16
    sharp = random_view(photo, side + 2 * margin, rng.uniform(0.65, 1.15), rng)
    sharp = cv2.convertScaleAbs(sharp, alpha=rng.uniform(0.75, 1.1))
    blurred = motion.along_trajectory(sharp, longest_blur * rng.random() ** 1.4, rng.random(), rng)
    blurred = motion.with_noise(blurred, 2.5 * rng.random() ** 2, rng)
    if rng.random() < 0.3:
        blurred = motion.compressed(blurred, int(rng.integers(80, 98)))
    return np.stack([blurred, sharp])[:, margin:-margin, margin:-margin]
