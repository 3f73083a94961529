"""AGG-DeblurGAN's generator: `ghost`'s pyramid with attention and gated half instance normalisation."""

from collections import OrderedDict

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ghost_deblur_ros.deblur.networks.blocks import conv_bn
from ghost_deblur_ros.deblur.networks.folding import enlarged
from ghost_deblur_ros.deblur.networks.ghost import Ghost, HalfInstanceNorm, Halves

REDUCTION = 16  # of the attention's width; with it the network has the paper's 1.53 M parameters
COARSE_FACTOR = 4
SIDE_MULTIPLE = 32
TRAINED_WINDOW = 128
FIRST_TRUST = 0.6  # in the guide


class Attention(nn.Module):
    """Squeeze and excitation that starts as the identity."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.reduce = nn.Conv2d(width, width // REDUCTION, 1)
        self.expand = nn.Conv2d(width // REDUCTION, width, 1)
        for parameter in self.expand.parameters():
            nn.init.zeros_(parameter)

    def forward(self, halves: Halves) -> Halves:
        means = torch.cat([half.mean((2, 3), keepdim=True) for half in halves], 1)
        first, second = (2 * torch.sigmoid(self.expand(F.relu(self.reduce(means))))).chunk(2, 1)
        return halves[0] * first, halves[1] * second


class GatedHalfInstanceNorm(nn.Module):
    """Equations 2 to 6. It too starts as the identity."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.alpha, self.gamma, self.beta = (
            nn.Parameter(torch.full((width // 2,), first)) for first in (1.0, 0.0, 0.0)
        )

    def forward(self, halves: Halves) -> Halves:
        gated, kept = halves
        modulation = F.instance_norm(gated.float(), weight=self.gamma * self.alpha, bias=1 + self.beta)
        return modulation.to(gated.dtype) * gated, kept


NORMALISATIONS = {"gated": GatedHalfInstanceNorm, "ungated": HalfInstanceNorm, "none": nn.Identity}


class Agg(Ghost):
    """With `coarse_pass`, the same weights first correct the picture at a quarter of its size, where blur is short.

    If `guided`, it takes a Wiener filter's detail as a fourth channel, and decides at each place how much to trust it.
    """

    def __init__(
        self, attention: bool = True, normalisation: str = "gated", coarse_pass: bool = False, guided: bool = False
    ) -> None:
        def layers(width: int) -> nn.Module:
            first = Attention(width) if attention else nn.Identity()
            return nn.Sequential(OrderedDict(attention=first, normalise=NORMALISATIONS[normalisation](width)))

        super().__init__(layers)
        self.variant = {
            "attention": attention,
            "normalisation": normalisation,
            "coarse_pass": coarse_pass,
            "guided": guided,
        }
        if guided:
            self.stem = conv_bn(4, 16, 3, 2, relu=True)
            self.trust = nn.Conv2d(32, 1, 1)
            nn.init.zeros_(self.trust.weight)
            nn.init.constant_(self.trust.get_parameter("bias"), FIRST_TRUST)

    def forward(self, image: Tensor) -> Tensor:
        if self.variant["guided"]:
            return self._guided(F.pad(image, (0, 0, 0, 0, 0, 1)) if image.shape[1] == 3 else image)
        if not self.variant["coarse_pass"]:
            return super().forward(image)
        corrected = image + self._coarse_correction(image)
        if not self.training or min(image.shape[2:]) <= TRAINED_WINDOW:
            return super().forward(corrected)
        # The coarse pass needs a wide view to learn from, and the fine pass, which costs 16 times as much, does not.
        window = trained_window(image)
        restored = corrected.clone()
        restored[window] = super().forward(corrected[window].contiguous(memory_format=torch.channels_last))
        return restored

    def _guided(self, image: Tensor) -> Tensor:
        correction, features = self._restore(self.stem(image))
        return image[:, :3] + correction + enlarged(self.trust(features)) * image[:, 3:]

    def _coarse_correction(self, image: Tensor) -> Tensor:
        small = F.avg_pool2d(image, COARSE_FACTOR)
        height, width = small.shape[2:]
        below, right = ((SIDE_MULTIPLE - side % SIDE_MULTIPLE) % SIDE_MULTIPLE for side in (height, width))
        padded = F.pad(small.float(), (0, right, 0, below), mode="replicate")  # torch 2.5 cannot in float16 on a CPU
        restored = super().forward(padded.to(small.dtype))[:, :, :height, :width]
        return F.interpolate(restored - small, scale_factor=COARSE_FACTOR, mode="bilinear")

    @torch.no_grad()
    def inherit(self, ghost: Ghost, images: Tensor) -> None:
        """Starts as `ghost`. Where its normalisation is gone, its mean effect on `images` moves into the weights."""
        seen: dict[nn.Module, Tensor] = {}
        for _, half, _ in ghost.refinements.values():
            half.norm.register_forward_pre_hook(lambda norm, inputs: seen.update({norm: inputs[0]}))
        ghost(images[:, :3])
        own = self.state_dict()
        shared = {name: each for name, each in ghost.state_dict().items() if name in own}
        shared["stem.0.weight"] = F.pad(shared["stem.0.weight"], (0, 0, 0, 0, 0, images.shape[1] - 3))
        self.load_state_dict(own | shared)
        for (cheap, layers, _), (_, half, _) in zip(self.refinements.values(), ghost.refinements.values(), strict=True):
            if isinstance(layers.normalise, HalfInstanceNorm):
                layers.normalise.load_state_dict(half.state_dict())
                continue
            gain = half.norm.weight / seen[half.norm].std((2, 3)).mean(0)
            shift = half.norm.bias / gain - seen[half.norm].mean((0, 2, 3))
            cheap.dense.bias += shift
            cheap.depthwise.bias -= cheap.depthwise.weight.sum((1, 2, 3)) * shift
            if isinstance(layers.normalise, GatedHalfInstanceNorm):
                layers.normalise.beta.add_(gain - 1)
            else:
                cheap.dense.weight *= gain[:, None, None, None]
                cheap.dense.bias *= gain
                cheap.depthwise.weight /= gain[:, None, None, None]


def trained_window(images: Tensor) -> tuple[slice, ...]:
    starts = (max(side - TRAINED_WINDOW, 0) // 2 for side in images.shape[2:])
    return slice(None), slice(None), *(slice(start, start + TRAINED_WINDOW) for start in starts)
