from dataclasses import replace
from functools import partial

import pytest
import torch
from helpers import background, run
from safetensors.torch import load_file

from ghost_deblur_ros import Restorer
from ghost_deblur_ros.core.declaration import updated
from ghost_deblur_ros.core.files import shipped_config
from ghost_deblur_ros.core.yaml_files import read_yaml
from ghost_deblur_ros.deblur.checkpoint import find_checkpoint
from ghost_deblur_ros.deblur.networks import Agg, load_network
from ghost_deblur_ros.deblur.networks.agg import GatedHalfInstanceNorm
from ghost_deblur_ros.tools.training import restorer_task
from ghost_deblur_ros.tools.training.adversary import relativistic_least_squares
from ghost_deblur_ros.tools.training.backbones import timm_model
from ghost_deblur_ros.tools.training.learner import Learner
from ghost_deblur_ros.tools.training.settings import LossSettings, TrainingSettings
from ghost_deblur_ros.tools.training.trainer import train

SMALL = "side=64", "batch=2", "generated_backgrounds=1", "validation_frames=0", "device=cpu"


def test_the_relativistic_loss_is_least_when_real_leads_by_one():
    assert relativistic_least_squares(torch.full((4,), 3.0), torch.full((4,), 2.0)) == 0
    assert relativistic_least_squares(torch.zeros(4), torch.ones(4)) == 4


def test_a_gan_resumes_with_its_discriminator(tmp_path):
    loss = LossSettings(adversarial_weight=0.1)
    settings = TrainingSettings(side=64, batch=1, generated_backgrounds=1, validation_frames=0, device="cpu", loss=loss)
    settings = replace(settings, steps=2, decay_from=0.99, optimiser="adam")
    whole = load_file(train(settings, tmp_path / "whole"))
    train(replace(settings, steps=1), tmp_path / "resumed")
    resumed, plain = (
        load_file(train(settings, tmp_path / "resumed")),
        load_file(train(replace(settings, loss=LossSettings()), tmp_path / "plain")),
    )
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)
    assert not torch.equal(whole["head.weight"], plain["head.weight"])


def test_the_papers_settings_train_with_a_vgg_19(tmp_path, monkeypatch):
    pytest.importorskip("timm")
    options = {"pretrained": False, "num_classes": 0, "mlp_ratio": 0.01}
    monkeypatch.setattr(restorer_task, "timm_model", partial(timm_model, **options))
    assert run("train", "agg_deblurgan", "--out", tmp_path, "--set=steps=1", *(f"--set={each}" for each in SMALL)) == 0
    assert find_checkpoint(tmp_path / "agg.safetensors").lineage.endswith("adversarially")
    features = restorer_task.ContentLoss(TrainingSettings(loss=LossSettings(perceptual_weight=1))).features
    assert len(features) == 15 and features[-1].out_channels == 256  # conv3_3


@pytest.mark.parametrize(("name", "epochs", "first", "last"), [("ghost", 2000, 50, 1e-7), ("agg", 200, 10, 1e-6)])
def test_the_papers_schedules(name, epochs, first, last):
    settings = updated(TrainingSettings(), read_yaml(shipped_config(f"training/{name}_deblurgan.yaml")))
    learner, per_epoch = Learner(torch.nn.Linear(1, 1), settings, torch.device("cpu")), settings.steps // epochs
    rates = [learner.rate_at(epoch * per_epoch) for epoch in (0, first, (first + epochs) // 2, epochs)]
    assert rates == pytest.approx([1e-4, 1e-4, (1e-4 + last) / 2, last])


def test_the_gated_normalisation_follows_equations_2_to_6():
    layer, gated, kept = GatedHalfInstanceNorm(8), torch.randn(2, 4, 5, 5), torch.randn(2, 4, 5, 5)
    assert torch.equal(layer((gated, kept))[0], gated)
    alpha, gamma, beta = (torch.nn.init.normal_(each)[:, None, None] for each in (layer.alpha, layer.gamma, layer.beta))
    spread = (gated.var((2, 3), correction=0, keepdim=True) + 1e-5).sqrt()
    expected = (1 + gamma * alpha * (gated - gated.mean((2, 3), keepdim=True)) / spread + beta) * gated
    assert torch.allclose(layer((gated, kept))[0], expected, atol=1e-4) and layer((gated, kept))[1] is kept


@pytest.mark.parametrize("normalisation", ["gated", "ungated", "none"])
def test_agg_starts_as_ghost(normalisation):
    ghost, agg = load_network(find_checkpoint("ghost")), Agg(normalisation=normalisation).eval()
    image = torch.from_numpy(background(0, 192, 192)).permute(2, 0, 1)[None] / 127.5 - 1
    image = torch.nn.functional.avg_pool2d(image, (1, 9), 1, (0, 4), count_include_pad=False)
    agg.inherit(ghost, image)
    with torch.no_grad():
        assert (agg(image) - ghost(image)).abs().median() < 0.2 * (image - ghost(image)).abs().median()


def test_an_ablation_is_stored_with_its_weights(tmp_path):
    changes = *SMALL, "steps=1", "side=160", "start_from=ghost", "agg.attention=false", "agg.normalisation=ungated"
    changes += "agg.guided=false", "agg.coarse_pass=true"
    assert run("train", "agg", "--out", tmp_path, *(f"--set={each}" for each in changes)) == 0
    network = load_network(find_checkpoint(tmp_path / "agg.safetensors"))
    assert network.variant == {"attention": False, "normalisation": "ungated", "coarse_pass": True, "guided": False}
    assert Restorer(tmp_path / "agg.safetensors", "cpu")(background()).shape == background().shape


def test_the_shipped_agg_goes_on_learning_from_its_guide(tmp_path):
    assert run("train", "agg", "--out", tmp_path, *(f"--set={each}" for each in (*SMALL, "steps=1", "side=256"))) == 0
    before, after = (load_network(find_checkpoint(each)) for each in ("agg", tmp_path / "agg.safetensors"))
    assert 0 < (after.stem[0].weight - before.stem[0].weight)[:, 3].abs().max() < 0.01
