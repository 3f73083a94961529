"""The restorers of the second look, for crops that hold one marker."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ghost_deblur_ros.deblur.networks.blocks import UNet, depth_to_space
from ghost_deblur_ros.deblur.networks.swift import DEPTHS, WIDTHS, Swift

LOGIT_GAIN = 4.0  # turns a restored brightness in [-1, 1] into a fair first logit
MARGIN = 12  # px of a full crop that do not count towards its contrast


class Zoom(nn.Module):
    """Restores a marker as probabilities, not brightness, so that an unreadable cell shows as doubt."""

    def __init__(self, first_level: int = 0, narrowing: int = 1) -> None:
        super().__init__()
        self.stem = nn.Conv2d(1, WIDTHS[first_level], 4, 4)
        self.body = UNet(WIDTHS[first_level:], DEPTHS[first_level:], narrowing)
        self.head = nn.Conv2d(WIDTHS[first_level], 2 * 16, 3, 1, 1)
        margin = MARGIN // 2**first_level
        self._inner = slice(margin, -margin)

    def forward(self, crops: Tensor) -> Tensor:
        """(n, 1, side, side) grey in [-1, 1] -> (n, 2, side, side) logits: is white; is inside the marker."""
        middle = crops[:, :, self._inner, self._inner]
        mean = middle.mean((2, 3), keepdim=True)
        spread = ((middle - mean).square().mean((2, 3), keepdim=True) + 1e-4).sqrt()
        crops = ((crops - mean) / (2 * spread)).clamp(-2, 2)
        restored = depth_to_space(self.head(self.body(self.stem(crops))), 4)
        return LOGIT_GAIN * (restored + torch.cat([crops, torch.zeros_like(crops)], 1))

    @torch.no_grad()
    def inherit(self, swift: Swift) -> None:
        """Starts as `swift` on a grey picture."""
        self.body.load_state_dict(swift.body.state_dict())
        self.stem.load_state_dict({"weight": swift.stem.weight.sum(1, keepdim=True), "bias": swift.stem.bias})
        for name, own in self.head.named_parameters():
            own.zero_()
            own[::2] = swift.head.get_parameter(name).unflatten(0, (16, 3)).mean(1)


class ZoomLite(Zoom):
    """For crops of half the side: `Zoom` without its finest level, and with blocks half as wide inside."""

    def __init__(self) -> None:
        super().__init__(first_level=1, narrowing=2)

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
