"""Runs a restorer on a GPU: half precision, one CUDA graph per frame size, pixels converted on the device."""

from collections.abc import Callable

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ghost_deblur_ros.core.device import require_agreement
from ghost_deblur_ros.core.frame import Array, probe_picture
from ghost_deblur_ros.deblur.checkpoint import Checkpoint
from ghost_deblur_ros.deblur.networks import load_for_inference

KEPT_SIZES = 2
LEAST_AGREEMENT = 35.0  # dB; float16 keeps over 45


class PixelNetwork(nn.Module):
    """uint8 (h, w, 1 or 3), mono or BGR, in and out. A fourth channel that comes in is the guide."""

    def __init__(self, checkpoint: Checkpoint, precision: torch.dtype) -> None:
        super().__init__()
        self.network = load_for_inference(checkpoint)
        self._precision = precision
        self._multiple = checkpoint.traits.side_multiple
        for parameter in self.network.parameters():
            if parameter.ndim == 4:
                parameter.data = parameter.data.to(precision, memory_format=torch.channels_last)
        for layer in self.network.modules():
            if isinstance(layer, nn.Conv2d):  # instance norms stay in float32
                layer.to(precision)

    @torch.no_grad()
    def forward(self, pixels: Tensor) -> Tensor:
        height, width, channels = pixels.shape
        rgb = torch.cat([pixels[..., :3].flip(2).expand(height, width, 3), pixels[..., 3:]], 2)
        rgb = (rgb.permute(2, 0, 1)[None].float() - 128) / 127.5
        rgb = F.pad(rgb, (0, -width % self._multiple, 0, -height % self._multiple), mode="replicate")
        rgb = self.network(rgb.to(self._precision, memory_format=torch.channels_last))
        red, green, blue = rgb[0, :, :height, :width].float().clamp(-1.01, 1)
        restored = torch.stack([blue, green, red] if channels > 1 else [0.299 * red + 0.587 * green + 0.114 * blue], 2)
        return (restored * 127.5 + 128).round().clamp(0, 255).byte()


class _Recording:
    """Upload, network and download for one frame size, replayed with a single launch."""

    def __init__(self, network: PixelNetwork, shape: tuple[int, ...], stream: torch.cuda.Stream) -> None:
        self.source = torch.zeros(shape, dtype=torch.uint8, pin_memory=True)
        self.result = torch.zeros((*shape[:2], min(shape[2], 3)), dtype=torch.uint8, pin_memory=True)
        self._on_device = torch.zeros(shape, dtype=torch.uint8, device="cuda")
        self.graph = torch.cuda.CUDAGraph()
        torch.cuda.synchronize()
        with torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False):
            with torch.cuda.stream(stream):
                for _ in range(3):  # cuDNN picks its kernels here, which it cannot do while recording
                    network(self._on_device)
            stream.synchronize()
            # The gate uses the GPU from another thread meanwhile.
            with torch.cuda.graph(self.graph, stream=stream, capture_error_mode="thread_local"):
                self._on_device.copy_(self.source, non_blocking=True)
                self.result.copy_(network(self._on_device), non_blocking=True)


class CudaEngine:
    def __init__(self, checkpoint: Checkpoint) -> None:
        precision = "float32" if checkpoint.traits.exact else "float16"
        self._network = PixelNetwork(checkpoint, getattr(torch, precision)).cuda()
        self._stream = torch.cuda.Stream()
        self._recordings: dict[tuple[int, ...], _Recording] = {}
        self.description = f"{torch.cuda.get_device_name()}, CUDA graph, {precision}"

    def __call__(self, image: Array) -> Array:
        image = np.atleast_3d(image)
        if image.shape not in self._recordings:
            if len(self._recordings) == KEPT_SIZES:
                del self._recordings[next(iter(self._recordings))]
            self._recordings[image.shape] = _Recording(self._network, image.shape, self._stream)
        recording = self._recordings[image.shape]
        np.copyto(recording.source.numpy(), image)
        with torch.cuda.stream(self._stream):
            recording.graph.replay()
        self._stream.synchronize()
        return recording.result.numpy().copy()


def check_against_cpu(engine: Callable[[Array], Array], checkpoint: Checkpoint) -> None:
    picture = probe_picture()
    expected = PixelNetwork(checkpoint, torch.float32)(torch.from_numpy(picture)).numpy()
    require_agreement(cv2.PSNR(engine(picture), expected) > LEAST_AGREEMENT)
