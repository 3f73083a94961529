"""The heat map that proposes places for the second look."""

from torch import Tensor, nn

from ghost_deblur_ros.deblur.networks.blocks import UNet, conv_bn


class Finder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(1, 16, 4, 4), nn.BatchNorm2d(16), nn.Conv2d(16, 32, 4, 2, 1), nn.BatchNorm2d(32), nn.ReLU()
        )
        self.body = UNet((32, 48), (0, 2))
        self.head = nn.Sequential(conv_bn(32, 32, 3, relu=True), nn.Conv2d(32, 8, 1))

    def forward(self, image: Tensor) -> Tensor:
        """(n, 1, h, w) log brightness in [-1, 1] -> (n, 8, h / 8, w / 8): a logit and a `markers.quad_encoding`."""
        return self.head(self.body(self.stem(image)))
