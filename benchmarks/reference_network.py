"""Ghost-DeblurGAN's generator as the paper gives it, with no folding: RGB in [-1, 1] in and out."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

# GhostNet 1.0x, stages 0-7: (kernel, expanded width, output width, squeeze-excite, stride)
GHOSTNET_LEVELS = [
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


def conv_bn(cin: int, cout: int, k: int, stride: int = 1, groups: int = 1, relu: bool = False) -> nn.Sequential:
    conv = nn.Conv2d(cin, cout, k, stride, k // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(cout), nn.ReLU() if relu else nn.Identity())


def up(x: Tensor, factor: int = 2) -> Tensor:
    return F.interpolate(x, scale_factor=factor, mode="nearest")


class Cheap(nn.Module):
    """Half the channels from a dense convolution, half from a depthwise one on those."""

    def __init__(self, dense: nn.Module, depthwise: nn.Module, cout: int) -> None:
        super().__init__()
        self.dense, self.depthwise, self.cout = dense, depthwise, cout

    def forward(self, x: Tensor) -> Tensor:
        x = self.dense(x)
        return torch.cat([x, self.depthwise(x)], 1)[:, : self.cout]


def backbone_cheap(cin: int, cout: int, relu: bool) -> Cheap:
    half = cout // 2
    return Cheap(conv_bn(cin, half, 1, relu=relu), conv_bn(half, half, 3, groups=half, relu=relu), cout)


def decoder_cheap(cin: int, cout: int, bias: bool = True) -> Cheap:
    half = (cout + 1) // 2
    return Cheap(nn.Conv2d(cin, half, 3, 1, 1, bias=bias), nn.Conv2d(half, half, 3, 1, 1, groups=half, bias=bias), cout)


class SqueezeExcite(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        reduced = int(width / 4 + 2) // 4 * 4
        self.reduce, self.expand = nn.Conv2d(width, reduced, 1), nn.Conv2d(reduced, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x * F.hardsigmoid(self.expand(F.relu(self.reduce(x.mean((2, 3), keepdim=True)))))


class Bottleneck(nn.Module):
    def __init__(self, cin: int, k: int, mid: int, cout: int, excite: bool, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            backbone_cheap(cin, mid, relu=True),
            conv_bn(mid, mid, k, stride, groups=mid) if stride > 1 else nn.Identity(),
            SqueezeExcite(mid) if excite else nn.Identity(),
            backbone_cheap(mid, cout, relu=False),
        )
        same = cin == cout and stride == 1
        self.skip = nn.Identity() if same else nn.Sequential(conv_bn(cin, cin, k, stride, cin), conv_bn(cin, cout, 1))

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x) + self.skip(x)


class HalfInstanceNorm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.GroupNorm(width // 2, width // 2)

    def forward(self, x: Tensor) -> Tensor:
        normalised, kept = x.chunk(2, 1)
        return torch.cat([self.norm(normalised), kept], 1)


def refine(cin: int, cout: int) -> nn.Sequential:
    return nn.Sequential(decoder_cheap(cin, cout), HalfInstanceNorm(cout), nn.ReLU())


class GhostGenerator(nn.Module):
    """Ghost-DeblurGAN's generator (Liu et al., IROS 2022). Sides must be multiples of 32."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = conv_bn(3, 16, 3, 2, relu=True)
        self.levels, width = nn.ModuleList(), 16
        for level in GHOSTNET_LEVELS:
            blocks = []
            for k, mid, cout, excite, stride in level:
                blocks.append(Bottleneck(width, k, mid, cout, excite, stride))
                width = cout
            self.levels.append(nn.Sequential(*blocks))
        self.lateral_stem = nn.Conv2d(16, 64, 1, bias=False)
        self.laterals = nn.ModuleList(nn.Conv2d(c, 128, 1, bias=False) for c in (24, 40, 80, 160))
        self.top_down = nn.ModuleList(refine(128, 128) for _ in range(3))
        self.heads = nn.ModuleList(
            nn.Sequential(decoder_cheap(128, 64, False), nn.ReLU(), decoder_cheap(64, 64, False), nn.ReLU())
            for _ in range(4)
        )
        self.fuse_heads, self.fuse_stem, self.to_rgb = refine(256, 64), refine(64, 32), decoder_cheap(32, 3)

    def forward(self, image: Tensor) -> Tensor:
        x = stem = self.stem(image)
        maps = []
        for level, lateral in zip(self.levels, self.laterals, strict=True):
            x = level(x)
            maps.append(lateral(x))
        for i in (2, 1, 0):
            maps[i] = self.top_down[i](maps[i] + up(maps[i + 1]))
        x = self.fuse_heads(torch.cat([up(self.heads[i](maps[i]), 2**i) for i in (3, 2, 1, 0)], 1))
        x = self.fuse_stem(up(x) + self.lateral_stem(stem))
        return image + torch.tanh(self.to_rgb(up(x)))
