"""Trains one network, alone or as one rank under torchrun, and resumes where a killed run stopped."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor, distributed, nn
from tqdm import tqdm

from ghost_deblur_ros.deblur.checkpoint import find_checkpoint
from ghost_deblur_ros.deblur.networks import NETWORKS, load_network, save_network
from ghost_deblur_ros.deblur.networks.swift import Swift
from ghost_deblur_ros.deblur.networks.zoom import Zoom
from ghost_deblur_ros.device import resolve_device
from ghost_deblur_ros.errors import InputError
from ghost_deblur_ros.files import atomic
from ghost_deblur_ros.training.examples import Examples
from ghost_deblur_ros.training.settings import TrainingSettings
from ghost_deblur_ros.training.validation import markers_recovered

WARM_UP_STEPS, DECAY_SHARE = 200, 0.4
FREE_ON_RESUME = {"steps", "device", "precision", "save_every", "validation_frames", "photos", "pairs"}


def train(settings: TrainingSettings, folder: Path) -> Path:
    """Keeps the weights, `log.jsonl` and the state to resume from in `folder`, and returns the weights' path."""
    with _process_group(resolve_device(settings.device)) as (rank, ranks, device):
        trainer = Trainer(settings, folder, rank, ranks, device)
        trainer.run()
        return trainer.weights_path


class Trainer:
    def __init__(self, settings: TrainingSettings, folder: Path, rank: int, ranks: int, device: torch.device) -> None:
        self._settings, self._folder, self._rank, self._ranks, self._device = settings, folder, rank, ranks, device
        self.weights_path = folder / f"{settings.architecture}.safetensors"
        self._examples = Examples(settings, rank, device)
        network, self._ancestry = _first_network(settings)
        self._network = network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self._optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), weight_decay=0.02, fused=True)
        self._step, self._log = 0, list[dict[str, float]]()
        if (folder / "state.pt").exists():
            self._resume()
        self._model = nn.parallel.DistributedDataParallel(self._network) if ranks > 1 else self._network

    def run(self) -> None:
        settings, batches, losses = self._settings, self._examples.from_step(self._step), []
        with tqdm(total=settings.steps, initial=self._step, unit="step", disable=True if self._rank else None) as bar:
            while self._step < settings.steps:
                losses.append(self._learn(*next(batches)))
                self._step += 1
                bar.update()
                if self._step % settings.save_every == 0 or self._step == settings.steps:
                    if self._rank == 0:
                        self._save(torch.stack(losses).mean().item())
                        bar.write(json.dumps(self._log[-1]))
                    losses.clear()

    def _learn(self, inputs: Tensor, *targets: Tensor) -> Tensor:
        settings = self._settings
        warm_up = (self._step + 1) / min(WARM_UP_STEPS, settings.steps / 10)
        decay = (1 - self._step / settings.steps) / DECAY_SHARE
        self._optimiser.param_groups[0]["lr"] = settings.learning_rate * min(warm_up, 1, decay)
        mixed = settings.precision == "mixed" or (settings.precision == "auto" and self._device.type == "cuda")
        with torch.autocast(self._device.type, torch.bfloat16, mixed):
            output = self._model(inputs.contiguous(memory_format=torch.channels_last))
        loss = self._examples.task.loss(output.float(), *targets)
        self._optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self._network.parameters(), 1.0)
        self._optimiser.step()
        return loss.detach()

    def _save(self, loss: float) -> None:
        settings = self._settings
        if not all(parameter.isfinite().all() for parameter in self._network.parameters()):
            raise InputError(f"training diverged before step {self._step}; lower learning_rate")
        patches = self._step * settings.batch * self._ranks
        stage = f"{settings.architecture}: {patches:,} patches from {self._examples.description}, seed {settings.seed}"
        save_network(self._network, self.weights_path, "; then ".join(filter(None, [self._ancestry, stage])))
        validation = markers_recovered(self.weights_path, settings.validation_frames)
        self._log.append({"step": self._step, "loss": round(loss, 5), **validation})
        state = {"network": self._network.state_dict(), "optimiser": self._optimiser.state_dict()}
        with atomic(self._folder / "state.pt") as partial:
            torch.save({**state, "log": self._log, "settings": asdict(settings)}, partial)
        with atomic(self._folder / "log.jsonl") as partial:
            partial.write_text("".join(json.dumps(entry) + "\n" for entry in self._log))

    def _resume(self) -> None:
        state = torch.load(self._folder / "state.pt", self._device, weights_only=True)
        for name, value in asdict(self._settings).items():
            if name not in FREE_ON_RESUME and state["settings"].get(name, value) != value:
                raise InputError(
                    f"{self._folder} holds a run with {name} = {state['settings'][name]}; choose another folder"
                )
        self._network.load_state_dict(state["network"])
        self._optimiser.load_state_dict(state["optimiser"])
        self._step, self._log = state["log"][-1]["step"], state["log"]


def _first_network(settings: TrainingSettings) -> tuple[nn.Module, str]:
    """The network to start from, and its lineage."""
    torch.manual_seed(settings.seed)
    network = NETWORKS[settings.architecture]()
    if not settings.start_from:
        return network, ""
    checkpoint = find_checkpoint(settings.start_from)
    parent = load_network(checkpoint)
    if isinstance(network, Zoom) and isinstance(parent, Swift):
        network.inherit(parent)
    elif checkpoint.architecture == settings.architecture:
        network = parent
    else:
        raise InputError(
            f"start_from holds a '{checkpoint.architecture}', which cannot become a '{settings.architecture}'"
        )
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
