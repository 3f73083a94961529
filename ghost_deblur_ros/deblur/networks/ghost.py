"""Ghost-DeblurGAN's generator (Liu et al., IROS 2022): a feature pyramid over GhostNet."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ghost_deblur_ros.deblur.networks.blocks import conv_bn
from ghost_deblur_ros.deblur.networks.folding import convolved_doubled, enlarged, through_doubling, through_lateral
from ghost_deblur_ros.deblur.networks.ghostnet import LEVELS, Bottleneck, decoder_cheap

Halves = tuple[Tensor, Tensor]  # of a map's channels; they stay apart, since splitting and joining costs copies


class HalfInstanceNorm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.InstanceNorm2d(width // 2, affine=True)

    def forward(self, halves: Halves) -> Halves:
        normalised, kept = halves
        # Activations reach 8,000, so their variance overflows float16, and without a NaN.
        return self.norm(normalised.float()).to(kept.dtype), kept


class Ghost(nn.Module):
    """It normalises by whole-image statistics, so it cannot be run in tiles.

    The paper adds or stacks a fine map and an enlarged coarse one, and convolves the result. Here each is convolved
    at its own size and width, with kernels folded from the same weights.
    """

    def __init__(self, normalisation: Callable[[int], nn.Module] = HalfInstanceNorm) -> None:
        super().__init__()

        def refinement(inputs: int, outputs: int) -> Any:
            return nn.Sequential(decoder_cheap(inputs, outputs), normalisation(outputs), nn.ReLU())

        self.stem = conv_bn(3, 16, 3, 2, relu=True)
        self.levels = nn.ModuleList()
        self.laterals = nn.ModuleList()
        width = 16
        for level in LEVELS:
            blocks = []
            for size, expanded, outputs, excite, stride in level:
                blocks.append(Bottleneck(width, size, expanded, outputs, excite, stride))
                width = outputs
            self.levels.append(nn.Sequential(*blocks))
            self.laterals.append(nn.Conv2d(width, 128, 1, bias=False))
        self.lateral_stem = nn.Conv2d(16, 64, 1, bias=False)
        self.top_down = nn.ModuleList(refinement(128, 128) for _ in range(3))
        self.heads = nn.ModuleList(
            nn.Sequential(decoder_cheap(128, 64, False), nn.ReLU(), decoder_cheap(64, 64, False), nn.ReLU())
            for _ in range(4)
        )
        self.fuse_heads = refinement(256, 64)
        self.fuse_stem = refinement(64, 32)
        self.to_rgb = decoder_cheap(32, 3)
        self.frozen_kernels = nn.ParameterDict()

    @property
    def refinements(self) -> dict[str, Any]:
        """In the order in which they run."""
        top_down = {f"level{level}": self.top_down[level] for level in (2, 1, 0)}
        return top_down | {"heads": self.fuse_heads, "stem": self.fuse_stem}

    def freeze(self) -> None:
        """Folds the kernels once, for inference."""
        self.frozen_kernels.update({name: nn.Parameter(each.detach()) for name, each in self._kernels().items()})

    def forward(self, image: Tensor) -> Tensor:
        """(n, 3, h, w) RGB in [-1, 1] in and out; h and w are multiples of 32."""
        return image + self._restore(self.stem(image))[0]

    def _restore(self, stem: Tensor) -> tuple[Tensor, Tensor]:
        """What to add to the image, and the last features, which have half its size."""
        kernels = self.frozen_kernels or self._kernels()
        refinements = self.refinements

        def refined(name: str, fine: Tensor, coarse: Tensor) -> Tensor:
            cheap, normalise, activate = refinements[name]
            dense = F.conv2d(fine, kernels[f"{name}_fine"], cheap.dense.bias, padding=1)
            dense = dense + convolved_doubled(coarse, kernels[f"{name}_coarse"])
            return torch.cat([activate(half) for half in normalise((dense, cheap.depthwise(dense)))], 1)

        x = stem
        maps = [x := level(x) for level in self.levels]
        maps[3] = self.laterals[3](maps[3])
        for level in (2, 1, 0):
            maps[level] = refined(f"level{level}", maps[level], maps[level + 1])
        heads = [head(each) for head, each in zip(self.heads, maps, strict=True)]
        x = refined("heads", heads[0], torch.cat([enlarged(heads[3], 4), enlarged(heads[2]), heads[1]], 1))
        features = refined("stem", stem, x)
        x = convolved_doubled(features, kernels["rgb"]) + self.to_rgb.get_parameter("dense.bias")[:, None, None]
        return torch.tanh(self.to_rgb.completed(x)), features

    def _kernels(self) -> dict[str, Tensor]:
        laterals: dict[str, Any] = {f"level{level}": self.laterals[level] for level in range(3)}
        laterals["stem"] = self.lateral_stem
        kernels = {"rgb": through_doubling(self.to_rgb.get_parameter("dense.weight"))}
        for name, refinement in self.refinements.items():
            kernel = refinement[0].dense.weight
            if name in laterals:
                fine = through_lateral(kernel, laterals[name].weight)
                coarse = kernel
            else:
                coarse, fine = kernel.split([192, 64], 1)
            kernels |= {f"{name}_fine": fine.contiguous(), f"{name}_coarse": through_doubling(coarse).contiguous()}
        return kernels
