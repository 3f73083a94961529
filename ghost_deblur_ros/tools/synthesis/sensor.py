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


def compressed(images: Tensor, coarseness: Tensor) -> Tensor:
    """Quantises the 8x8 cosine transform of the brightness and halves the colour, as codecs do."""
    count, channels, side, _ = images.shape
    k = torch.arange(8.0, device=images.device)
    basis = torch.cos((2 * k + 1) * k[:, None] * torch.pi / 16) * torch.where(k == 0, 0.125, 0.25).sqrt()[:, None]
    luma = images.mean(1, keepdim=True)
    blocks = luma.reshape(count, side // 8, 8, side // 8, 8).transpose(2, 3)
    step = (10 + 7 * (k + k[:, None])) / 255 * coarseness[..., None]
    blocks = basis.T @ ((basis @ blocks @ basis.T / step).round() * step) @ basis
    chroma = F.interpolate(F.avg_pool2d(images - luma, 2), scale_factor=2, mode="bilinear") if channels > 1 else 0
    return blocks.transpose(2, 3).reshape(luma.shape) + chroma


class Sensor:
    """Another camera for each of `count` pictures. It takes (n, c, side, side) linear light, where 1 saturates."""

    def __init__(self, count: int, good_share: float, sampler: Sampler) -> None:
        """A good camera has the usual gamma, little noise or compression, and does not sharpen."""
        self._sampler = sampler
        is_good = sampler.chance(good_share, count)
        any_gamma = torch.where(sampler.chance(0.2, count), 1.0, sampler.uniform(1.6, 2.4, count))
        self.gamma = torch.where(is_good, sampler.uniform(1.9, 2.4, count), any_gamma)
        self._lens_sigma = 0.2 + 1.2 * sampler.uniform(0, 1, count) ** 2.5
        self._noise = torch.where(is_good, sampler.uniform(0.002, 0.01, count), sampler.log_uniform(0.002, 0.03, count))
        self._is_noise_grey = sampler.chance(0.6, count)
        # Demosaicing and rectification soften the noise too.
        self._resampling_sigma = 0.2 + sampler.chance(0.4, count) * sampler.uniform(0.1, 0.5, count)
        self._halo = (~is_good & sampler.chance(0.4, count)) * sampler.uniform(0, 1.3, count)
        self._halo_sigma = sampler.uniform(0.8, 2.0, count)
        self._coarseness = sampler.log_uniform(0.02, 0.9, count) * torch.where(is_good, 0.3, 1)

    def record(self, linear: Tensor) -> Tensor:
        """The picture in [0, 1], with fresh noise each time."""
        images = self._focused(linear)
        noise = self._sampler.noise(images.shape)
        noise = torch.where(self._is_noise_grey, noise[:, :1], noise)
        return compressed(self._developed(images + noise * self._noise), self._coarseness).clamp(0, 1)

    def ideal(self, linear: Tensor) -> Tensor:
        """Without noise and compression. The lens stays, so that a restorer learns to leave a still frame as it is."""
        return self._developed(self._focused(linear))

    def _focused(self, linear: Tensor) -> Tensor:
        return gaussian(linear, self._lens_sigma).clamp(1e-6, 1) ** (1 / self.gamma)

    def _developed(self, images: Tensor) -> Tensor:
        images = gaussian(images, self._resampling_sigma)
        return (images + self._halo * (images - gaussian(images, self._halo_sigma))).clamp(0, 1)
