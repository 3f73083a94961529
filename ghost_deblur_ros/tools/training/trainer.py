"""Trains one network, alone or as one rank under torchrun, and resumes where a killed run stopped."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, distributed, nn
from tqdm import tqdm

from ghost_deblur_ros.core.device import resolve_device
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.files import atomic, write_text
from ghost_deblur_ros.deblur.checkpoint import find_checkpoint
from ghost_deblur_ros.deblur.networks import NETWORKS, load_network, save_network
from ghost_deblur_ros.deblur.networks.agg import Agg
from ghost_deblur_ros.deblur.networks.ghost import Ghost
from ghost_deblur_ros.deblur.networks.swift import Swift
from ghost_deblur_ros.deblur.networks.zoom import Zoom, ZoomHeavy, ZoomLite
from ghost_deblur_ros.tools.compiling.export import write_graph
from ghost_deblur_ros.tools.training import restorer_task
from ghost_deblur_ros.tools.training.adversary import Discriminator
from ghost_deblur_ros.tools.training.examples import Examples
from ghost_deblur_ros.tools.training.learner import Learner
from ghost_deblur_ros.tools.training.runs import check_same, values_of
from ghost_deblur_ros.tools.training.settings import TrainingSettings
from ghost_deblur_ros.tools.training.validation import markers_recovered

FREE_ON_RESUME = {"steps", "minutes", "device", "precision", "save_every", "validation_frames", "photos", "pairs"}
CALIBRATION_BATCHES = 4


def train(settings: TrainingSettings, folder: Path) -> Path:
    """Returns the weights' path. Their graph, `log.jsonl` and the state to resume from lie beside them."""
    with _process_group(resolve_device(settings.device)) as (rank, ranks, device):
        trainer = Trainer(settings, folder, rank, ranks, device)
        trainer.run()
        return trainer.weights_path


class Trainer:
    def __init__(self, settings: TrainingSettings, folder: Path, rank: int, ranks: int, device: torch.device) -> None:
        if settings.minutes and ranks > 1:
            raise InputError("minutes cannot end several processes at the same step; set steps")
        self._settings = settings
        self._folder = folder
        self._rank = rank
        self._ranks = ranks
        self._device = device
        self.weights_path = folder / f"{settings.architecture}.safetensors"
        self._examples = Examples(settings, rank, device)
        task = self._examples.task
        self._loss = restorer_task.ContentLoss(settings).to(device) if task is restorer_task else task.loss
        network, self._ancestry = _first_network(settings, self._examples)
        self._generator = Learner(network, settings, device)
        self._adversary = Learner(Discriminator(), settings, device) if settings.loss.adversarial_weight else None
        self._step = 0
        self._minutes = 0.0
        self._log = list[dict[str, float]]()
        if (folder / "state.pt").exists():
            self._resume()
        elif taken := [file for file in (self.weights_path, folder / "log.jsonl") if file.exists()]:
            raise InputError(f"{taken[0]} exists, and there is no run to resume; choose another folder")

    def run(self) -> None:
        settings = self._settings
        batches = self._examples.from_step(self._step)
        losses = []
        start = time.monotonic() - 60 * self._minutes
        with tqdm(total=settings.steps, initial=self._step, unit="step", disable=True if self._rank else None) as bar:
            while not self._is_done():
                losses.append(self._learn(*next(batches)))
                self._step += 1
                self._minutes = (time.monotonic() - start) / 60
                bar.update()
                if self._step % settings.save_every == 0 or self._is_done():
                    if self._rank == 0:
                        self._save(torch.stack(losses).mean().item())
                        bar.write(json.dumps(self._log[-1]))
                    losses.clear()

    def _is_done(self) -> bool:
        return self._settings.progress(self._step, self._minutes) >= 1

    def _learn(self, inputs: Tensor, *targets: Tensor) -> Tensor:
        settings = self._settings
        mixed = settings.precision == "mixed" or (settings.precision == "auto" and self._device.type == "cuda")
        autocast = partial(torch.autocast, self._device.type, torch.bfloat16, mixed)
        with autocast():
            output = self._generator.shared(inputs.contiguous(memory_format=torch.channels_last)).float()
            loss = self._loss(output, *targets)
        if adversary := self._adversary:
            restored, sharp = map(self._loss.finished_part, (output, targets[0]))
            adversary.network.requires_grad_(True)
            with autocast():
                own_loss = adversary.shared(sharp, restored.detach())
            adversary.descend(own_loss, self._step, self._minutes)
            adversary.network.requires_grad_(False)
            with autocast():
                loss = loss + settings.loss.adversarial_weight * adversary.network(restored, sharp)
        self._generator.descend(loss, self._step, self._minutes)
        return loss.detach()

    def _save(self, loss: float) -> None:
        settings = self._settings
        network = self._generator.network
        if not all(parameter.isfinite().all() for parameter in network.parameters()):
            raise InputError(f"training diverged before step {self._step}; lower learning_rate")
        patches = self._step * settings.batch * self._ranks
        stage = f"{settings.architecture}: {patches:,} patches from {self._examples.description}, seed {settings.seed}"
        if self._adversary:
            stage += ", adversarially"
        save_network(network, self.weights_path, "; then ".join(filter(None, [self._ancestry, stage])))
        write_graph(find_checkpoint(self.weights_path), self._folder)
        validation = markers_recovered(self.weights_path, settings.validation_frames)
        self._log.append({"step": self._step, "minutes": self._minutes, "loss": round(loss, 5), **validation})
        state = self._generator.state() | ({"adversary": self._adversary.state()} if self._adversary else {})
        with atomic(self._folder / "state.pt") as unfinished:
            torch.save({**state, "log": self._log, "settings": values_of(settings)}, unfinished)
        write_text(self._folder / "log.jsonl", "".join(json.dumps(entry) + "\n" for entry in self._log))

    def _resume(self) -> None:
        state = torch.load(self._folder / "state.pt", self._device, weights_only=True)
        check_same(self._folder, values_of(TrainingSettings()) | state["settings"], self._settings, FREE_ON_RESUME)
        self._generator.resume(state)
        if self._adversary:
            self._adversary.resume(state["adversary"])
        self._step = state["log"][-1]["step"]
        self._minutes = state["log"][-1].get("minutes", 0.0)
        self._log = state["log"]


