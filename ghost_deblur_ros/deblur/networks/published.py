"""Ghost-DeblurGAN as its authors publish and run it: their file's keys, their padding and their normalisation."""

import re
from collections.abc import Callable
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.deblur.networks.ghost import Ghost
from ghost_deblur_ros.deblur.networks.ghostnet import LEVELS
from ghost_deblur_ros.deblur.networks.torch_files import read_tensors

HALF_LEVEL = 0.5 / 127.5  # their zero is the grey level 127.5, and the engines' is 128
BLOCK = 32
RENAMED: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"^fpn\.enc0": "stem",
    r"^fpn\.enc(\d)\.(\d)\.(\d)": lambda m: (
        f"levels.{int(m[1]) - 1}.{int(m[3]) if m[2] == '0' else len(LEVELS[int(m[1]) - 1]) - 1}"
    ),
    r"ghost1": "body.0",
    r"conv_dw": "body.1.0",
    r"bn_dw": "body.1.1",
    r"se\.conv_": "body.2.",
    r"ghost2": "body.3",
    r"shortcut\.(\d)": lambda m: "skip.{}.{}".format(*divmod(int(m[1]), 2)),
    r"^fpn\.td(\d)": lambda m: f"top_down.{3 - int(m[1])}",
    r"^fpn\.lateral0": "lateral_stem",
    r"^fpn\.lateral(\d)": lambda m: f"laterals.{int(m[1]) - 1}",
    r"^head(\d)\.block(\d)": lambda m: f"heads.{int(m[1]) - 1}.{2 * int(m[2])}",
    r"^smooth2": "fuse_stem",
    r"^smooth": "fuse_heads",
    r"^final": "to_rgb",
    r"instance_norm": "norm",
    r"primary_conv": "dense",
    r"cheap_operation": "depthwise",
    r"^(?!levels)(.*(?:dense|depthwise))\.0": r"\1",
}
UNUSED = re.compile(r"fpn\.features\.|running_mean|running_var|num_batches_tracked")  # copies, and statistics


class Published(Ghost):
    """They infer in training mode, so every batch norm takes the statistics of the one image."""

    def __init__(self) -> None:
        super().__init__()
        for block in list(self.modules()):
            if isinstance(block, nn.Sequential) and isinstance(norm := block[1], nn.BatchNorm2d):
                block[1] = nn.InstanceNorm2d(norm.num_features, affine=True)

    def forward(self, image: Tensor) -> Tensor:
        """Takes any size: they pad with zeros to the next multiple of 32, by a whole block if it is one already."""
        height, width = image.shape[2:]
        padded = F.pad(image + HALF_LEVEL, (0, BLOCK - width % BLOCK, 0, BLOCK - height % BLOCK))
        restored = super().forward(padded)[:, :, :height, :width].clamp(-1, 1)
        return (torch.floor((restored + 1) * 127.5) - 128) / 127.5


def read_published(path: Path) -> dict[str, Tensor]:
    try:
        tensors = read_tensors(path, "model")
        named = {key.removeprefix("module."): tensor.float() for key, tensor in tensors.items()}
    except Exception as error:  # a damaged or foreign pickle raises almost anything
        raise InputError(
            f"{path} is not a Ghost-DeblurGAN checkpoint of plain tensors under the key 'model'"
        ) from error
    return {_renamed(key): tensor for key, tensor in named.items() if not UNUSED.search(key)}


def _renamed(key: str) -> str:
    for pattern, replacement in RENAMED.items():
        key = re.sub(pattern, replacement, key)
    return key
