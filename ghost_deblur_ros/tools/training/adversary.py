"""DeblurGAN-v2's double-scale discriminator and its relativistic least-squares loss."""

import torch
from torch import Tensor, nn

PATCH_LAYERS = 3  # which see 70 px
WHOLE_IMAGE_LAYERS = 5  # which see 286 px


def _critic(halvings: int) -> nn.Sequential:
    widths = [min(64 * 2**level, 512) for level in range(halvings + 1)]
    layers: list[nn.Module] = [nn.Conv2d(3, widths[0], 4, 2, 2), nn.LeakyReLU(0.2)]
    for level, width in enumerate(widths[1:], 1):
        conv = nn.Conv2d(widths[level - 1], width, 4, 2 if level < halvings else 1, 2)
        layers += [conv, nn.InstanceNorm2d(width), nn.LeakyReLU(0.2)]
    return nn.Sequential(*layers, nn.Conv2d(widths[-1], 1, 4, 1, 2))


class Discriminator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.critics = nn.ModuleList(map(_critic, (PATCH_LAYERS, WHOLE_IMAGE_LAYERS)))

    def forward(self, wanted_real: Tensor, wanted_fake: Tensor) -> Tensor:
        """The loss of whoever wants the first batch to score above the second."""
        losses = [relativistic_least_squares(critic(wanted_real), critic(wanted_fake)) for critic in self.critics]
        return torch.stack(losses).mean()


def relativistic_least_squares(real: Tensor, fake: Tensor) -> Tensor:
    real = real.float()
    fake = fake.float()
    return ((real - fake.mean() - 1).square().mean() + (fake - real.mean() + 1).square().mean()) / 2
