"""Pretrained networks, by their names in timm or torchvision."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor, nn

from ghost_deblur_ros.core.errors import InputError, one_line
from ghost_deblur_ros.tools.extras import optional

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_SPREAD = (0.229, 0.224, 0.225)


@contextmanager
def _fetching(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # an unknown name, or any of the ways in which a download fails
        raise InputError(f"the backbone '{name}' cannot be had: {one_line(error)[:200]}") from error


def timm_model(name: str, pretrained: bool = True, **options: Any) -> Any:
    timm = optional("timm")
    with _fetching(name):
        return timm.create_model(name, pretrained=pretrained, **options)


def torchvision_model(name: str, pretrained: bool = True) -> Any:
    models = optional("torchvision.models")
    with _fetching(name):
        return models.get_model(name, weights="DEFAULT" if pretrained else None)


def standardised(
    rgb: Tensor, mean: tuple[float, ...] = IMAGENET_MEAN, spread: tuple[float, ...] = IMAGENET_SPREAD
) -> Tensor:
    """From (n, 3, h, w) in [0, 1]."""
    return (rgb - rgb.new_tensor(mean)[:, None, None]) / rgb.new_tensor(spread)[:, None, None]


class Backbone(nn.Module):
    """uint8 (n, h, w, 1 or 3), grey or RGB -> (n, features). A name in torchvision starts with `torchvision/`.

    Only the last `tuned_share` of its layers learn.
    """

    def __init__(self, name: str, *, pretrained: bool, tuned_share: float, dropout: float = 0.0) -> None:
        super().__init__()
        self._statistics: tuple[tuple[float, ...], ...] = IMAGENET_MEAN, IMAGENET_SPREAD
        if name.startswith("torchvision/"):
            self.body = torchvision_model(name.removeprefix("torchvision/"), pretrained)
            last = [path for path, layer in self.body.named_modules() if isinstance(layer, nn.Linear | nn.Conv2d)][-1]
            self.body.set_submodule(last, nn.Identity())
        else:
            self.body = timm_model(name, pretrained, num_classes=0, drop_rate=dropout)
            self._statistics = self.body.pretrained_cfg["mean"], self.body.pretrained_cfg["std"]
        layers = [layer for layer in self.body.modules() if list(layer.parameters(recurse=False))]
        self._frozen = layers[: round(len(layers) * (1 - tuned_share))]
        for layer in self._frozen:
            for parameter in layer.parameters(recurse=False):
                parameter.requires_grad_(False)

    def train(self, mode: bool = True) -> "Backbone":
        super().train(mode)
        for layer in self._frozen:
            layer.training = False  # or batch norm would still adapt
        return self

    def forward(self, pixels: Tensor) -> Tensor:
        return self.body(standardised(pixels.permute(0, 3, 1, 2).float() / 255, *self._statistics))
