"""What a detector's training settings file may say."""

from dataclasses import dataclass

from ghost_deblur_ros.core.declaration import setting


@dataclass(frozen=True)
class DetectorSettings:
    architecture: str = setting("detector", "Marks the file as a detector's.", choices=("detector",))
    data: str = setting("", "A dataset's YAML, or a folder with `images`, `labels` and `names.txt`.")
    start_from: str = setting("citrus", "The shipped `citrus`, or an earlier run's safetensors; empty is from scratch.")
    folds: int = setting(5, "One group in this many is held out, unless the dataset has `val`.", within=(2, 1000))
    epochs: int = setting(100, "Passes over the pictures and the pasted scenes.", within=(1, 1e5))
    side: int = setting(640, "Pictures are fitted to this size.", unit="px", within=(64, 4096), multiple_of=32)
    detail_side: int = setting(0, "What the model suggests for `citrus.detail_side`.", unit="px", within=(0, 8192))
    batch: int = setting(16, "Pictures per step, before pairing.", within=(2, 4096))
    learning_rate: float = setting(1e-3, "AdamW's peak rate.", within=(0, 1))
    kept_share: float = setting(
        0.0, "The result is a mean with the first weights, which count this much.", within=(0, 1)
    )
    blurred_share: float = setting(0.5, "Share of the pictures that are blurred.", within=(0, 1))
    in_box_share: float = setting(0.2, "Share of those where only the objects are.", within=(0, 1))
    longest_blur: float = setting(0.07, "As a share of `side`.", within=(0.001, 0.5))
    restorer: str = setting("", "A model that restores a third of the blurred pictures.")
    paired: bool = setting(False, "Each step sees its pictures twice, sharp and blurred, in place of `blurred_share`.")
    dfrcp: bool = setting(False, "Plug the dynamic fuzzy robust pyramid into the head.")
    pasted_scenes: int = setting(0, "Scenes of the dataset's ripe fruit, pasted small into foliage.", within=(0, 1e6))
    photos: str = setting("", "A folder of photos that show none of the classes.")
    device: str = setting("auto", "Where to train.", choices=("auto", "cpu", "cuda"))
    seed: int = setting(0, "Fixes the split and every example.", within=(0, 2**31 - 2))
