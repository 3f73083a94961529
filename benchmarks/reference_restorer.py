"""The speed baseline: Ghost-DeblurGAN run the way its authors run it.

Eager float32 PyTorch, batch norm on the image's own statistics, NumPy before and after. The weights are
random, which does not change the time. Import `reference`, or run: reference_restorer.py [cpu|cuda]
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

sys.path.insert(0, str(Path(__file__).resolve().parent))
from reference_network import GhostGenerator

Restore = Callable[[np.ndarray], np.ndarray]


def reference(device: str = "cpu") -> Restore:
    net = GhostGenerator().to(device).train()

    @torch.no_grad()
    def restore(image: np.ndarray) -> np.ndarray:
        height, width = image.shape[:2]
        padded = np.pad(image.astype(np.float32) / 127.5 - 1, ((0, 32 - height % 32), (0, 32 - width % 32), (0, 0)))
        restored = net(torch.from_numpy(padded.transpose(2, 0, 1)[None]).to(device)).clamp(-1, 1)
        return ((restored[0].cpu().numpy().transpose(1, 2, 0) + 1) / 2 * 255).astype(np.uint8)[:height, :width]

    return restore


def median_ms(restore: Restore, image: np.ndarray, runs: int = 7) -> float:
    times = []
    for _ in range(runs + 2):
        start = time.perf_counter()
        restore(image)
        times.append(time.perf_counter() - start)
    return 1000 * float(np.median(times[2:]))


if __name__ == "__main__":
    baseline = reference(*sys.argv[1:2])
    for size in ((480, 640), (720, 1280), (1080, 1920)):
        frame = np.random.default_rng(0).integers(256, size=(*size, 3), dtype=np.uint8)
        print(f"{size[1]}x{size[0]}: {median_ms(baseline, frame):.1f} ms")
