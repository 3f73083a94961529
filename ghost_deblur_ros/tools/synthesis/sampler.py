"""One seeded source of randomness, for NumPy and for torch on any device."""

import numpy as np
import torch
from torch import Tensor

from ghost_deblur_ros.core.frame import Array


class Sampler:
    """Draws one value per image, shaped (count, 1, 1, 1) to broadcast over a batch."""

    def __init__(self, *seed: int, device: str | torch.device = "cpu") -> None:
        self.rng = np.random.default_rng(seed)
        self.device = torch.device(device)
        self._generator = torch.Generator(self.device).manual_seed(int(self.rng.integers(2**62)))

    def tensor(self, values: Array) -> Tensor:
        return self._on_device(np.ascontiguousarray(values, np.float32))

    def indices(self, values: Array) -> Tensor:
        return self._on_device(np.ascontiguousarray(values, np.int64))

    def uniform(self, low: float, high: float, count: int, channels: int = 1) -> Tensor:
        return self.tensor(self.rng.uniform(low, high, (count, channels, 1, 1)))

    def log_uniform(self, low: float, high: float, count: int) -> Tensor:
        return self.uniform(np.log(low), np.log(high), count).exp()

    def chance(self, probability: float, count: int) -> Tensor:
        return self.uniform(0, 1, count) < probability

    def noise(self, shape: tuple[int, ...]) -> Tensor:
        return torch.randn(shape, generator=self._generator, device=self.device)

    def _on_device(self, values: Array) -> Tensor:
        return torch.from_numpy(values).to(self.device, non_blocking=True)  # or each copy would wait for the GPU
