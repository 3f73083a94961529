"""GhostNet's layers (Han et al., CVPR 2020), which `ghost` and `agg` share."""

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


class Cheap(nn.Module):
    """Half the channels from a dense convolution, half from a depthwise one on those."""

    def __init__(self, dense: nn.Module, depthwise: nn.Module, outputs: int) -> None:
        super().__init__()
        self.dense = dense
        self.depthwise = depthwise
        self.outputs = outputs

    def forward(self, x: Tensor) -> Tensor:
        return self.completed(self.dense(x))

    def completed(self, dense: Tensor) -> Tensor:
        both = torch.cat([dense, self.depthwise(dense)], 1)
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
        self.reduce = nn.Conv2d(width, reduced, 1)
        self.expand = nn.Conv2d(reduced, width, 1)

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
