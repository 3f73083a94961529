"""What the leaf ensemble's training settings file may say."""

from dataclasses import dataclass

from ghost_deblur_ros.core.declaration import setting
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.orchard.leaf_filters import FILTERS

SMALL_BACKBONES = ("efficientnet_b0.ra_in1k", "mobilenetv3_large_100.ra_in1k", "mobilenetv3_small_100.lamb_in1k")


@dataclass(frozen=True)
class LeafTrainingSettings:
    architecture: str = setting("leaf", "Marks the file as the leaf ensemble's.", choices=("leaf",))
    data: str = setting("", "A folder with one folder of pictures for each class.")
    backbones: tuple[str, ...] = setting(SMALL_BACKBONES, "Names in timm, or `torchvision/NAME`.")
    pretrained: bool = setting(True, "Download their ImageNet weights.")
    filter: str = setting("diffusion", "Enhances each picture first.", choices=tuple(FILTERS))
    side: int = setting(224, "Pictures are stretched to this size.", unit="px", within=(32, 1024))
    views: int = setting(3, "Of each picture: itself, and turned, zoomed and mirrored copies.", within=(1, 100))
    tuned_share: float = setting(0.0, "Share of each backbone's layers that learn after its head has.", within=(0, 1))
    steps: int = setting(1000, "Of that tuning, for each member and fold.", within=(1, 1e9))
    batch: int = setting(32, "Pictures per step of it.", within=(2, 4096))
    learning_rate: float = setting(1e-4, "Its peak rate.", within=(0, 1))
    folds: int = setting(5, "Of the cross-validation, which keeps each group of `index.csv` together.", within=(2, 20))
    device: str = setting("auto", "Where to train.", choices=("auto", "cpu", "cuda"))
    seed: int = setting(0, "Fixes the folds and every example.", within=(0, 2**31))

    def __post_init__(self) -> None:
        if not self.backbones:
            raise InputError("backbones is empty; name one, such as resnet18.a1_in1k")
