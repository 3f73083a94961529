"""The restorer of the second look, for crops that hold one marker."""

import torch
from torch import Tensor, nn

from ghost_deblur_ros.deblur.networks.blocks import UNet, depth_to_space
from ghost_deblur_ros.deblur.networks.swift import DEPTHS, WIDTHS, Swift

LOGIT_GAIN = 4.0  # turns a restored brightness in [-1, 1] into a fair first logit


class Zoom(nn.Module):
    """Restores a marker as probabilities, not brightness, so that an unreadable cell shows as doubt."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(1, WIDTHS[0], 4, 4)
        self.body = UNet(WIDTHS, DEPTHS)
        self.head = nn.Conv2d(WIDTHS[0], 2 * 16, 3, 1, 1)

    def forward(self, crops: Tensor) -> Tensor:
        """(n, 1, 96, 96) grey in [-1, 1] -> (n, 2, 96, 96) logits: is white; is inside the marker."""
        middle = crops[:, :, 12:-12, 12:-12]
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
