import json
import os
import socket
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from helpers import background
from safetensors.torch import load_file

from ghost_deblur_ros import InputError, Restorer
from ghost_deblur_ros.cli.main import main
from ghost_deblur_ros.core.geometry import UNIT_SQUARE
from ghost_deblur_ros.deblur.checkpoint import find_checkpoint
from ghost_deblur_ros.deblur.networks import NETWORKS, load_network
from ghost_deblur_ros.deblur.networks.blocks import Residual
from ghost_deblur_ros.markers import quad_encoding
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.tools.synthesis.blur import camera_paths, expose
from ghost_deblur_ros.tools.synthesis.printed import sheet_stock
from ghost_deblur_ros.tools.synthesis.sampler import Sampler
from ghost_deblur_ros.tools.training.examples import Examples
from ghost_deblur_ros.tools.training.learner import Learner
from ghost_deblur_ros.tools.training.restorer_task import ContentLoss
from ghost_deblur_ros.tools.training.settings import TrainingSettings
from ghost_deblur_ros.tools.training.trainer import Trainer, train

QUICK = TrainingSettings("finder", generated_backgrounds=2, steps=8, batch=4, save_every=4, validation_frames=0)


@pytest.mark.parametrize("architecture", ["swift", "zoom", "zoom_lite", "zoom_heavy", "finder"])
def test_training_lowers_the_error_on_unseen_examples(tmp_path, architecture):
    settings = replace(
        QUICK,
        architecture=architecture,
        start_from="zoom" if architecture.startswith("zoom_") else "",
        teacher="zoom" if architecture == "zoom_lite" else "",
        steps=40,
        save_every=40,
        learning_rate=2e-3,
        batch=2 if architecture == "swift" else 6,
    )
    unseen = Examples(replace(settings, seed=9, batch=8), 0, torch.device("cpu"))
    inputs, *targets = next(unseen.from_step(0))
    networks = NETWORKS[architecture](), load_network(find_checkpoint(train(settings, tmp_path)))
    loss = ContentLoss(settings) if architecture == "swift" else unseen.task.loss
    with torch.no_grad():
        before, after = (loss(network.train()(inputs), *targets) for network in networks)
    assert after < 0.9 * before


def test_pruning_keeps_the_channels_that_matter():
    whole, half = Residual(8, 8).eval(), Residual(8, 4).eval()
    with torch.no_grad():
        whole.body[1][1].weight.fill_(1)
        whole.body[1][0].weight[:, [0, 3, 4, 6]] = 0
        half.load_state_dict(whole.pruned(4))
        planes = torch.randn(1, 8, 6, 6)
        assert torch.allclose(half(planes), whole(planes), atol=1e-5) and not torch.allclose(half(planes), planes)


def test_a_killed_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    whole, learn = load_file(train(replace(QUICK, device="cpu"), tmp_path / "whole")), Trainer._learn
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Trainer, "_learn", lambda self, *batch: sys.exit() if self._step == 6 else learn(self, *batch))
        train(replace(QUICK, device="cpu"), tmp_path / "killed")
    resumed = load_file(train(replace(QUICK, device="cpu"), tmp_path / "killed"))
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)
    with pytest.raises(InputError, match="seed = 0"):
        train(replace(QUICK, seed=1), tmp_path / "killed")


def test_continuing_from_shipped_weights_on_the_users_own_pictures(tmp_path):
    sharp = background(0, 256, 300)
    for folder, image in (("photos", sharp), ("pairs/a/sharp", sharp), ("pairs/a/blur", cv2.blur(sharp, (7, 1)))):
        (tmp_path / folder).mkdir(parents=True)
        cv2.imwrite(str(tmp_path / folder / "1.png"), image)
    changes = ["steps=4", "batch=2", "generated_backgrounds=1", "validation_frames=6", "learning_rate=1e-6"]
    arguments = [f"--{name}={tmp_path / name}" for name in ("photos", "pairs", "out")] + [
        f"--set={each}" for each in changes
    ]
    assert main(["train", "ghost", *arguments]) == 0
    weights, log = tmp_path / "out" / "ghost.safetensors", json.loads((tmp_path / "out" / "log.jsonl").read_text())
    assert log["found_pct"] > log["stock_found_pct"] and Restorer(weights)(sharp).shape == sharp.shape
    assert find_checkpoint(weights).lineage.startswith(find_checkpoint("ghost").lineage + "; then ghost: 8 patches")


def test_mixed_precision_gives_nearly_the_same_loss(tmp_path):
    losses = []
    for precision in ("mixed", "full"):
        train(replace(QUICK, precision=precision, steps=1, batch=2), tmp_path / precision)
        losses.append(json.loads((tmp_path / precision / "log.jsonl").read_text())["loss"])
    assert losses[0] != losses[1] and losses[0] == pytest.approx(losses[1], rel=0.05)


