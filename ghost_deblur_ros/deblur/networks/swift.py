"""The cheap whole-frame restorer."""

from torch import Tensor, nn

from ghost_deblur_ros.deblur.networks.blocks import UNet, depth_to_space

WIDTHS = (32, 64, 96, 128)
DEPTHS = (1, 1, 2, 1)


class Swift(nn.Module):
    """A dense U-Net that never computes above quarter resolution and keeps no per-image statistics."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, WIDTHS[0], 4, 4)
        self.body = UNet(WIDTHS, DEPTHS)
        self.head = nn.Conv2d(WIDTHS[0], 3 * 16, 3, 1, 1)

    def forward(self, image: Tensor) -> Tensor:
        """(n, 3, h, w) RGB in [-1, 1] in and out; h and w are multiples of 32."""
        return image + depth_to_space(self.head(self.body(self.stem(image))), 4)
