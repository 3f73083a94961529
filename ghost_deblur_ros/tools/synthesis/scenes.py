"""Batches of blurred and sharp training scenes, made on the CPU or the GPU."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.tools.synthesis import warping
from ghost_deblur_ros.tools.synthesis.backgrounds import random_views
from ghost_deblur_ros.tools.synthesis.blur import camera_paths, expose
from ghost_deblur_ros.tools.synthesis.printed import BLANK, SheetStock, Squares
from ghost_deblur_ros.tools.synthesis.sampler import Sampler
from ghost_deblur_ros.tools.synthesis.sensor import Sensor, gaussian
from ghost_deblur_ros.tools.synthesis.sheets import TEXELS


@dataclass(frozen=True)
class Recipe:
    side: int
    marker_sides: tuple[float, float]
    longest_blur: float
    most_blur_per_side: float
    sheets: int = 3
    sheet_chance: float = 0.65
    blur_exponent: float = 1.1  # of a uniform share of the longest blur; above 1, short blur is commoner
    roll: float = 0.5  # share by which the blur differs between the scene's edges, one standard deviation
    spread: float = 0.4  # of the sheets' middles around the scene's, in its sides
    wraps_around: bool = False  # blur that leaves at one edge comes in at the other; or else that rim is cut off
    good_cameras: float = 0.15  # share
    most_enlargement: float = 2.5  # of a background, which is then no longer sharp
    exposures: int = 1  # of each scene, which differ in their noise
    kept_blur: float = 0.0  # share of the path that the sharp picture keeps, except on markers


ROLLING_SHARE = 0.25  # of the batches, in which the camera also rolls
WHOLE_FRAMES = Recipe(256, (14, 170), longest_blur=48, most_blur_per_side=1.0, sheets=5)
NATURAL_FRAMES = Recipe(
    256,
    (20, 170),
    longest_blur=48,
    most_blur_per_side=10,
    sheets=2,
    sheet_chance=0.25,
    most_enlargement=1.3,
    good_cameras=0.4,
)
RECIPES = {  # by the network's role
    "restorer": WHOLE_FRAMES,
    "finder": Recipe(128, (9, 56), longest_blur=42, most_blur_per_side=1.0, blur_exponent=1.3),
    "zoom": Recipe(160, (10, 76), longest_blur=48, most_blur_per_side=0.7, blur_exponent=1.3),
    "zoom_lite": Recipe(128, (9, 48), longest_blur=32, most_blur_per_side=0.6, blur_exponent=1.2),
    "zoom_heavy": Recipe(
        160,
        (14, 50),
        longest_blur=50,
        most_blur_per_side=1.05,
        blur_exponent=0.7,
        roll=0.1,
        spread=0.3,
        wraps_around=True,
        good_cameras=0.65,
    ),
}


@dataclass(frozen=True, eq=False)
class Scenes:
    blurred: Tensor  # (n, c, side, side) in [-1, 1]
    sharp: Tensor
    paper: Tensor  # (n, 1, side, side), 1 on a sheet


@dataclass(frozen=True, eq=False)
class MarkerScenes(Scenes):
    squares: Squares
    prints: Tensor  # (sheets, 1, TEXELS, TEXELS) whiteness
    paths: Array  # of the camera, x + iy in pixels
    marker_sides: Array  # typical of each scene


def make_scenes(photos: Tensor, stock: SheetStock, count: int, recipe: Recipe, sampler: Sampler) -> MarkerScenes:
    """Further exposures follow the first `count` pictures, in the same order."""
    rng = sampler.rng
    margin = 0 if recipe.wraps_around else recipe.side // 8
    canvas = recipe.side + 2 * margin
    view = (..., slice(margin, canvas - margin), slice(margin, canvas - margin))
    sensor = Sensor(count, recipe.good_cameras, sampler)
    linear = random_views(photos, count, canvas, recipe.most_enlargement, sampler).clamp(min=1e-3) ** sensor.gamma

    smallest, largest = np.log(recipe.marker_sides)
    typical_sides = np.exp(rng.uniform(smallest, largest, count))
    sheets = rng.integers(1, len(stock), (recipe.sheets, count))
    sheets[rng.random(sheets.shape) > recipe.sheet_chance] = BLANK
    texel_sides = typical_sides * np.exp(rng.normal(0, 0.2, sheets.shape)) / stock.marker_texels[sheets]
    placements = _placements(texel_sides, recipe, rng)
    prints = stock.printed(sheets.ravel(), sampler)
    covered = torch.zeros_like(linear[:, :1])
    for layer in zip(prints.split(count), placements, texel_sides, strict=True):
        white, paper = _projected(*layer, canvas, margin, sampler).split(1, 1)
        linear = torch.lerp(linear, _lit(white, linear.shape[1], sensor.gamma, sampler), paper)
        covered = torch.maximum(covered, paper)
    linear = _under_any_light(linear, sensor.gamma, sampler)

    longest = np.minimum(typical_sides * recipe.most_blur_per_side, recipe.longest_blur)
    lengths = longest * rng.random(count) ** recipe.blur_exponent * (rng.random(count) > 0.08)
    rolls = lengths * rng.normal(0, recipe.roll / recipe.side, count) * (rng.random() < ROLLING_SHARE)
    paths = camera_paths(lengths, rng)
    smeared = expose(linear, paths, rolls, sampler)[view]
    blurred = torch.cat([sensor.record(smeared) for _ in range(recipe.exposures)])
    if recipe.kept_blur:
        linear = torch.lerp(expose(linear, recipe.kept_blur * paths, np.zeros(count), sampler), linear, covered)
    return MarkerScenes(
        (blurred * 255).round() / 127.5 - 1,
        (sensor.ideal(linear[view]) * 2 - 1).repeat(recipe.exposures, 1, 1, 1),
        covered[view].repeat(recipe.exposures, 1, 1, 1),
        stock.squares(sheets, placements, recipe.side),
        prints[:, :1],
        paths,
        typical_sides,
    )


def _placements(texel_sides: Array, recipe: Recipe, rng: np.random.Generator) -> Array:
    """The homographies from the sheets' texels to the scenes' pixels."""
    shape: tuple[int, ...] = texel_sides.shape
    squash = 1 - 0.78 * rng.random(shape) ** 1.9
    axis = warping.rotations(rng.uniform(0, np.pi, shape))
    is_upright = rng.random(shape) < 0.5
    spin = warping.rotations(np.where(is_upright, rng.normal(0, 0.15, shape), rng.uniform(0, 2 * np.pi, shape)))
    scale = texel_sides / np.sqrt(squash)
    along_axis = axis.swapaxes(-1, -2) @ spin
    stretch = np.stack([squash * scale, scale], -1)[..., None]
    depth_slope = np.sqrt(1 - squash**2) * rng.uniform(-1, 1, shape) * np.minimum(scale / 300, 0.007)
    centres = (0.5 + recipe.spread * rng.uniform(-1, 1, (*shape, 2))) * recipe.side
    return warping.about(
        TEXELS / 2, axis @ (stretch * along_axis), centres, along_axis[..., 0, :] * depth_slope[..., None]
    )


def _projected(
    prints: Tensor, placements: Array, texel_sides: Array, canvas: int, margin: int, sampler: Sampler
) -> Tensor:
    pixels_per_texel = sampler.tensor(texel_sides)[:, None, None, None]
    prints = gaussian(prints, torch.where(pixels_per_texel < 1, 0.3 / pixels_per_texel, 0.1))  # against aliasing
    to_scene = np.array([[1, 0, -margin], [0, 1, -margin], [0, 0, 1]])
    texels = warping.places(sampler.tensor(np.linalg.inv(placements) @ to_scene), canvas)
    seen = warping.magnified(prints, texels, pixels_per_texel.clamp(min=1))
    return seen * ((texels > 0) & (texels < TEXELS)).all(1, keepdim=True)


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
    return light * torch.lerp(ink**gamma, torch.ones_like(ink), white)


def _under_any_light(linear: Tensor, gamma: Tensor, sampler: Sampler) -> Tensor:
    """Grey, dim or overexposed. What a photo has clipped may have been much brighter, and then leaves streaks."""
    count = len(linear)
    linear = torch.where(sampler.chance(0.3, count), linear.mean(1, keepdim=True), linear)
    glare = sampler.chance(0.25, count) * sampler.uniform(0, 2, count)
    linear = linear * (1 + glare * (5 * linear - 4).clamp(0, 1))
    return linear * torch.where(sampler.chance(0.35, count), sampler.log_uniform(0.15, 1.8, count), 1.0) ** gamma
