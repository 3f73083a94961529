"""Batches of blurred and sharp training scenes, made on the CPU or the GPU."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.geometry import side_of, transformed
from ghost_deblur_ros.tools.synthesis.backgrounds import random_views
from ghost_deblur_ros.tools.synthesis.blur import camera_paths, expose
from ghost_deblur_ros.tools.synthesis.sampler import Sampler
from ghost_deblur_ros.tools.synthesis.sensor import encoded, record
from ghost_deblur_ros.tools.synthesis.sheets import TEXELS, Sheet, random_sheet


@dataclass(frozen=True)
class Recipe:
    side: int
    marker_sides: tuple[float, float]
    longest_blur: float
    most_blur_per_side: float
    sheets: int


ROLLING_SHARE = 0.25  # of the batches, in which the camera also rolls
WHOLE_FRAMES = Recipe(side=256, marker_sides=(14, 170), longest_blur=48, most_blur_per_side=1.0, sheets=5)
SINGLE_MARKERS = Recipe(side=160, marker_sides=(10, 76), longest_blur=38, most_blur_per_side=0.52, sheets=3)
SMALL_MARKERS = Recipe(side=128, marker_sides=(9, 56), longest_blur=32, most_blur_per_side=0.55, sheets=3)


@dataclass(frozen=True)
class Square:
    scene: int
    quad: Array
    pattern: Array | None  # None for a decoy
    hidden: float  # share of it that is covered or out of view
    weight: float  # lower on a board, so that boards do not crowd out single markers


@dataclass(frozen=True)
class Scenes:
    blurred: Tensor  # (n, c, side, side) in [-1, 1]
    sharp: Tensor
    paper: Tensor  # (n, 1, side, side), 1 on a sheet
    squares: list[Square]


def make_scenes(stock: Tensor, count: int, recipe: Recipe, sampler: Sampler) -> Scenes:
    rng = sampler.rng
    margin = recipe.side // 8
    canvas = recipe.side + 2 * margin
    view = (..., slice(margin, -margin), slice(margin, -margin))
    gamma = torch.where(sampler.chance(0.2, count), 1.0, sampler.uniform(1.6, 2.4, count))
    linear = random_views(stock, count, canvas, sampler).clamp(min=1e-3) ** gamma
    smallest, largest = np.log(recipe.marker_sides)
    typical_sides = np.exp(rng.uniform(smallest, largest, count))
    layers = []
    for _ in range(recipe.sheets):
        sheets = [random_sheet(rng) if rng.random() < 0.65 else Sheet(16) for _ in range(count)]
        placements = [_placement(*each, recipe.side, rng) for each in zip(sheets, typical_sides, strict=True)]
        white, paper = _projected(sheets, placements, canvas, margin, sampler)
        linear = torch.lerp(linear, _lit(white, linear.shape[1], gamma, sampler), paper)
        layers.append((sheets, placements, paper[view]))

    linear = torch.where(sampler.chance(0.3, count), linear.mean(1, keepdim=True), linear)
    linear = linear * torch.where(sampler.chance(0.35, count), sampler.log_uniform(0.15, 1.8, count), 1.0) ** gamma
    longest = np.minimum(typical_sides * recipe.most_blur_per_side, recipe.longest_blur)
    lengths = longest * rng.random(count) ** 1.1 * (rng.random(count) > 0.08)
    rolls = lengths * rng.normal(0, 0.5 / recipe.side, count)
    if rng.random() >= ROLLING_SHARE:
        rolls[:] = 0
    blurred = record(expose(linear, camera_paths(lengths, rng), rolls, sampler)[view], gamma, sampler)
    covered = torch.stack([paper for _, _, paper in layers]).amax(0)
    return Scenes((blurred * 255).round() / 127.5 - 1, encoded(linear[view], gamma) * 2 - 1, covered, _squares(layers))


def _rotation(angle: float) -> Array:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def _placement(sheet: Sheet, typical_side: float, side: int, rng: np.random.Generator) -> Array:
    """The homography from the sheet's texels to the scene's pixels."""
    squash = 1 - 0.7 * rng.random() ** 2.2
    axis = _rotation(rng.uniform(0, np.pi))
    spin = _rotation(rng.normal(0, 0.15) if rng.random() < 0.5 else rng.uniform(0, 2 * np.pi))
    scale = typical_side * np.exp(rng.normal(0, 0.2)) / sheet.marker_texels / np.sqrt(squash)
    tilted = np.eye(3)
    centred = np.eye(3)
    placed = np.eye(3)
    tilted[:2, :2] = axis @ np.diag([squash, 1]) @ axis.T @ spin * scale
    tilted[2, :2] = axis[:, 0] @ spin * np.sqrt(1 - squash**2) * rng.uniform(-1, 1) * min(scale / 300, 0.007)
    centred[:2, 2] = -TEXELS / 2
    placed[:2, 2] = rng.uniform(0.1, 0.9, 2) * side
    return placed @ tilted @ centred


def _projected(
    sheets: list[Sheet], placements: list[Array], canvas: int, margin: int, sampler: Sampler
) -> tuple[Tensor, Tensor]:
    """Each sheet's whiteness and coverage in its scene, with edges one pixel soft."""
    textures = []
    texel_sides = []
    for sheet, placement in zip(sheets, placements, strict=True):
        texel = float(side_of(transformed(placement, TEXELS / 2 + np.array([[0, 0], [1, 0], [1, 1], [0, 1]]))))
        texture = np.dstack([sheet.white, sheet.paper])
        textures.append(cv2.GaussianBlur(texture, (0, 0), 0.3 / texel) if texel < 1 else texture)
        texel_sides.append(max(texel, 1))
    axis = torch.arange(canvas, device=sampler.device) - margin
    inverse = sampler.tensor(np.linalg.inv(placements))[..., None, None]
    rays = inverse[:, :, 0] * axis + (inverse[:, :, 1] * axis[:, None] + inverse[:, :, 2])
    texels = (rays[:, :2] / rays[:, 2:].clamp(min=1e-3)).clamp(0, TEXELS)
    seam = texels.round()
    texels = seam + ((texels - seam) * sampler.tensor(np.array(texel_sides))[:, None, None, None]).clamp(-0.5, 0.5)
    grid = (texels * (2 / TEXELS) - 1).permute(0, 2, 3, 1)
    sampled = F.grid_sample(sampler.tensor(np.stack(textures).transpose(0, 3, 1, 2)), grid, align_corners=False)
    return sampled[:, :1], sampled[:, 1:]


