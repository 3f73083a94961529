"""A network with its optimiser and schedule. A GAN has two."""

from typing import Any

import torch
from torch import Tensor, distributed, nn

from ghost_deblur_ros.tools.training.settings import TrainingSettings

WARM_UP_STEPS = 200


class Learner:
    def __init__(self, network: nn.Module, settings: TrainingSettings, device: torch.device) -> None:
        self.network = network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        for layer in network.modules():
            if settings.frozen_statistics and isinstance(layer, nn.BatchNorm2d):
                layer.eval()
        self.shared = nn.parallel.DistributedDataParallel(network) if distributed.is_initialized() else network
        self._settings = settings
        self._is_plain = settings.optimiser == "adam"
        betas, decay = ((0.9, 0.999), 0.0) if self._is_plain else ((0.9, 0.98), 0.02)
        self._optimiser = torch.optim.AdamW(network.parameters(), betas=betas, weight_decay=decay, fused=True)

    def descend(self, loss: Tensor, step: int, minutes: float) -> None:
        self._optimiser.param_groups[0]["lr"] = self.rate_at(step, minutes)
        self._optimiser.zero_grad()
        loss.backward()
        if not self._is_plain:
            nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        self._optimiser.step()

    def rate_at(self, step: int, minutes: float = 0.0) -> float:
        settings = self._settings
        warm_up = 1 if self._is_plain else (step + 1) / min(WARM_UP_STEPS, settings.steps / 10)
        decay = max(1 - settings.progress(step, minutes), 0) / (1 - settings.decay_from)
        return settings.final_rate + (settings.learning_rate - settings.final_rate) * min(warm_up, 1, decay)

    def state(self) -> dict[str, Any]:
        return {"network": self.network.state_dict(), "optimiser": self._optimiser.state_dict()}

    def resume(self, state: dict[str, Any]) -> None:
        self.network.load_state_dict(state["network"])
        self._optimiser.load_state_dict(state["optimiser"])
