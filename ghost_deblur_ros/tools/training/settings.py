"""What a restoration network's training settings file may say."""

from dataclasses import dataclass

from ghost_deblur_ros.core.declaration import setting
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.deblur.checkpoint import ARCHITECTURES, SHIPPED


@dataclass(frozen=True)
class AggSettings:
    attention: bool = setting(True, "Squeeze and excitation in the fusing modules.")
    normalisation: str = setting("gated", "Half instance normalisation.", choices=("gated", "ungated", "none"))
    coarse_pass: bool = setting(False, "Restore at a quarter of the size first; not in the paper.")
    guided: bool = setting(False, "Also take a Wiener filter's result; not in the paper.")


@dataclass(frozen=True)
class LossSettings:
    pixel: str = setting(
        "markers",
        "`markers` is a soft L1 that weighs markers and dark scenes more.",
        choices=("markers", "l1", "mse", "psnr"),
    )
    pixel_weight: float = setting(1.0, "Weight of the pixel loss.", within=(0, 1e3))
    consistency_weight: float = setting(
        0.0, "Weight of the difference between the results for two noisy exposures of a scene.", within=(0, 1e3)
    )
    perceptual_weight: float = setting(0.0, "Weight of the squared error of VGG's conv3_3 features.", within=(0, 1e3))
    vgg: str = setting("vgg19.tv_in1k", "Any VGG of timm, which downloads it.")
    adversarial_weight: float = setting(0.0, "Weight of the relativistic least-squares loss.", within=(0, 1e3))


@dataclass(frozen=True)
class TrainingSettings:
    architecture: str = setting("swift", "The network to train.", choices=SHIPPED)
    start_from: str = setting("", "Shipped weights or a checkpoint to continue from; empty starts from scratch.")
    teacher: str = setting("", "Weights of a `zoom` to distil `zoom_lite` from.")
    scenes: str = setting(
        "markers",
        "`markers` pastes many on the photos, and `natural` few. `photos` blurs them as AGG-DeblurGAN's paper does.",
        choices=("markers", "natural", "photos"),
    )
    side: int = setting(256, "Of a restorer's examples.", unit="px", within=(64, 2048), multiple_of=32)
    longest_blur: float = setting(48.0, "In a restorer's examples.", unit="px", within=(5, 500))
    kept_blur: float = setting(
        0.0, "Share of the blur's length that a restorer is to leave beside markers.", within=(0, 0.5)
    )
    photos: str = setting("", "A folder of sharp photos.")
    generated_backgrounds: int = setting(60, "Generated pictures to use beside the photos.", within=(1, 10_000))
    pairs: str = setting("", "A folder of real pairs, with `blur` and `sharp` folders at any depth; restorers only.")
    pairs_share: float = setting(0.5, "Share of batches that come from `pairs`.", within=(0, 1))
    steps: int = setting(10_000, "Optimiser steps.", within=(1, 1e9))
    minutes: float = setting(
        0.0, "If set, the run also ends after so long, and its schedule follows the clock.", within=(0, 1e6)
    )
    batch: int = setting(32, "Examples per step, in each process.", within=(1, 4096))
    views: int = setting(4, "Steps that each synthesised batch serves, mirrored or cropped anew.", within=(1, 8))
    optimiser: str = setting(
        "adamw", "`adamw` adds weight decay, warm-up and clipping to the papers' `adam`.", choices=("adamw", "adam")
    )
    learning_rate: float = setting(1e-3, "The peak rate.", within=(0, 1))
    decay_from: float = setting(0.6, "Share of the steps after which the rate falls linearly.", within=(0, 0.99))
    final_rate: float = setting(0.0, "The rate at the end.", within=(0, 1))
    frozen_statistics: bool = setting(False, "Keep batch norm's statistics, which small batches would spoil.")
    precision: str = setting(
        "auto", "`mixed` is bfloat16; `auto` takes it on a GPU.", choices=("auto", "mixed", "full")
    )
    device: str = setting("auto", "Where to synthesise and train.", choices=("auto", "cpu", "cuda"))
    seed: int = setting(0, "Fixes the first weights and every example.", within=(0, 2**31))
    save_every: int = setting(500, "Steps between saving and validating.", within=(1, 1e9))
    validation_frames: int = setting(60, "Synthetic frames on which recovered markers are counted.", within=(0, 10_000))
    loss: LossSettings = LossSettings()
    agg: AggSettings = AggSettings()

    def progress(self, step: int, minutes: float) -> float:
        """From 0 to 1."""
        return max(step / self.steps, minutes / self.minutes if self.minutes else 0)

    def __post_init__(self) -> None:
        if self.agg.guided and (self.architecture != "agg" or self.agg.coarse_pass):
            raise InputError("agg.guided needs the architecture agg, without agg.coarse_pass")
        if self.teacher and self.architecture != "zoom_lite":
            raise InputError(f"only zoom_lite learns from a teacher, not '{self.architecture}'")
        if ARCHITECTURES[self.architecture].role != "restorer" and (
            self.pairs or self.scenes != "markers" or self.loss != LossSettings()
        ):
            raise InputError(
                f"pairs, scenes and loss cannot train '{self.architecture}', which needs the markers' corners"
            )
