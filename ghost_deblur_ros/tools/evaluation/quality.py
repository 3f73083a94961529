"""Image quality against a sharp reference: PSNR, SSIM, and AGG-DeblurGAN's score of seven metrics."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import cv2
import numpy as np
from skimage.metrics import structural_similarity

from ghost_deblur_ros.core.errors import InputError, one_line
from ghost_deblur_ros.core.frame import Array, to_bgr
from ghost_deblur_ros.tools.extras import optional

SEVEN = ("DISTS", "LPIPS", "VSI", "MS-SSIM", "FSIM", "GMSD", "NLPD")
DISTANCES = {"DISTS", "LPIPS", "GMSD", "NLPD"}  # the score takes one minus each
BANDS = {0.8: "sharp", 0.7: "mild blur", 0.6: "moderate blur", -np.inf: "severe blur"}
EQUAL_PICTURES_PSNR = 100.0
VGG = "timm/vgg16.tv_in1k"  # torchvision's weights


def psnr(image: Array, sharp: Array) -> float:
    return min(float(cv2.PSNR(to_bgr(image), to_bgr(sharp))), EQUAL_PICTURES_PSNR)


def ssim(image: Array, sharp: Array) -> float:
    """With Wang et al.'s Gaussian window, averaged over the colours."""
    options = {"gaussian_weights": True, "use_sample_covariance": False, "channel_axis": 2, "data_range": 255}
    return float(structural_similarity(np.float32(to_bgr(image)), np.float32(to_bgr(sharp)), **options))


def band_of(score: float) -> str:
    return next(name for least, name in BANDS.items() if score >= least)


class SevenMetrics:
    """Each is given so that 1 is best. `missing` says why one cannot be had."""

    def __init__(self, download: bool = False) -> None:
        self.missing: dict[str, str] = {}
        self._metrics = {}
        for name, make in _makers(download).items():
            try:
                self._metrics[name] = make()
            except InputError as error:
                self.missing[name] = str(error)

    def __call__(self, image: Array, sharp: Array) -> dict[str, float]:
        import torch

        pair = [torch.from_numpy(to_bgr(each)).flip(2).permute(2, 0, 1)[None] / 255 for each in (image, sharp)]
        values = {}
        for name, metric in self._metrics.items():
            try:
                with torch.no_grad():
                    value = float(metric(*pair).mean())
            except (ValueError, AssertionError, RuntimeError) as error:  # mostly, the picture is too small for it
                self.missing[name] = one_line(error)
                continue
            values[name] = 1 - value if name in DISTANCES else value
        return values | ({"score": float(np.mean(list(values.values())))} if len(values) == len(SEVEN) else {})


def _makers(download: bool) -> dict[str, Callable[[], Any]]:
    return {
        "DISTS": partial(_dists, download),
        "LPIPS": partial(_lpips, download),
        "VSI": lambda: optional("piq").vsi,
        "MS-SSIM": lambda: optional("piq").multi_scale_ssim,
        "FSIM": lambda: optional("piq").fsim,
        "GMSD": lambda: optional("piq").gmsd,
        "NLPD": _nlpd,
    }


def _nlpd() -> Any:
    nlpd = optional("plenoptic").metric.nlpd
    grey = optional("torchvision.transforms.functional").rgb_to_grayscale
    return lambda *pair: nlpd(*(grey(each).clamp(0, 1) for each in pair))


def _dists(download: bool) -> Any:
    module = optional("torchmetrics.functional.image.dists")
    with _torchmetrics_weights(module, download):
        return module.DISTSNetwork().eval()


def _lpips(download: bool) -> Any:
    module = optional("torchmetrics.image.lpip")
    with _torchmetrics_weights(optional("torchvision.models"), download):
        metric = module.LearnedPerceptualImagePatchSimilarity("vgg", normalize=True)
    return partial(metric.net, normalize=True)


@contextmanager
def _torchmetrics_weights(home_of_vgg: Any, download: bool) -> Iterator[None]:
    """Hands it our VGG, or it would fetch one unasked. The files in its own package have a format that torch now
    reads only when they are trusted, as that package's code is."""
    trusting_load = partial(optional("torch").load, weights_only=False)
    with patch.object(home_of_vgg, "vgg16", return_value=_vgg(download)), patch("torch.load", trusting_load):
        yield


@cache
def _vgg(download: bool) -> Any:
    from safetensors import safe_open

    hub = optional("huggingface_hub")
    vgg = optional("torchvision.models.vgg")
    try:
        path = hub.hf_hub_download(VGG, "model.safetensors", local_files_only=not download)
    except Exception as error:
        cure = one_line(error)[:200] if download else "add --download"
        raise InputError(f"the weights of {VGG} are not on this machine; {cure}") from error
    features = vgg.make_layers(vgg.cfgs["D"])
    with safe_open(path, "pt") as weights:
        features.load_state_dict({name: weights.get_tensor(f"features.{name}") for name in features.state_dict()})
    return SimpleNamespace(features=features)