def _lit(white: Tensor, channels: int, gamma: Tensor, sampler: Sampler) -> Tensor:
    count = len(white)
    ramp = torch.linspace(-1, 1, white.shape[-1], device=white.device)
    light = (sampler.uniform(0.35, 1.05, count) * sampler.uniform(0.92, 1.08, count, channels)) ** gamma
    light = (
        light * (1 + ramp * sampler.uniform(-0.4, 0.4, count)) * (1 + ramp[:, None] * sampler.uniform(-0.4, 0.4, count))
    )
    ink = torch.where(
        sampler.chance(0.12, count), sampler.uniform(0.03, 0.7, count, channels), sampler.uniform(0.03, 0.45, count)
    )
    return light * (ink**gamma + white * (1 - ink**gamma))


def _squares(layers: list[tuple[list[Sheet], list[Array], Tensor]]) -> list[Square]:
    squares = []
    above = np.zeros(layers[0][2][:, 0].shape, np.float32)
    side = above.shape[-1]
    for sheets, placements, paper in reversed(layers):
        for scene, (sheet, placement) in enumerate(zip(sheets, placements, strict=True)):
            if not sheet.squares:
                continue
            quads = transformed(placement, np.array([quad for quad, _ in sheet.squares]))
            probes = np.concatenate([quads, (quads + quads.mean(1, keepdims=True)) / 2], 1).round().astype(int)
            seen = probes.clip(0, side - 1)
            hidden = np.maximum(above[scene, seen[..., 1], seen[..., 0]], (seen != probes).any(2)).mean(1)
            weight = len(quads) ** -0.6
            squares += [
                Square(scene, quad, pattern, share, weight)
                for quad, (_, pattern), share in zip(quads, sheet.squares, hidden, strict=True)
                if share < 1
            ]
        above = np.maximum(above, paper[:, 0].cpu().numpy())
    return squares
