"""Teaches a whole-frame restorer the sharp picture, by its pixels and by VGG's features."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.deblur.guide import NO_DETAIL, wiener_detail
from ghost_deblur_ros.deblur.networks.agg import trained_window
from ghost_deblur_ros.tools.synthesis.sampler import Sampler
from ghost_deblur_ros.tools.synthesis.scenes import Scenes
from ghost_deblur_ros.tools.training.backbones import standardised, timm_model
from ghost_deblur_ros.tools.training.settings import TrainingSettings

MARKER_WEIGHT = 4.0
GUIDED_SHARE = 0.9  # an exported network and a small frame have no guide


def with_guide(scenes: Scenes, sampler: Sampler) -> Scenes:
    """Measured as in use, so that the network meets the filter's real errors."""
    pictures = ((scenes.blurred + 1) * 127.5).round().byte().flip(1).permute(0, 2, 3, 1).contiguous().cpu().numpy()
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        details = (sampler.tensor(np.stack(list(pool.map(wiener_detail, pictures))))[:, None] - NO_DETAIL) / 127.5
    return replace(scenes, blurred=torch.cat([scenes.blurred, details * sampler.chance(GUIDED_SHARE, len(details))], 1))


def examples(scenes: Scenes, view: int, sampler: Sampler) -> tuple[Tensor, ...]:
    """Each view of the same scenes is mirrored another way."""
    axes = [axis for axis, bit in ((2, 1), (3, 2)) if view & bit]
    flipped = (tensor.flip(axes) for tensor in (scenes.blurred, scenes.sharp, scenes.paper))
    return tuple(tensor.mT if view & 4 else tensor for tensor in flipped)


class ContentLoss(nn.Module):
    def __init__(self, settings: TrainingSettings) -> None:
        super().__init__()
        self._settings = settings.loss
        self._has_window = settings.architecture == "agg" and settings.agg.coarse_pass
        self.features = _up_to_conv3_3(settings.loss.vgg) if settings.loss.perceptual_weight else None

    def finished_part(self, images: Tensor) -> Tensor:
        """Where the network has done all its work."""
        return images[trained_window(images)] if self._has_window else images

    def forward(self, *output_sharp_paper: Tensor) -> Tensor:
        output, sharp, paper = map(self.finished_part, output_sharp_paper)
        loss = self._pixel_loss(output, sharp, paper) + (
            self._pixel_loss(*output_sharp_paper) if self._has_window else 0
        )
        loss = self._settings.pixel_weight * loss
        if self._settings.consistency_weight:
            first, second = output.chunk(2)
            loss = loss + self._settings.consistency_weight * F.l1_loss(first, second)
        if self.features:
            seen, wanted = (self.features(standardised((each + 1) / 2)).float() for each in (output, sharp))
            loss = loss + self._settings.perceptual_weight * F.mse_loss(seen, wanted)
        return loss

    def _pixel_loss(self, output: Tensor, sharp: Tensor, paper: Tensor) -> Tensor:
        match self._settings.pixel:
            case "l1":
                return F.l1_loss(output, sharp)
            case "mse":
                return F.mse_loss(output, sharp)
            case "psnr":  # levels off at 36 dB, or plain walls would count most
                return torch.log((output - sharp).square().mean((1, 2, 3)) + 1e-3).mean()
        contrast = sharp.std((1, 2, 3), keepdim=True) + 0.15  # dark scenes count as much as bright ones
        return (((output - sharp).square() + 1e-4).sqrt() * (1 + MARKER_WEIGHT * paper) / contrast).mean()


def _up_to_conv3_3(name: str) -> nn.Module:
    if not name.startswith("vgg"):
        raise InputError(f"loss.vgg must name a VGG, such as vgg16.tv_in1k, not '{name}'")
    layers = timm_model(name).features
    third_block = [index for index, layer in enumerate(layers) if getattr(layer, "out_channels", 0) == 256]
    return layers[: third_block[:3][-1] + 1].eval().requires_grad_(False)
