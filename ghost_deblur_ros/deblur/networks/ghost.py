"""Ghost-DeblurGAN's generator (Liu et al., IROS 2022): a feature pyramid over GhostNet."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ghost_deblur_ros.deblur.networks.blocks import conv_bn

# GhostNet 1.0x by pyramid level: (kernel, expanded width, output width, squeeze-excite, stride)
LEVELS = [
    [(3, 16, 16, False, 1), (3, 48, 24, False, 2)],
    [(3, 72, 24, False, 1), (5, 72, 40, True, 2)],
    [(5, 120, 40, True, 1), (3, 240, 80, False, 2)],
    [
        (3, 200, 80, False, 1),
        (3, 184, 80, False, 1),
        (3, 184, 80, False, 1),
        (3, 480, 112, True, 1),
        (3, 672, 112, True, 1),
        (5, 672, 160, True, 2),
    ],
]


def enlarged(x: Tensor, factor: int = 2) -> Tensor:
    return F.interpolate(x, scale_factor=factor, mode="nearest")


class Cheap(nn.Module):
    """Half the channels from a dense convolution, half from a depthwise one on those."""

    def __init__(self, dense: nn.Module, depthwise: nn.Module, outputs: int) -> None:
        super().__init__()
        self.dense, self.depthwise, self.outputs = dense, depthwise, outputs

    def forward(self, x: Tensor) -> Tensor:
        x = self.dense(x)
        both = torch.cat([x, self.depthwise(x)], 1)
        return both[:, : self.outputs] if self.outputs % 2 else both


def backbone_cheap(inputs: int, outputs: int, relu: bool) -> Cheap:
    half = outputs // 2
    return Cheap(conv_bn(inputs, half, 1, relu=relu), conv_bn(half, half, 3, groups=half, relu=relu), outputs)


def decoder_cheap(inputs: int, outputs: int, bias: bool = True) -> Cheap:
    half = (outputs + 1) // 2
    dense = nn.Conv2d(inputs, half, 3, 1, 1, bias=bias)
    return Cheap(dense, nn.Conv2d(half, half, 3, 1, 1, groups=half, bias=bias), outputs)


class SqueezeExcite(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        reduced = int(width / 4 + 2) // 4 * 4
        self.reduce, self.expand = nn.Conv2d(width, reduced, 1), nn.Conv2d(reduced, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x * F.hardsigmoid(self.expand(F.relu(self.reduce(x.mean((2, 3), keepdim=True)))))


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, size: int, expanded: int, outputs: int, excite: bool, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            backbone_cheap(inputs, expanded, relu=True),
            conv_bn(expanded, expanded, size, stride, groups=expanded) if stride > 1 else nn.Identity(),
            SqueezeExcite(expanded) if excite else nn.Identity(),
            backbone_cheap(expanded, outputs, relu=False),
        )
        self.skip: nn.Module = nn.Identity()
        if inputs != outputs or stride > 1:
            self.skip = nn.Sequential(conv_bn(inputs, inputs, size, stride, inputs), conv_bn(inputs, outputs, 1))

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x) + self.skip(x)


class HalfInstanceNorm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.InstanceNorm2d(width // 2, affine=True)

    def forward(self, x: Tensor) -> Tensor:
        normalised, kept = x.chunk(2, 1)
        # Activations reach 8,000, so their variance overflows float16, and without a NaN.
        return torch.cat([self.norm(normalised.float()).to(x.dtype), kept], 1)


def refinement(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(decoder_cheap(inputs, outputs), HalfInstanceNorm(outputs), nn.ReLU())


class Ghost(nn.Module):
    """It normalises by whole-image statistics, so it cannot be run in tiles."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = conv_bn(3, 16, 3, 2, relu=True)
        self.levels, self.laterals, width = nn.ModuleList(), nn.ModuleList(), 16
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
        self.fuse_heads, self.fuse_stem, self.to_rgb = refinement(256, 64), refinement(64, 32), decoder_cheap(32, 3)

    def forward(self, image: Tensor) -> Tensor:
        """(n, 3, h, w) RGB in [-1, 1] in and out; h and w are multiples of 32."""
        x = stem = self.stem(image)
        maps = []
        for level, lateral in zip(self.levels, self.laterals, strict=True):
            x = level(x)
            maps.append(lateral(x))
        for i in (2, 1, 0):
            maps[i] = self.top_down[i](maps[i] + enlarged(maps[i + 1]))
        x = self.fuse_heads(torch.cat([enlarged(self.heads[i](maps[i]), 2**i) for i in (3, 2, 1, 0)], 1))
        x = self.fuse_stem(enlarged(x) + self.lateral_stem(stem))
        return image + torch.tanh(self.to_rgb(enlarged(x)))
