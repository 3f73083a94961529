"""Deconvolves training crops with kernels that are as imperfect as the pipeline's."""

import numpy as np
import torch
from torch import Tensor

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.markers.deconvolution import CONTEXT, MIDDLE, Wiener, in_crops
from ghost_deblur_ros.tools.synthesis.blur import transfer_functions
from ghost_deblur_ros.tools.synthesis.sampler import Sampler

UNKNOWN_SHARE = 0.45
STRAIGHTENED_SHARE = 0.35  # of the known kernels; the others keep their bends
WRONG_SHARE = 0.06


def with_deconvolved(contexts: Tensor, paths: Array, quads: Array, sampler: Sampler) -> Tensor:
    """(n, 2, side, side): each crop, and the same deconvolved, or unchanged where no kernel is known."""
    estimates = _estimates(paths, sampler.rng)
    offsets = in_crops(np.stack([estimates.real, estimates.imag], -1), quads) @ [1, 1j]
    wiener = Wiener(torch.fft, sampler.tensor)
    deconvolved = wiener(contexts, transfer_functions(offsets, CONTEXT.side, sampler)[:, None]).round()
    deconvolved = torch.where(sampler.chance(UNKNOWN_SHARE, len(paths)), contexts, deconvolved)
    return torch.cat([contexts, deconvolved], 1)[..., MIDDLE, MIDDLE]


def _estimates(paths: Array, rng: np.random.Generator) -> Array:
    count, steps = paths.shape
    time = np.linspace(-1, 1, steps)
    lines = (paths @ time / (time @ time))[:, None] * time
    lengths = 2 * np.abs(lines[:, :1])
    estimates = np.where(rng.random((count, 1)) < STRAIGHTENED_SHARE, lines, paths)

    def off_by(sigma: float, shape: tuple[int, int] = (count, 1)) -> Array:
        return rng.normal(0, sigma, shape) + 1j * rng.normal(0, sigma, shape)

    error = 1.6 * rng.random((count, 1))
    is_wrong = rng.random((count, 1)) < WRONG_SHARE
    estimates = estimates * np.exp(np.where(is_wrong, off_by(0.5), error * off_by(0.04)))
    bends = off_by(0.03) * time**2 + off_by(0.03) * (time**3 - 0.6 * time)
    estimates = estimates + error * lengths * (bends + off_by(0.012, (count, steps)))
    return estimates - estimates.mean(1, keepdims=True)
