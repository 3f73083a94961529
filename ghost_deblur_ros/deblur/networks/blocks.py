"""Layers that several networks share."""

from itertools import pairwise

from torch import Tensor, nn


def conv_bn(
    inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1, relu: bool = False
) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU() if relu else nn.Identity())


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        last = conv_bn(width, width, 3)
        nn.init.constant_(last.get_parameter("1.weight"), 0.1)  # starts near the identity
        self.body = nn.Sequential(conv_bn(width, width, 3, relu=True), last)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x)


def depth_to_space(x: Tensor, factor: int) -> Tensor:
    """(n, factor * factor * c, h, w) -> (n, c, factor * h, factor * w), with c varying fastest.

    With channels last in memory this copies long runs, several times faster than `pixel_shuffle`'s order.
    """
    x = x.permute(0, 2, 3, 1)
    n, height, width, depth = x.shape
    rows = x.reshape(n * height, width, factor, depth // factor).transpose(1, 2)
    return rows.reshape(n, height * factor, width * factor, depth // factor**2).permute(0, 3, 1, 2)


class UNet(nn.Module):
    """Residual stages at halving resolutions and back: (n, widths[0], h, w) in and out."""

    def __init__(self, widths: tuple[int, ...], depths: tuple[int, ...]) -> None:
        super().__init__()

        def stages(count: int) -> nn.ModuleList:
            return nn.ModuleList(nn.Sequential(*(Residual(widths[i]) for _ in range(depths[i]))) for i in range(count))

        steps = list(pairwise(widths))
        self.encoders, self.decoders = stages(len(widths)), stages(len(steps))
        self.downs = nn.ModuleList(nn.Conv2d(fine, coarse, 2, 2) for fine, coarse in steps)
        self.ups = nn.ModuleList(nn.Conv2d(coarse, 4 * fine, 1) for fine, coarse in steps)

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for level, down in enumerate(self.downs):
            skips.append(self.encoders[level](x))
            x = down(skips[-1])
        x = self.encoders[-1](x)
        for level in reversed(range(len(skips))):
            x = self.decoders[level](skips[level] + depth_to_space(self.ups[level](x), 2))
        return x
