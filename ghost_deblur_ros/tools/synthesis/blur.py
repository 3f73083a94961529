"""Motion blur: the mean of a scene along a camera path."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.tools.synthesis.sampler import Sampler

STEPS = 64
STEADY_SHARE = 0.4  # of the paths are nearly straight, as within one short exposure


def camera_paths(lengths: Array, rng: np.random.Generator) -> Array:
    """(n, STEPS) positions x + iy in pixels, centred on the sharp picture, with bends and changes of speed."""
    count = len(lengths)

    def wander(most: float, rarity: int) -> Array:
        return (rng.normal(0, most, (count, STEPS)) * rng.random((count, 1)) ** rarity).cumsum(1)

    bend = np.linspace(-0.5, 0.5, STEPS) * rng.normal(0, 0.9, (count, 1))
    is_steady = rng.random((count, 1)) < STEADY_SHARE
    unrest = np.where(is_steady, 0.2, 1)
    heading = rng.uniform(0, 2 * np.pi, (count, 1)) + unrest * (bend + wander(0.3, 3))
    acceleration = np.linspace(-0.5, 0.5, STEPS) * rng.normal(0, 0.6, (count, 1))
    speed = np.exp(unrest * (acceleration + wander(0.12, 2)))
    paths = (speed / speed.sum(1, keepdims=True) * lengths[:, None] * np.exp(1j * heading)).cumsum(1)
    # Averaged video frames and flickering lamps leave separate ghosts.
    ghosts = np.where(rng.random((count, 1)) < 0.2, rng.integers(3, 12, (count, 1)), STEPS)
    held = np.arange(STEPS) * ghosts // STEPS * (STEPS - 1) // (ghosts - 1)
    paths = np.take_along_axis(paths, held, 1)
    return paths - paths.mean(1, keepdims=True)


def expose(linear: Tensor, paths: Array, rolls: Array, sampler: Sampler) -> Tensor:
    """Blurs (n, c, side, side) linear light, which wraps around at its edges. Rolls are in radians."""
    count, _, side, _ = linear.shape
    spectrum = torch.fft.rfft2(linear)
    slices = 4 if rolls.any() else 1
    total = torch.zeros_like(linear)
    for index, stretch in enumerate(np.split(paths, slices, 1)):
        smeared = torch.fft.irfft2(spectrum * transfer_functions(stretch, side, sampler)[:, None], (side, side))
        if slices > 1:
            angle = rolls * ((index + 0.5) / slices - 0.5)
            cos = np.cos(angle)
            sin = np.sin(angle)
            zero = np.zeros(count)
            turn = sampler.tensor(np.array([[cos, -sin, zero], [sin, cos, zero]]).transpose(2, 0, 1))
            grid = F.affine_grid(turn, list(linear.shape), align_corners=False)
            smeared = F.grid_sample(smeared, grid, padding_mode="border", align_corners=False)
        total += smeared
    return total / slices


def transfer_functions(paths: Array, side: int, sampler: Sampler) -> Tensor:
    """The real Fourier transforms of the paths' kernels."""
    down = _shift_spectra(np.fft.fftfreq(side), paths.imag, sampler)
    across = _shift_spectra(np.fft.rfftfreq(side), paths.real, sampler)
    return down @ across.mT / paths.shape[1]


def _shift_spectra(frequencies: Array, shifts: Array, sampler: Sampler) -> Tensor:
    phase = -2 * torch.pi * sampler.tensor(frequencies)[:, None] * sampler.tensor(shifts)[:, None]
    return torch.complex(phase.cos(), phase.sin())