def test_two_ranks_under_torchrun(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (tmp_path / "s.yaml").write_text(
        "{architecture: finder, steps: 3, batch: 2, device: cpu, generated_backgrounds: 1, validation_frames: 0}"
    )
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    command = [
        *torchrun,
        f"--master-port={port}",
        "-m",
        "ghost_deblur_ros",
        "train",
        tmp_path / "s.yaml",
        "--out",
        tmp_path,
    ]
    subprocess.run(command, check=True, timeout=200, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})
    assert "12 patches" in find_checkpoint(tmp_path / "finder.safetensors").lineage


def first_batch(**changes):
    settings = replace(QUICK, batch=24, **changes)
    return next(Examples(settings, 0, torch.device("cpu")).from_step(0))


def test_a_crops_target_is_what_the_shipped_network_reads_in_it():
    crops, targets = first_batch(architecture="zoom")
    with torch.no_grad():
        white = load_network(find_checkpoint("zoom"))(crops)[:, 0] > 0
    on_marker = targets[:, 1] == 1
    agreement = [(a == (b > 0.5))[on].float().mean() for a, b, on in zip(white, targets[:, 0], on_marker, strict=True)]
    assert np.nanmedian(agreement) > 0.9 and 1 < np.isnan(agreement).sum() < 12  # the others hold no marker


def test_the_deconvolved_view_is_nearer_the_target():
    crops, targets = first_batch(architecture="zoom_heavy")
    likeness = [
        [np.corrcoef(view[inside == 1], white[inside == 1])[0, 1] for view in views]
        for views, (white, inside) in zip(crops, targets, strict=True)
        if inside.any()
    ]
    raw, deconvolved = np.median(likeness, 0)
    assert deconvolved > raw + 0.1


def test_a_target_that_keeps_some_blur_lies_between_sharp_and_blurred():
    (blurred, sharp, _), (same, softer, _) = (
        first_batch(architecture="swift", side=64, kept_blur=share) for share in (0, 0.3)
    )
    assert torch.equal(blurred, same)
    assert 0 < (softer - sharp).abs().mean() < (blurred - sharp).abs().mean() > (blurred - softer).abs().mean()


def test_each_print_of_a_sheet_has_new_payloads():
    stock, sampler = sheet_stock(20, torch.device("cpu")), Sampler(0)
    first, second = (stock.printed(np.arange(1, 21), sampler) for _ in range(2))
    assert (first[:, 0] != second[:, 0]).flatten(1).any(1).sum() > 12 and torch.equal(first[:, 1], second[:, 1])


def test_an_aprilgrid_is_drawn_with_both_rings_of_its_border():
    layout = family("aprilgrid")
    assert layout.border.sum() == 10**2 - 6**2 and not layout.free.any()


def test_minutes_end_a_run_and_its_schedule(tmp_path):
    settings = replace(QUICK, steps=10**6, minutes=0.01, save_every=10**6)
    train(settings, tmp_path)
    assert json.loads((tmp_path / "log.jsonl").read_text())["step"] < 10**6
    learner = Learner(torch.nn.Linear(1, 1), settings, torch.device("cpu"))
    assert learner.rate_at(1000, 0.005) == settings.learning_rate and learner.rate_at(1000, 0.01) == 0


def test_blur_keeps_the_light_and_its_centre():
    point, sampler = torch.zeros(5, 1, 65, 65), Sampler(0)
    point[..., 31:34, 31:34] = torch.tensor([1.0, 2, 1]) * torch.tensor([[1.0], [2], [1]]) / 16
    smear = expose(point, camera_paths(np.full(5, 20.0), sampler.rng), np.zeros(5), sampler)[:, 0].numpy()
    assert smear.sum((1, 2)) == pytest.approx([1] * 5, abs=1e-3) and smear.max() < 0.1
    assert smear.sum(1) @ np.arange(65) == pytest.approx([32] * 5, abs=0.05)


def test_the_finders_code_gives_back_any_parallelogram():
    rng = np.random.default_rng(0)
    for angle in rng.uniform(0, 7, 50):
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        quad, origin = (
            (UNIT_SQUARE @ (np.eye(2) + rng.normal(0, 0.15, (2, 2))) @ turn * 30)[None],
            rng.normal(0, 9, (1, 2)),
        )
        decoded = quad_encoding.decode(quad_encoding.encode(quad, origin), origin)[0]
        assert min(np.abs(np.roll(decoded, turns, 0) - quad[0]).max() for turns in range(4)) < 1e-6
