"""Teaches a whole-frame restorer the sharp picture, with extra weight on markers."""

from torch import Tensor

from ghost_deblur_ros.synthesis.dice import Dice
from ghost_deblur_ros.synthesis.scenes import WHOLE_FRAMES, Scenes

RECIPE = WHOLE_FRAMES
MARKER_WEIGHT = 4.0


def examples(scenes: Scenes, view: int, dice: Dice) -> tuple[Tensor, ...]:
    """Each view of the same scenes is mirrored another way."""
    axes = [axis for axis, bit in ((2, 1), (3, 2)) if view & bit]
    flipped = (tensor.flip(axes) for tensor in (scenes.blurred, scenes.sharp, scenes.paper))
    return tuple(tensor.mT if view & 4 else tensor for tensor in flipped)


def loss(output: Tensor, sharp: Tensor, paper: Tensor) -> Tensor:
    contrast = sharp.std((1, 2, 3), keepdim=True) + 0.15  # dark scenes count as much as bright ones
    return (((output - sharp).square() + 1e-4).sqrt() * (1 + MARKER_WEIGHT * paper) / contrast).mean()
