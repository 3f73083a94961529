"""Teaches a backbone to tell blurred crops from sharp ones, and then the fusion network to judge whole pictures."""

from pathlib import Path

import cv2
import numpy as np
import torch
from scipy.special import softmax
from torch import nn

from ghost_deblur_ros.core.device import resolve_device
from ghost_deblur_ros.core.frame import Array, to_grey
from ghost_deblur_ros.gate.learned import CROP_SIDE, evidence_of
from ghost_deblur_ros.io.pictures import pictures_in, read_picture
from ghost_deblur_ros.tools.compiling.tracing import save_graph, traced
from ghost_deblur_ros.tools.synthesis import motion
from ghost_deblur_ros.tools.synthesis.degradation import degraded
from ghost_deblur_ros.tools.synthesis.views import random_view, whole_pictures
from ghost_deblur_ros.tools.training.backbones import Backbone
from ghost_deblur_ros.tools.training.classifying import DROPOUT, Head, balanced, fit, fitted_head, outputs_of
from ghost_deblur_ros.tools.training.gate.networks import SmallBackbone, WholeGate
from ghost_deblur_ros.tools.training.gate.settings import GateTrainingSettings
from ghost_deblur_ros.tools.training.runs import claim

PICTURE_SIDE = 352
MARGIN = 8
OUT_OF_FOCUS_SHARE = 0.1
FUSION_STEPS = 1000
FUSION_RATE = 0.02


def train(settings: GateTrainingSettings, folder: Path) -> Path:
    files = pictures_in(Path(settings.photos).expanduser()) if settings.photos else []
    photos = whole_pictures(map(read_picture, files), settings.generated_backgrounds, PICTURE_SIDE)
    photos = list(map(to_grey, photos))
    rng = np.random.default_rng(settings.seed)
    device = resolve_device(settings.device)
    torch.manual_seed(settings.seed)
    backbone = _backbone(settings)
    claim(folder, settings, free=("device", "photos"))

    def draw() -> tuple[Array, Array]:
        classes = np.arange(settings.batch) % 2
        return np.array([_example(photos, settings.side, bool(kind), rng)[..., None] for kind in classes]), classes

    if settings.tuned_share:
        classifier = nn.Sequential(backbone, Head(outputs_of(backbone, draw()[0], device).shape[1], 2))
        fit(classifier, draw, settings.steps, settings.learning_rate, device)
    else:
        seen = [
            (outputs_of(backbone, crops, device), classes) for crops, classes in (draw() for _ in range(settings.steps))
        ]
        features, classes = map(np.concatenate, zip(*seen, strict=True))
        classifier = nn.Sequential(backbone, fitted_head(features, classes, 2, rng))

    gate = WholeGate(classifier)
    classes = np.arange(settings.fusion_pictures) % 2
    evidence = []
    for kind in classes:
        crops, noise = evidence_of(_example(photos, PICTURE_SIDE, bool(kind), rng))
        evidence.append([softmax(outputs_of(classifier, crops, device), 1)[:, 1].mean(), noise])
    fit(gate.fusion, balanced(np.array(evidence, np.float32), classes, 256, rng), FUSION_STEPS, FUSION_RATE, "cpu")

    inputs = {"crops": torch.zeros(5, CROP_SIDE, CROP_SIDE, 1, dtype=torch.uint8), "noise": torch.zeros(1)}
    lineage = (
        f"{settings.backbone}: {settings.steps * settings.batch:,} crops from {len(files)} photos, seed {settings.seed}"
    )
    save_graph(
        traced(gate.cpu(), inputs, "blurred", {}), folder / "gate.onnx", task="gate", format_version=1, lineage=lineage
    )
    return folder / "gate.onnx"


def _backbone(settings: GateTrainingSettings) -> nn.Module:
    if settings.backbone == "small":
        return SmallBackbone()
    return Backbone(
        settings.backbone, pretrained=settings.pretrained, tuned_share=settings.tuned_share, dropout=DROPOUT
    )


def _example(photos: list[Array], side: int, blurred: bool, rng: np.random.Generator) -> Array:
    """Cameras differ in contrast, in softness and in compression, and most have little noise."""
    view = random_view(photos[rng.integers(len(photos))], side + 2 * MARGIN, rng.uniform(0.8, 1.3), rng)
    contrast = rng.uniform(0.35, 1.1)
    view = cv2.convertScaleAbs(view, alpha=contrast, beta=rng.uniform(0, max(255 * (1 - contrast), 0)))
    view = cv2.GaussianBlur(view, (0, 0), rng.uniform(0.1, 0.55))
    if side == PICTURE_SIDE and rng.random() < OUT_OF_FOCUS_SHARE:  # a sharp subject before a soft background
        subject = cv2.GaussianBlur(
            cv2.circle(
                np.zeros(view.shape, np.float32),
                rng.integers(side // 4, 3 * side // 4, size=2).tolist(),
                side // 5,
                1,
                -1,
            ),
            (0, 0),
            3,
        )
        view = cv2.blendLinear(view, cv2.GaussianBlur(view, (0, 0), rng.uniform(1, 4)), subject, 1 - subject)
    view = degraded(view, blurred, rng, float(rng.choice([3, 17, 25])))
    view = motion.compressed(view, int(rng.integers(60, 98))) if rng.random() < 0.3 else view
    return view[MARGIN:-MARGIN, MARGIN:-MARGIN]
