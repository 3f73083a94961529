"""Layers that several networks share."""

from itertools import pairwise

from torch import Tensor, nn


def conv_bn(
    inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1, relu: bool = False
) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU() if relu else nn.Identity())


class Residual(nn.Module):
    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        last = conv_bn(inner, width, 3)
        nn.init.constant_(last.get_parameter("1.weight"), 0.1)  # starts near the identity
        self.body = nn.Sequential(conv_bn(width, inner, 3, relu=True), last)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x)

    def pruned(self, inner: int) -> dict[str, Tensor]:
        """Its state with only those inner channels that add most to the output."""
        state = self.state_dict()
        outgoing = state["body.1.0.weight"].square().sum((0, 2, 3)).sqrt()
        kept = (state["body.0.1.weight"].abs() * outgoing).topk(inner).indices
        state["body.1.0.weight"] = state["body.1.0.weight"][:, kept]
        return {name: each[kept] if name.startswith("body.0.") and each.ndim else each for name, each in state.items()}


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

    def __init__(self, widths: tuple[int, ...], depths: tuple[int, ...], narrowing: int = 1) -> None:
        """Each residual block is `narrowing` times narrower inside."""
        super().__init__()

        def stages(count: int) -> nn.ModuleList:
            blocks = ([Residual(widths[i], widths[i] // narrowing) for _ in range(depths[i])] for i in range(count))
            return nn.ModuleList(nn.Sequential(*each) for each in blocks)

        self.width = widths[0]
        steps = list(pairwise(widths))
        self.encoders = stages(len(widths))
        self.decoders = stages(len(steps))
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
