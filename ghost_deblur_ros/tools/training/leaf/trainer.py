"""Cross-validates the ensemble, and then trains it on all pictures."""

import copy
import json
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn
from tqdm import tqdm

from ghost_deblur_ros.core.device import resolve_device
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.files import write_text
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.io.groups import folds_of, groups_of
from ghost_deblur_ros.io.pictures import pictures_under, read_picture
from ghost_deblur_ros.orchard.leaves import fuzzy_ranks, prepared
from ghost_deblur_ros.tools.compiling.tracing import save_graph, traced
from ghost_deblur_ros.tools.training.backbones import Backbone
from ghost_deblur_ros.tools.training.classifying import balanced, fit, fitted_head, outputs_of
from ghost_deblur_ros.tools.training.leaf.packing import pack_kernels, round_kernels
from ghost_deblur_ros.tools.training.leaf.settings import LeafTrainingSettings
from ghost_deblur_ros.tools.training.runs import claim


def train(settings: LeafTrainingSettings, folder: Path) -> Path:
    """Writes `leaf.onnx`, and the cross-validation's accuracies into `accuracy.json`."""
    files, names, classes, folds = _dataset(settings)
    torch.manual_seed(settings.seed)
    backbones = [
        Backbone(name, pretrained=settings.pretrained, tuned_share=settings.tuned_share) for name in settings.backbones
    ]
    claim(folder, settings, free=("device", "data"))
    rng = np.random.default_rng(settings.seed)
    views = np.array(
        [_views(prepared(read_picture(file), settings.side, settings.filter), settings.views, rng) for file in files]
    )
    members = []
    unseen = np.zeros((len(files), len(backbones), len(names)))
    for number, backbone in enumerate(backbones):
        candidate = _Candidate(backbone, views, classes, settings)
        for fold in range(settings.folds):
            unseen[folds == fold, number] = candidate.probabilities(
                candidate.trained(folds != fold, rng), folds == fold
            )
        members.append(candidate.trained(np.ones(len(files), bool), rng).cpu())

    answers = {name: unseen[:, number].argmax(1) for number, name in enumerate(settings.backbones)}
    answers |= {"average": unseen.mean(1).argmax(1), "fuzzy ranks": fuzzy_ranks(unseen).argmin(1)}
    accuracy = {name: round(100 * float(np.mean(each == classes)), 2) for name, each in answers.items()}
    write_text(folder / "accuracy.json", json.dumps(accuracy, indent=1) + "\n")
    tqdm.write(f"accuracy over {settings.folds} folds, in %: {json.dumps(accuracy)}")

    model = traced(_Ensemble(members), {"pixels": torch.from_numpy(views[:1, 0])}, "probabilities", {})
    pack_kernels(model)
    described = {"names": json.dumps(names), "side": settings.side, "filter": settings.filter}
    lineage = f"{', '.join(settings.backbones)}: {len(files)} pictures, seed {settings.seed}"
    save_graph(model, folder / "leaf.onnx", task="leaf", format_version=1, lineage=lineage, **described)
    return folder / "leaf.onnx"


class _Candidate:
    """One backbone, whose features of every view are computed once for all folds."""

    def __init__(self, backbone: Backbone, views: Array, classes: Array, settings: LeafTrainingSettings) -> None:
        self._backbone = backbone
        self._views = views
        self._classes = classes
        self._settings = settings
        self._device = resolve_device(settings.device)
        round_kernels(backbone)
        self._features = outputs_of(backbone, _flat(views), self._device).reshape(*views.shape[:2], -1)

    def trained(self, chosen: Array, rng: np.random.Generator) -> nn.Sequential:
        settings = self._settings
        classes = self._classes[chosen].repeat(self._settings.views)
        head = fitted_head(_flat(self._features[chosen]), classes, self._classes.max() + 1, rng)
        if not settings.tuned_share:
            return nn.Sequential(self._backbone, head)
        member = nn.Sequential(copy.deepcopy(self._backbone), head)
        draw = balanced(_flat(self._views[chosen]), classes, settings.batch, rng)
        fit(member, draw, settings.steps, settings.learning_rate, self._device)
        round_kernels(member)
        return member

    def probabilities(self, member: nn.Sequential, chosen: Array) -> Array:
        network, inputs = (member, self._views) if self._settings.tuned_share else (member[1], self._features)
        return softmax(outputs_of(network, inputs[chosen, 0], self._device), 1)


class _Ensemble(nn.ModuleList):
    def forward(self, pixels: Tensor) -> Tensor:
        """(n, members, classes) probabilities."""
        return torch.stack([member(pixels).softmax(1) for member in self], 1)


def _dataset(settings: LeafTrainingSettings) -> tuple[list[Path], list[str], Array, Array]:
    """The files, the classes' names, and each file's class and fold."""
    if not settings.data:
        raise InputError("name the folder of classes with --data")
    root = Path(settings.data).expanduser()
    files = [file for file in pictures_under(root) if file.parent != root]
    names, classes = np.unique([file.parent.name for file in files], return_inverse=True)
    if len(names) < 2:
        raise InputError(f"{root} needs a folder of pictures for each class, and at least two")
    groups = groups_of(files, root)
    if len(set(groups)) < settings.folds:
        raise InputError(f"{root} has {len(set(groups))} groups of pictures, too few for {settings.folds} folds")
    return files, names.tolist(), classes, folds_of(groups, settings.folds, settings.seed)


def _views(picture: Array, count: int, rng: np.random.Generator) -> list[Array]:
    views = [picture]
    middle = (len(picture) - 1) / 2
    for _ in range(count - 1):
        degrees = 180 * rng.integers(2) + rng.uniform(-25, 25)
        warp = cv2.getRotationMatrix2D((middle, middle), float(degrees), rng.uniform(0.8, 1.2))
        source = cv2.flip(picture, 1) if rng.random() < 0.5 else picture
        views.append(cv2.warpAffine(source, warp, picture.shape[:2], borderMode=cv2.BORDER_REPLICATE))
    return views


def _flat(by_picture_and_view: Array) -> Array:
    return by_picture_and_view.reshape(-1, *by_picture_and_view.shape[2:])
