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
from ghost_deblur_ros.markers.cells import cell_means
from ghost_deblur_ros.tools.synthesis.backgrounds import background_stock
from ghost_deblur_ros.tools.synthesis.blur import camera_paths, expose
from ghost_deblur_ros.tools.synthesis.sampler import Sampler
from ghost_deblur_ros.tools.synthesis.scenes import WHOLE_FRAMES, make_scenes
from ghost_deblur_ros.tools.training.examples import Examples
from ghost_deblur_ros.tools.training.restorer_task import ContentLoss
from ghost_deblur_ros.tools.training.settings import TrainingSettings
from ghost_deblur_ros.tools.training.trainer import Trainer, train

QUICK = TrainingSettings("finder", generated_backgrounds=2, steps=8, batch=4, save_every=4, validation_frames=0)


@pytest.mark.parametrize("architecture", ["swift", "zoom", "zoom_lite", "finder"])
def test_training_lowers_the_error_on_unseen_examples(tmp_path, architecture):
    settings = replace(
        QUICK,
        architecture=architecture,
        start_from="zoom" if architecture == "zoom_lite" else "",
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


def test_synthetic_labels_match_their_pixels():
    scenes = make_scenes(background_stock([], 1, 3), 6, WHOLE_FRAMES, Sampler(0))
    clear = [each for each in scenes.squares if each.pattern is not None and each.hidden == 0]
    agreement = []
    for each in clear:
        cells = cell_means([scenes.sharp[each.scene, 1].numpy().copy()], each.quad[None], len(each.pattern))
        agreement.append(np.corrcoef(cells.ravel(), each.pattern.ravel())[0, 1])
    assert len(clear) > 5 and np.median(agreement) > 0.97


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