def _first_network(settings: TrainingSettings, examples: Examples) -> tuple[nn.Module, str]:
    """The network to start from, and its lineage."""
    torch.manual_seed(settings.seed)
    network = NETWORKS[settings.architecture](**asdict(settings.agg) if settings.architecture == "agg" else {})
    if not settings.start_from:
        return network, ""
    checkpoint = find_checkpoint(settings.start_from)
    parent = load_network(checkpoint)
    if type(network) is Zoom and isinstance(parent, Swift):
        network.inherit(parent)
    elif isinstance(network, ZoomLite) and type(parent) is Zoom:
        network.prune_from(parent)
    elif isinstance(network, ZoomHeavy) and type(parent) is Zoom:
        network.grow_from(parent)
    elif isinstance(network, Agg) and type(parent) is Ghost:
        batches = zip(range(CALIBRATION_BATCHES), examples.from_step(0), strict=False)
        network.inherit(parent, torch.cat([batch[0][:4].cpu() for _, batch in batches]))
    elif checkpoint.architecture != settings.architecture:
        raise InputError(
            f"start_from holds a '{checkpoint.architecture}', which cannot become a '{settings.architecture}'"
        )
    elif parent.state_dict().keys() != network.state_dict().keys():
        raise InputError(
            "start_from has other agg.attention, agg.normalisation or agg.guided; match them, or start from ghost"
        )
    else:
        network.load_state_dict(parent.state_dict())
    return network, checkpoint.lineage


@contextmanager
def _process_group(device: str) -> Iterator[tuple[int, int, torch.device]]:
    if "WORLD_SIZE" not in os.environ:
        yield 0, 1, torch.device(device)
        return
    if device == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if device == "cuda" else "gloo")
    try:
        yield distributed.get_rank(), distributed.get_world_size(), torch.device(device)
        distributed.barrier()
    finally:
        distributed.destroy_process_group()
