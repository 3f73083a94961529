"""The dynamic fuzzy robust convolutional pyramid, as a plug-in for the head of a YOLO11."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ghost_deblur_ros.tools.dfrcp.rotation import rotated_mean

DEGREES = (-4.0, -2.0, 2.0, 4.0)
FIRST_LOGIT = -1.4  # P starts at 0.2, the least that the paper gives to sharp regions


class RobustSwitch(nn.Module):
    """O = P * T + (1 - P) * I, where T is the mean of rotated copies of I, and P follows I's local mean."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.transparency = nn.Conv2d(channels, 1, 1)
        nn.init.zeros_(self.transparency.weight)
        nn.init.constant_(self.transparency.get_parameter("bias"), FIRST_LOGIT)

    def forward(self, features: Tensor) -> Tensor:
        share = torch.sigmoid(self.transparency(F.avg_pool2d(features, 3, 1, 1, count_include_pad=False)))
        return share * rotated_mean(features, DEGREES) + (1 - share) * features


def plug_into(head: nn.Module) -> None:
    """Only the head sees the switches of the two deeper levels, so the pyramid itself is unchanged."""
    widths = [next(branch.parameters()).shape[1] for branch in head.get_submodule("cv2").children()]
    head.switches = nn.ModuleList([nn.Identity(), *map(RobustSwitch, widths[1:])])
    head.register_forward_pre_hook(_switched)


def _switched(head: nn.Module, inputs: tuple[list[Tensor]]) -> tuple[list[Tensor]]:
    return (
        [switch(level) for switch, level in zip(head.get_submodule("switches").children(), inputs[0], strict=True)],
    )
