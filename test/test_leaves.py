import json

import cv2
import numpy as np
import pytest
import torch
from helpers import background, run
from skimage.data import camera

from ghost_deblur_ros.core.files import WEIGHTS
from ghost_deblur_ros.io.groups import folds_of
from ghost_deblur_ros.io.pictures import pictures_in, read_picture, write_picture
from ghost_deblur_ros.orchard.leaf_filters import diffused, hat_filtered
from ghost_deblur_ros.orchard.leaves import LeafClassifier, fuzzy_ranks
from ghost_deblur_ros.tools.evaluation.niqe import niqe
from ghost_deblur_ros.tools.synthesis.motion import with_noise
from ghost_deblur_ros.tools.training.backbones import Backbone
from ghost_deblur_ros.tools.training.classifying import balanced


def test_diffusion_removes_noise_and_keeps_edges():
    clean = np.zeros((40, 40, 3), np.uint8) + np.uint8([60, 160, 90]) * (np.arange(40) >= 20)[:, None] + np.uint8(40)
    result = diffused(with_noise(clean, 5, np.random.default_rng(0))).astype(int)
    assert np.std(result - clean) < 2 and np.abs(result - clean)[:, 19:21].mean() < 2


def test_the_hats_heighten_spots_smaller_than_the_disk():
    image = np.full((40, 60), 100, np.uint8)
    image[10, 10], image[10, 30], image[22:38, 40:56] = 130, 80, 150
    assert [hat_filtered(image)[spot] for spot in ((10, 10), (10, 30), (30, 48), (0, 0))] == [160, 60, 150, 100]


def test_fuzzy_ranks_by_hand():
    half = (1 - np.tanh(0.125)) * (1 - np.exp(-0.125)) / (1 + np.exp(-0.5))
    none = (1 - np.tanh(0.5)) * (1 - np.exp(-0.5)) / 2
    assert fuzzy_ranks(np.array([[1, 0], [0.5, 0.5]])) == pytest.approx([half, none + half])


def test_niqe_rises_with_noise_and_with_blur():
    scene = camera()  # a real photo
    assert niqe(scene) < min(niqe(with_noise(scene, 25, np.random.default_rng(0))), niqe(cv2.blur(scene, (9, 9))))


def test_folds_keep_groups_together_and_batches_are_balanced():
    folds = folds_of([str(number // 3) for number in range(60)], 5, 0)
    assert (folds.reshape(-1, 3).std(1) == 0).all() and np.bincount(folds).tolist() == [12] * 5
    classes = np.array([0] * 95 + [1] * 5)
    assert balanced(classes, classes, 2000, np.random.default_rng(0))()[1].mean() == pytest.approx(0.5, abs=0.05)


def test_early_layers_of_any_backbone_stay_fixed():
    pytest.importorskip("timm")
    backbone = Backbone("torchvision/alexnet", pretrained=False, tuned_share=0.3)
    learning = [parameter.requires_grad for parameter in backbone.parameters()]
    assert learning == [False] * 10 + [True] * 4 and backbone(torch.zeros(1, 64, 64, 3)).shape == (1, 4096)


def test_an_ensemble_is_trained_validated_and_used(tmp_path, capsys):
    pytest.importorskip("timm")
    for number in range(16):
        name, tint = (("très sec", (0, 0, 90)), ("healthy", (0, 90, 0)))[number % 2]
        write_picture(tmp_path / "leaves" / name / f"{number}.png", background(number, 64, 64) // 3 + np.uint8(tint))
    changes = (
        "backbones=test_convnext,test_resnet",
        "pretrained=false",
        "side=64",
        "folds=2",
        "tuned_share=0.2",
        "steps=3",
        "batch=8",
    )
    assert (
        run(
            "train",
            "leaf",
            "--data",
            tmp_path / "leaves",
            "--out",
            tmp_path / "run",
            *(f"--set={each}" for each in changes),
        )
        == 0
    )
    accuracy = json.loads((tmp_path / "run" / "accuracy.json").read_text())
    assert list(accuracy) == ["test_convnext", "test_resnet", "average", "fuzzy ranks"] and accuracy["fuzzy ranks"] > 90
    capsys.readouterr()
    assert run("leaf", tmp_path / "leaves" / "très sec", "--model", tmp_path / "run" / "leaf.onnx") == 0
    assert {json.loads(line)["label"] for line in capsys.readouterr().out.splitlines()} == {"très sec"}
    assert run("leaf", tmp_path / "leaves" / "healthy", "--filters") == 0
    diffusion, hats, none = map(json.loads, capsys.readouterr().out.splitlines())
    assert none["ssim"] == 1 > max(diffusion["ssim"], hats["ssim"]) and diffusion["niqe"] != none["niqe"]


def test_the_bundled_ensemble_is_small_and_knows_its_classes(real_data):
    classify, folders = LeafClassifier(), [each for each in (real_data / "leaves" / "lemon").iterdir() if each.is_dir()]
    assert np.mean([classify(read_picture(pictures_in(each)[0])).label == each.name for each in folders]) > 0.85
    assert (WEIGHTS / "leaf.onnx").stat().st_size < 15e6
