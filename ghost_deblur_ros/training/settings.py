"""What a training settings file may say."""

from dataclasses import dataclass

from ghost_deblur_ros.deblur.checkpoint import ARCHITECTURES
from ghost_deblur_ros.declaration import setting


@dataclass(frozen=True)
class TrainingSettings:
    architecture: str = setting("swift", "The network to train.", choices=tuple(ARCHITECTURES))
    start_from: str = setting("", "Shipped weights or a checkpoint to continue from; empty starts from scratch.")
    photos: str = setting("", "A folder of sharp photos to paste markers on and blur.")
    generated_backgrounds: int = setting(60, "Generated pictures to use beside the photos.", within=(1, 10_000))
    pairs: str = setting("", "A folder of real pairs, with `blur` and `sharp` folders at any depth; restorers only.")
    pairs_share: float = setting(0.5, "Share of batches that come from `pairs`.", within=(0, 1))
    steps: int = setting(10_000, "Optimiser steps; the rate falls to zero over the last 40%.", within=(1, 1e9))
    batch: int = setting(32, "Examples per step, in each process.", within=(2, 4096))
    views: int = setting(4, "Steps that each synthesised batch serves, mirrored or cropped anew.", within=(1, 8))
    learning_rate: float = setting(1e-3, "AdamW's peak rate.", within=(0, 1))
    precision: str = setting(
        "auto", "`mixed` is bfloat16; `auto` takes it on a GPU.", choices=("auto", "mixed", "full")
    )
    device: str = setting("auto", "Where to synthesise and train.", choices=("auto", "cpu", "cuda"))
    seed: int = setting(0, "Fixes the first weights and every example.", within=(0, 2**31))
    save_every: int = setting(500, "Steps between saving and validating.", within=(1, 1e9))
    validation_frames: int = setting(60, "Synthetic frames on which recovered markers are counted.", within=(0, 10_000))
