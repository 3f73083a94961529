"""The user's own blurred and sharp pairs, in the layout of GoPro and YorkTag."""

from pathlib import Path

import numpy as np
import torch

from ghost_deblur_ros.errors import InputError
from ghost_deblur_ros.frame import Array, to_bgr
from ghost_deblur_ros.io.pictures import pictures_in, read_picture
from ghost_deblur_ros.synthesis.dice import Dice
from ghost_deblur_ros.synthesis.scenes import Scenes


def find_pairs(root: Path) -> list[tuple[Path, Path]]:
    pairs = [
        (path, folder.parent / "sharp" / path.name)
        for folder in sorted(root.rglob("blur"))
        for path in pictures_in(folder)
    ]
    if not pairs:
        raise InputError(f"{root} has no `blur` folder beside a `sharp` folder")
    for blurred, sharp in pairs:
        if not sharp.is_file():
            raise InputError(f"{blurred} has no partner {sharp}")
    return pairs


def pair_scenes(pairs: list[tuple[Path, Path]], count: int, side: int, dice: Dice) -> Scenes:
    patches = np.stack([_patch(pairs[index], side, dice.rng) for index in dice.rng.integers(len(pairs), size=count)])
    blurred, sharp = (dice.tensor(patches[..., ::-1]).permute(1, 0, 4, 2, 3) / 127.5 - 1).unbind()
    return Scenes(blurred, sharp, torch.zeros_like(sharp[:, :1]), [])


def _patch(pair: tuple[Path, Path], side: int, rng: np.random.Generator) -> Array:
    blurred_path, sharp_path = pair
    blurred, sharp = to_bgr(read_picture(blurred_path)), to_bgr(read_picture(sharp_path))
    if blurred.shape != sharp.shape or min(sharp.shape[:2]) < side:
        raise InputError(f"{blurred_path} and {sharp_path} must have one size, of at least {side} px a side")
    top, left = rng.integers(np.array(sharp.shape[:2]) - side + 1)
    return np.stack([image[top : top + side, left : left + side] for image in (blurred, sharp)])
