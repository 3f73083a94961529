"""What the learned gate's training settings file may say."""

from dataclasses import dataclass

from ghost_deblur_ros.core.declaration import setting


@dataclass(frozen=True)
class GateTrainingSettings:
    architecture: str = setting("gate", "Marks the file as the learned gate's.", choices=("gate",))
    backbone: str = setting("small", "`small` is the shipped one; otherwise a name in timm, or `torchvision/NAME`.")
    pretrained: bool = setting(True, "Download the backbone's ImageNet weights.")
    tuned_share: float = setting(1.0, "Share of its layers that learn; 0 sees each crop only once.", within=(0, 1))
    photos: str = setting("", "A folder of photos that are sharp all over.")
    generated_backgrounds: int = setting(20, "Generated pictures to use beside the photos.", within=(1, 10_000))
    side: int = setting(224, "Of the crops that the backbone learns from.", unit="px", within=(32, 224))
    steps: int = setting(13_000, "Batches of crops.", within=(1, 1e9))
    batch: int = setting(20, "Crops per step.", within=(2, 4096))
    learning_rate: float = setting(1e-4, "AdamW's peak rate.", within=(0, 1))
    fusion_pictures: int = setting(1000, "Whole pictures that the fusion network learns from.", within=(4, 1e6))
    device: str = setting("auto", "Where to train.", choices=("auto", "cpu", "cuda"))
    seed: int = setting(0, "Fixes the first weights and every example.", within=(0, 2**31))
