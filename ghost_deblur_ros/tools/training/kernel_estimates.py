"""Deconvolves training scenes with kernels that are as imperfect as the pipeline's."""

import numpy as np
import torch
from torch import Tensor

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.spectra import GAMMA, gradient_power, taper_of
from ghost_deblur_ros.markers.deconvolution import PENALTY_PER_AREA, wiener
from ghost_deblur_ros.tools.synthesis.blur import transfer_functions
from ghost_deblur_ros.tools.synthesis.sampler import Sampler
from ghost_deblur_ros.tools.synthesis.scenes import MarkerScenes

STRAIGHTENED_SHARE = 0.3  # of the kernels; the others keep their bends
WRONG_SHARE = 0.05
TAPERED_SHARE = 0.1  # of the scenes ring, as at a frame's edge; the others wrap around, as their blur does


def deconvolved(scenes: MarkerScenes, sampler: Sampler) -> Tensor:
    """In grey levels."""
    count, _, side, _ = scenes.blurred.shape
    transfer = transfer_functions(_estimates(scenes.paths, sampler.rng), side, sampler)[:, None]
    taper = torch.where(sampler.chance(TAPERED_SHARE, count), sampler.tensor(taper_of((side, side), side / 6)), 1)
    areas = sampler.tensor(scenes.marker_sides**2)[:, None, None, None]
    penalty = PENALTY_PER_AREA * areas * sampler.tensor(gradient_power((side, side)))
    return wiener(((scenes.blurred + 1) / 2).clamp(min=0) ** GAMMA, taper, transfer, penalty, torch.fft).round()


def _estimates(paths: Array, rng: np.random.Generator) -> Array:
    count, steps = paths.shape
    time = np.linspace(-1, 1, steps)
    lines = (paths @ time / (time @ time))[:, None] * time
    lengths = 2 * np.abs(lines[:, :1])
    estimates = np.where(rng.random((count, 1)) < STRAIGHTENED_SHARE, lines, paths)

    def off_by(sigma: float, shape: tuple[int, int] = (count, 1)) -> Array:
        return rng.normal(0, sigma, shape) + 1j * rng.normal(0, sigma, shape)

    error = rng.random((count, 1)) ** 1.5
    is_wrong = rng.random((count, 1)) < WRONG_SHARE
    estimates = estimates * np.exp(np.where(is_wrong, off_by(0.5), error * off_by(0.04)))
    bends = off_by(0.03) * time**2 + off_by(0.03) * (time**3 - 0.6 * time)
    estimates = estimates + error * lengths * (bends + off_by(0.012, (count, steps)))
    estimates = estimates + rng.random((count, 1)) * off_by(
        0.7, (count, steps)
    )  # px; a marker's kernel holds the lens's blur too
    return estimates - estimates.mean(1, keepdims=True)
