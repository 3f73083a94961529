"""The networks, by the name that a checkpoint gives as its architecture."""

from pathlib import Path

from safetensors.torch import load_file, save_file
from torch import nn

from ghost_deblur_ros.deblur.checkpoint import FORMAT_VERSION, Checkpoint
from ghost_deblur_ros.deblur.networks.finder import Finder
from ghost_deblur_ros.deblur.networks.ghost import Ghost
from ghost_deblur_ros.deblur.networks.swift import Swift
from ghost_deblur_ros.deblur.networks.zoom import Zoom
from ghost_deblur_ros.errors import InputError
from ghost_deblur_ros.files import atomic

NETWORKS: dict[str, type[nn.Module]] = {"ghost": Ghost, "swift": Swift, "zoom": Zoom, "finder": Finder}


def load_network(checkpoint: Checkpoint) -> nn.Module:
    network, tensors = NETWORKS[checkpoint.architecture](), load_file(checkpoint.path)
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise InputError(f"{checkpoint.path} holds weights that are not finite numbers")
    try:
        network.load_state_dict(tensors)
    except RuntimeError as error:
        raise InputError(f"{checkpoint.path} does not hold the tensors of a '{checkpoint.architecture}'") from error
    return network.eval()


def save_network(network: nn.Module, path: Path, lineage: str) -> None:
    architecture = next(name for name, kind in NETWORKS.items() if type(network) is kind)
    metadata = {"architecture": architecture, "format_version": str(FORMAT_VERSION), "lineage": lineage}
    with atomic(path) as partial:
        save_file({name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}, partial, metadata)
        partial.chmod(0o644)  # safetensors writes files that only their owner can read
