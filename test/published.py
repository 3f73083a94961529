"""Ghost-DeblurGAN's checkpoint and inference, from timm's GhostNet and the paper alone: an independent witness."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from ghost_deblur_ros.tools.training.backbones import timm_model


class Cheap(nn.Module):
    def __init__(self, inputs, outputs, bias):
        super().__init__()
        half, self.outputs = (outputs + 1) // 2, outputs
        self.primary_conv = nn.Sequential(nn.Conv2d(inputs, half, 3, padding=1, bias=bias))
        self.cheap_operation = nn.Sequential(nn.Conv2d(half, half, 3, padding=1, groups=half, bias=bias))

    def forward(self, x):
        x = self.primary_conv(x)
        return torch.cat([x, self.cheap_operation(x)], 1)[:, : self.outputs]


def refinement(inputs, outputs):
    norm = nn.ModuleDict({"instance_norm": nn.InstanceNorm2d(outputs // 2, affine=True)})
    return nn.ModuleList([Cheap(inputs, outputs, True), norm])


def refined(layers, x):
    first, second = layers[0](x).chunk(2, 1)
    return torch.cat([layers[1].instance_norm(first), second], 1).relu()


def up(x, factor=2):
    return F.interpolate(x, scale_factor=factor)


def random_generator():
    torch.manual_seed(0)
    net = timm_model("ghostnet_100", pretrained=False, features_only=True)
    fpn = {"features": net, "enc0": nn.Sequential(net.conv_stem, net.bn1, net.act1)}
    for level, width in enumerate((24, 40, 80, 160), 1):
        fpn[f"enc{level}"] = nn.Sequential(net[f"blocks_{2 * level - 2}"], net[f"blocks_{2 * level - 1}"])
        fpn[f"lateral{level}"] = nn.Conv2d(width, 128, 1, bias=False)
    fpn |= {f"td{level}": refinement(128, 128) for level in (1, 2, 3)} | {"lateral0": nn.Conv2d(16, 64, 1, bias=False)}
    parts = {"fpn": nn.ModuleDict(fpn), "smooth": refinement(256, 64), "smooth2": refinement(64, 32)}
    for level in (1, 2, 3, 4):
        parts[f"head{level}"] = nn.ModuleDict({"block0": Cheap(128, 64, False), "block1": Cheap(64, 64, False)})
    generator = nn.ModuleDict(parts | {"final": Cheap(32, 3, True)})
    for parameter in generator.parameters():
        if parameter.ndim == 1:
            parameter.data += 0.2 * torch.randn_like(parameter)
    return generator.train()


def save_like_the_authors(generator, path):
    state = {f"module.{key}": tensor for key, tensor in generator.state_dict().items()}
    torch.save({"model": state}, path, _use_new_zipfile_serialization=False)
    return state


@torch.no_grad()
def restore_like_the_authors(net, bgr):
    height, width = bgr.shape[:2]
    rgb = np.pad(bgr[..., ::-1] / np.float32(127.5) - 1, ((0, 32 - height % 32), (0, 32 - width % 32), (0, 0)))
    image = x = torch.from_numpy(rgb).permute(2, 0, 1)[None]
    maps = [net.fpn[f"lateral{level}"](x := net.fpn[f"enc{level}"](x)) for level in range(5)]
    for level in (3, 2, 1):
        maps[level] = refined(net.fpn[f"td{4 - level}"], maps[level] + up(maps[level + 1]))
    heads = [net[f"head{n}"].block1(net[f"head{n}"].block0(maps[n]).relu()).relu() for n in (4, 3, 2, 1)]
    x = refined(net.smooth, torch.cat([up(head, factor) for head, factor in zip(heads, (8, 4, 2, 1), strict=True)], 1))
    restored = (image + net.final(up(refined(net.smooth2, up(x) + maps[0]))).tanh()).clamp(-1, 1)
    return ((restored[0].permute(1, 2, 0).numpy() + 1) / 2 * 255).astype(np.uint8)[:height, :width, ::-1]
