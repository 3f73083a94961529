"""Runs Ultralytics' trainer on blurred batches, offline, and exports what the citrus node loads."""

import copy
import sys
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
import yaml
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load_file

from ghost_deblur_ros.core.device import resolve_device
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.files import WEIGHTS, write_text
from ghost_deblur_ros.deblur.networks import save_tensors
from ghost_deblur_ros.io.labels import read_dataset
from ghost_deblur_ros.tools.compiling.tracing import save_graph, traced
from ghost_deblur_ros.tools.dfrcp import switch
from ghost_deblur_ros.tools.extras import optional
from ghost_deblur_ros.tools.training.detector.blurring import Blurring
from ghost_deblur_ros.tools.training.detector.pictures import lay_out
from ghost_deblur_ros.tools.training.detector.settings import DetectorSettings
from ghost_deblur_ros.tools.training.runs import claim

with patch.object(Image, "open", Image.open):  # undoes its patch, which hides why a picture cannot be read
    ultralytics = optional("ultralytics")
ultralytics.settings.update({name: False for name, value in ultralytics.settings.items() if value is True})
DetectionTrainer: Any = optional("ultralytics.models.yolo.detect").DetectionTrainer
sys.modules["ghost_deblur_ros.orchard.dfrcp"] = switch  # a stored run's last.pt may pickle its classes by this name
AUGMENTATION = {"scale": 0.5, "flipud": 0.3, "hsv_h": 0.02, "mosaic": 0.6, "close_mosaic": 0}


def train(settings: DetectorSettings, folder: Path) -> Path:
    if not settings.data:
        raise InputError("name the dataset with --data")
    folder = folder.resolve()
    dataset = read_dataset(Path(settings.data).expanduser())
    first = _first_weights(settings)
    claim(folder, settings, free=("detail_side", "kept_share", "device", "data", "photos"))
    if not (folder / "pictures").exists():
        lay_out(dataset, settings, folder / "pictures")
    lists = {"path": str(folder / "pictures"), "train": "train/images", "val": "held_out/images"}
    write_text(folder / "data.yaml", yaml.safe_dump(lists | {"names": dataset.names}))
    with patch("ultralytics.data.utils.check_font", create=True):  # with it, earlier 8.4 releases download a font
        trainer = _Trainer(settings, folder, first)
    trainer.train()
    network = copy.deepcopy(trainer.ema.ema).float().cpu().eval()
    for name, tensor in network.state_dict().items():
        if tensor.is_floating_point() and name in first and first[name].shape == tensor.shape:
            tensor.lerp_(first[name].float(), settings.kept_share)
    halved = {name: each.half() if each.is_floating_point() else each for name, each in network.state_dict().items()}
    save_tensors(halved, folder / "detector.safetensors", {"architecture": "detector"})
    export(network, dataset.names, settings, folder / "detector.onnx")
    trainer.last.unlink()
    return folder / "detector.onnx"


class _Trainer(DetectionTrainer):
    def __init__(self, settings: DetectorSettings, folder: Path, first: dict[str, torch.Tensor]) -> None:
        self._settings = settings
        self._first = first
        self._blur = Blurring(settings)
        self._rng = np.random.default_rng(settings.seed)
        last = folder / "ultralytics/weights/last.pt"
        overrides = AUGMENTATION | {
            "model": "yolo11n.yaml",
            "data": str(folder / "data.yaml"),
            "project": str(folder),
            "name": "ultralytics",
            "exist_ok": True,
            "resume": last.exists() and str(last),
            "device": "cpu" if resolve_device(settings.device) == "cpu" else 0,
            "epochs": settings.epochs,
            "imgsz": settings.side,
            "batch": settings.batch,
            "nbs": settings.batch,
            "optimizer": "AdamW",
            "lr0": settings.learning_rate,
            "warmup_epochs": min(settings.epochs / 20, 3),
            "warmup_bias_lr": 0,
            "seed": settings.seed,
            "amp": False,  # its check downloads a model
            "plots": False,
            "val": False,
        }
        super().__init__(overrides=overrides)

    def get_model(self, cfg: Any = None, weights: Any = None, verbose: bool = True) -> Any:
        network = super().get_model(cfg, None, False)
        if self._settings.dfrcp:
            switch.plug_into(network.model[-1])
        own = network.state_dict()
        given = weights.state_dict() if weights else self._first
        # Other classes change the shape of the last layers, which then start afresh.
        own |= {name: each for name, each in given.items() if name in own and each.shape == own[name].shape}
        network.load_state_dict(own)
        return network.to(memory_format=torch.channels_last)

    def preprocess_batch(self, batch: dict[str, Any]) -> dict[str, Any]:
        batch = super().preprocess_batch(self._blur(batch, self._rng))
        return batch | {"img": batch["img"].contiguous(memory_format=torch.channels_last)}

    def final_eval(self) -> None:
        """The last epoch has been validated already."""


def _first_weights(settings: DetectorSettings) -> dict[str, torch.Tensor]:
    if not settings.start_from:
        return {}
    path = WEIGHTS / "citrus.safetensors" if settings.start_from == "citrus" else Path(settings.start_from).expanduser()
    try:
        tensors = load_file(path)
    except (SafetensorError, OSError) as error:
        raise InputError(f"start_from: {path} is not the safetensors file of an earlier run") from error
    if "model.0.conv.weight" not in tensors:
        raise InputError(f"start_from: {path} does not hold a YOLO11n")
    return tensors


def export(network: Any, names: list[str], settings: DetectorSettings, path: Path) -> None:
    """For pictures of any size, with the metadata that Ultralytics' own exports carry."""
    network = network.to(memory_format=torch.contiguous_format).fuse(verbose=False)
    head = network.model[-1]
    side = settings.side
    head.export = True
    head.dynamic = True
    head.format = "onnx"
    axes = {"images": {0: "batch", 2: "height", 3: "width"}, "output0": {0: "batch", 2: "anchors"}}
    model = traced(network, {"images": torch.zeros(1, 3, side, side)}, "output0", axes)
    save_graph(
        model,
        path,
        task="detect",
        names=dict(enumerate(names)),
        imgsz=[side, side],
        stride=32,
        detail_side=settings.detail_side,
        license="AGPL-3.0",
    )
