"""The restorers of the second look, for crops that hold one marker."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ghost_deblur_ros.deblur.networks.blocks import UNet, depth_to_space
from ghost_deblur_ros.deblur.networks.swift import DEPTHS, WIDTHS, Swift

LOGIT_GAIN = 4.0  # turns a restored brightness in [-1, 1] into a fair first logit


class Zoom(nn.Module):
    """Restores a marker as probabilities, not brightness, so that an unreadable cell shows as doubt."""

    def __init__(self, body: UNet | None = None, margin: int = 12, views: int = 1) -> None:
        """The `margin` of a crop, in pixels, does not count towards its contrast."""
        super().__init__()
        body = body or UNet(WIDTHS, DEPTHS)
        self.stem = nn.Conv2d(views, body.width, 4, 4)
        self.body = body
        self.head = nn.Conv2d(body.width, 2 * 16, 3, 1, 1)
        self._inner = slice(margin, -margin)

    def forward(self, crops: Tensor) -> Tensor:
        """(n, views, side, side) grey in [-1, 1] -> (n, 2, side, side) logits: is white; is inside the marker."""
        middle = crops[:, :, self._inner, self._inner]
        mean = middle.mean((2, 3), keepdim=True)
        spread = ((middle - mean).square().mean((2, 3), keepdim=True) + 1e-4).sqrt()
        crops = ((crops - mean) / (2 * spread)).clamp(-2, 2)
        restored = depth_to_space(self.head(self.body(self.stem(crops))), 4)
        sharpest = crops[:, -1:]
        return LOGIT_GAIN * (restored + torch.cat([sharpest, torch.zeros_like(sharpest)], 1))

    @torch.no_grad()
    def inherit(self, swift: Swift) -> None:
        """Starts as `swift` on a grey picture."""
        self.body.load_state_dict(swift.body.state_dict())
        self.stem.load_state_dict({"weight": swift.stem.weight.sum(1, keepdim=True), "bias": swift.stem.bias})
        for name, own in self.head.named_parameters():
            own.zero_()
            own[::2] = swift.head.get_parameter(name).unflatten(0, (16, 3)).mean(1)


class ZoomHeavy(Zoom):
    """For blur as long as the marker: it also sees the crop deconvolved, and has more layers."""

    def __init__(self) -> None:
        super().__init__(UNet(WIDTHS, (1, 3, 3, 1)), views=2)

    @torch.no_grad()
    def grow_from(self, zoom: Zoom) -> None:
        """Starts as `zoom` on the deconvolved view; the blocks that it adds do nearly nothing yet."""
        state = self.state_dict()
        state |= {name: gain / 100 for name, gain in state.items() if name.endswith("body.1.1.weight")}
        stem = torch.cat([torch.zeros_like(zoom.stem.weight), zoom.stem.weight], 1)
        self.load_state_dict(state | zoom.state_dict() | {"stem.weight": stem})


class ZoomLite(Zoom):
    """For crops of half the side: `Zoom` without its finest level, and with blocks half as wide inside."""

    def __init__(self) -> None:
        super().__init__(UNet(WIDTHS[1:], DEPTHS[1:], narrowing=2), margin=6)

    @torch.no_grad()
    def prune_from(self, zoom: Zoom) -> None:
        body = zoom.body
        coarse = {name: getattr(body, name)[1:] for name in ("encoders", "decoders", "downs", "ups")}
        for name, theirs in coarse.items():
            for own, parent in zip(getattr(self.body, name), theirs, strict=True):
                if isinstance(own, nn.Conv2d):
                    own.load_state_dict(parent.state_dict())
                    continue
                for block, whole in zip(own, parent, strict=True):
                    block.load_state_dict(whole.pruned(block.body[0][0].out_channels))
        # Its stem and first halving are one convolution of 8 px, which is 4 px here.
        stem = zoom.stem.state_dict()
        down = body.downs[0].state_dict()
        kernel = F.conv_transpose2d(down["weight"], stem["weight"], stride=4)
        bias = down["bias"] + down["weight"].sum((2, 3)) @ stem["bias"]
        self.stem.load_state_dict({"weight": 4 * F.avg_pool2d(kernel, 2), "bias": bias})
        for each in self.head.parameters():
            each.zero_()
