"""Imports the libraries that only training and evaluation need, with their telemetry and downloads turned off."""

import os
from importlib import import_module
from typing import Any

from ghost_deblur_ros.core.errors import InputError, one_line
from ghost_deblur_ros.core.files import cache_folder

EXTRA_OF = {
    "huggingface_hub": "quality",
    "piq": "quality",
    "plenoptic": "quality",
    "torchmetrics": "quality",
    "timm": "train",
    "torchvision": "train",
    "ultralytics": "detector",
}


def optional(module: str) -> Any:
    os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false")
    os.environ["YOLO_CONFIG_DIR"] = str(cache_folder())  # its settings are changed, so the user's own stay apart
    try:
        return import_module(module)
    except (ImportError, RuntimeError) as error:  # a torchvision that does not fit torch raises the second
        extra = EXTRA_OF[module.partition(".")[0]]
        raise InputError(f"this needs `pip install 'ghost_deblur_ros[{extra}]'`: {one_line(error)}") from error
