"""The networks, by the name that a checkpoint gives as its architecture."""

import json
from pathlib import Path

from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.files import atomic
from ghost_deblur_ros.deblur.checkpoint import FORMAT_VERSION, PUBLISHED, Checkpoint
from ghost_deblur_ros.deblur.networks.agg import Agg
from ghost_deblur_ros.deblur.networks.finder import Finder
from ghost_deblur_ros.deblur.networks.ghost import Ghost
from ghost_deblur_ros.deblur.networks.published import Published, read_published
from ghost_deblur_ros.deblur.networks.swift import Swift
from ghost_deblur_ros.deblur.networks.zoom import Zoom, ZoomHeavy, ZoomLite

NETWORKS: dict[str, type[nn.Module]] = {
    "ghost": Ghost,
    "agg": Agg,
    "swift": Swift,
    "zoom": Zoom,
    "zoom_lite": ZoomLite,
    "zoom_heavy": ZoomHeavy,
    "finder": Finder,
    PUBLISHED: Published,
}


def load_network(checkpoint: Checkpoint) -> nn.Module:
    tensors = (read_published if checkpoint.architecture == PUBLISHED else load_file)(checkpoint.path)
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise InputError(f"{checkpoint.path} holds weights that are not finite numbers")
    try:
        network = NETWORKS[checkpoint.architecture](**checkpoint.variant)
        network.load_state_dict(tensors)
    except (RuntimeError, TypeError, ValueError, KeyError) as error:
        raise InputError(f"{checkpoint.path} does not hold the tensors of a '{checkpoint.architecture}'") from error
    return network.eval()


def load_for_inference(checkpoint: Checkpoint) -> nn.Module:
    """With everything folded into the convolutions that can be."""
    network = load_network(checkpoint)
    for block in list(network.modules()):
        if isinstance(block, nn.Sequential) and len(block) > 1:
            conv, norm = block[0], block[1]
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                block[0] = fuse_conv_bn_eval(conv, norm)
                block[1] = nn.Identity()
    if isinstance(network, Ghost):
        network.freeze()
    return network


def save_network(network: nn.Module, path: Path, lineage: str) -> None:
    architecture = next(name for name, kind in NETWORKS.items() if type(network) is kind)
    metadata = {"architecture": architecture, "lineage": lineage}
    variant = {"variant": json.dumps(network.variant)} if isinstance(network, Agg) else {}
    save_tensors(network.state_dict(), path, metadata | variant)


def save_tensors(tensors: dict[str, Tensor], path: Path, metadata: dict[str, str]) -> None:
    metadata = metadata | {"format_version": str(FORMAT_VERSION)}
    with atomic(path) as partial:
        save_file({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, partial, metadata)
        partial.chmod(0o644)  # safetensors writes files that only their owner can read
