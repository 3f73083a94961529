"""The small backbone, the fusion network, and the two as one gate."""

import torch
from torch import Tensor, nn

from ghost_deblur_ros.deblur.networks.blocks import conv_bn

SMALL_LAYERS = ((1, 16, 5, 2), (16, 32, 3, 2), (32, 32, 3, 1), (32, 48, 3, 2), (48, 64, 3, 2))
NOISIEST = 25.0


class SmallBackbone(nn.Module):
    """uint8 (n, h, w, 1) -> (n, 128). One crisp edge shows a crop to be sharp, so it pools by the maximum too."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(*(conv_bn(*layer, relu=True) for layer in SMALL_LAYERS))
        first = self.body.get_parameter("0.0.weight").data
        first -= first.mean((2, 3), keepdim=True)  # blur shows in edges, which brightness would drown at first

    def forward(self, pixels: Tensor) -> Tensor:
        maps = self.body(pixels.permute(0, 3, 1, 2).float() / 127.5 - 1)[:, :, 1:-1, 1:-1]
        return torch.cat([maps.mean((2, 3)), maps.amax((2, 3))], 1)


class Fusion(nn.Module):
    """(n, 2) mean blur probability and noise -> (n, 2) logits of sharp and blurred."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 2))

    def forward(self, evidence: Tensor) -> Tensor:
        return self.layers(2 * evidence / evidence.new_tensor([1, NOISIEST]) - 1)


class WholeGate(nn.Module):
    def __init__(self, classifier: nn.Module) -> None:
        super().__init__()
        self.classifier = classifier
        self.fusion = Fusion()

    def forward(self, crops: Tensor, noise: Tensor) -> Tensor:
        mean = self.classifier(crops).softmax(1)[:, 1].mean(0, keepdim=True)
        return self.fusion(torch.stack([mean, noise], 1)).softmax(1)[:, 1]
