"""What a camera does to light: lens softness, clipping, noise, sharpening and compression."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ghost_deblur_ros.tools.synthesis.sampler import Sampler


def gaussian(images: Tensor, sigma: Tensor) -> Tensor:
    count, channels, height, width = images.shape
    taps = torch.exp(-0.5 * (torch.arange(-4, 5, device=images.device) / sigma) ** 2)
    taps = (taps / taps.sum(3, keepdim=True)).repeat_interleave(channels, 0)
    planes = F.pad(images, (4, 4, 4, 4), mode="replicate").flatten(0, 1)[None]
    rows = F.conv2d(planes, taps, groups=count * channels)
    return F.conv2d(rows, taps.mT, groups=count * channels).reshape(count, channels, height, width)


def compressed(images: Tensor, sampler: Sampler) -> Tensor:
    """Quantises the 8x8 cosine transform of the brightness and halves the colour, as codecs do."""
    count, channels, side, _ = images.shape
    k = torch.arange(8.0, device=images.device)
    basis = torch.cos((2 * k + 1) * k[:, None] * torch.pi / 16) * torch.where(k == 0, 0.125, 0.25).sqrt()[:, None]
    luma = images.mean(1, keepdim=True)
    blocks = luma.reshape(count, side // 8, 8, side // 8, 8).transpose(2, 3)
    step = (10 + 7 * (k + k[:, None])) / 255 * sampler.log_uniform(0.02, 0.9, count)[..., None]
    blocks = basis.T @ ((basis @ blocks @ basis.T / step).round() * step) @ basis
    chroma = F.interpolate(F.avg_pool2d(images - luma, 2), scale_factor=2, mode="bilinear") if channels > 1 else 0
    return blocks.transpose(2, 3).reshape(luma.shape) + chroma


def encoded(linear: Tensor, gamma: Tensor) -> Tensor:
    return linear.clamp(1e-6, 1) ** (1 / gamma)


def record(linear: Tensor, gamma: Tensor, sampler: Sampler) -> Tensor:
    """(n, c, side, side) linear light, where 1 saturates the sensor, to the picture in [0, 1]."""
    count = len(linear)
    images = encoded(gaussian(linear, 0.2 + 1.2 * sampler.uniform(0, 1, count) ** 2.5), gamma)
    noise = sampler.noise(images)
    noise = torch.where(sampler.chance(0.6, count), noise[:, :1], noise)
    images = images + noise * sampler.log_uniform(0.002, 0.03, count)
    resampled = 0.2 + sampler.chance(0.4, count) * sampler.uniform(0.1, 0.5, count)  # demosaicing, rectification
    images = gaussian(images, resampled)
    halo = sampler.chance(0.4, count) * sampler.uniform(0, 1.3, count)
    images = images + halo * (images - gaussian(images, sampler.uniform(0.8, 2.0, count)))
    return compressed(images.clamp(0, 1), sampler).clamp(0, 1)
