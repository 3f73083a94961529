"""Fits a classifier: what the learned gate and the leaf ensemble share."""

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from tqdm import trange

from ghost_deblur_ros.core.frame import Array

Draw = Callable[[], tuple[Array, Array]]  # a batch of inputs, and their classes

HEAD_STEPS = 1500
HEAD_BATCH = 128
HEAD_RATE = 2e-3
DROPOUT = 0.3


class Head(nn.Sequential):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__(
            nn.BatchNorm1d(features, eps=0.01, affine=False), nn.Dropout(DROPOUT), nn.Linear(features, classes)
        )


def fit(network: nn.Module, draw: Draw, steps: int, rate: float, device: str) -> None:
    parameters = [each for each in network.to(device).train().parameters() if each.requires_grad]
    optimiser = torch.optim.AdamW(parameters, rate, weight_decay=0.05)
    for step in trange(steps, unit="step", leave=False, disable=None):
        optimiser.param_groups[0]["lr"] = rate * min(20 * (step + 1) / steps, 1, 1.5 * (1 - step / steps))
        inputs, classes = (torch.from_numpy(each).to(device) for each in draw())
        optimiser.zero_grad()
        F.cross_entropy(network(inputs), classes.long(), label_smoothing=0.02).backward()
        optimiser.step()
    network.eval()


def fitted_head(features: Array, classes: Array, count: int, rng: np.random.Generator) -> Head:
    """On features that were computed once, so it takes a second."""
    head = Head(features.shape[1], count)
    fit(head, balanced(features, classes, HEAD_BATCH, rng), HEAD_STEPS, HEAD_RATE, "cpu")
    return head


def balanced(inputs: Array, classes: Array, batch: int, rng: np.random.Generator) -> Draw:
    """Draws every class equally often."""
    weights = 1 / np.bincount(classes)[classes]

    def draw() -> tuple[Array, Array]:
        chosen = rng.choice(len(classes), batch, p=weights / weights.sum())
        return inputs[chosen], classes[chosen]

    return draw


@torch.no_grad()
def outputs_of(network: nn.Module, inputs: Array, device: str) -> Array:
    network.to(device).eval()
    return np.concatenate([network(batch.to(device)).cpu().numpy() for batch in torch.from_numpy(inputs).split(5)])
