"""Judges one frame, without history and without tuning.

The variance of the Laplacian grows with contrast and noise as much as with sharpness. So the frame is cut
into tiles, and their curvature is regressed on their slope: contrast scales both and noise adds the same to
every tile, and what remains is one over the edges' width squared. The worst direction in the worst quarter counts.
"""

from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np

from ghost_deblur_ros.device import resolve_device
from ghost_deblur_ros.frame import Array
from ghost_deblur_ros.gate.cuda_meter import CudaMeter, cupy_launch
from ghost_deblur_ros.gate.energies import CpuMeter
from ghost_deblur_ros.settings import GateSettings

AUTOMATIC_THRESHOLD = 20.0
SMALL_SIDE = 640  # smaller frames get a higher threshold: their few pixels gain more, and cost less
WORKING_SIDE = 800  # larger frames are binned: their lenses are not sharp to the pixel
FRAME_WEIGHT, DIRECTION_WEIGHT = 0.003, 0.01
QUARTER_LENIENCE = 1.4  # sharp photos have soft parts too
LEAST_VARIANCE, NOTHING_TO_BLUR = 1.0, 100.0


@dataclass(frozen=True)
class Verdict:
    sharpness: float
    threshold: float
    blurred: bool


class Gate:
    """`settings` may be replaced between frames."""

    def __init__(self, settings: GateSettings, device: str = "auto") -> None:
        self.settings = settings
        self._meter: CpuMeter | CudaMeter = CpuMeter()
        self.description = self._meter.description
        if resolve_device(device) == "cuda":
            if find_spec("cupy"):
                self._meter = CudaMeter(cupy_launch())
                self.description = self._meter.description
            else:
                self.description += " (install CuPy for the GPU)"

    def __call__(self, image: Array) -> Verdict:
        settings = self.settings
        if settings.threshold:
            sharpness, threshold = self._meter.laplacian_variance(image), settings.threshold
        else:
            energies = self._meter.tile_energies(image, -(-max(image.shape) // WORKING_SIDE))
            sharpness, smallness = edge_sharpness(energies), max(SMALL_SIDE / max(image.shape), 1)
            threshold = AUTOMATIC_THRESHOLD * settings.sensitivity * min(smallness**0.7, 1.7)
        return Verdict(
            sharpness, threshold, {"always": True, "never": False}.get(settings.method, sharpness < threshold)
        )


def edge_sharpness(energies: Array) -> float:
    """About 40 for a sharp photo, and 10 with 4 px of blur."""
    if min(energies.shape[2:]) < 4:
        return 0.0  # too small to judge, and cheap to restore
    quarters = [
        quarter.reshape(2, 4, -1) for half in np.array_split(energies, 2, 2) for quarter in np.array_split(half, 2, 3)
    ]
    centred = [quarter - quarter.mean(2, keepdims=True) for quarter in quarters]
    moments = np.array([(quarter[0] * quarter).mean(2) for quarter in centred])
    whole = moments.mean(0)
    if whole[0].max() < LEAST_VARIANCE:
        return NOTHING_TO_BLUR
    # A direction or a quarter with next to no edges says nothing by itself, so it leans on the rest.
    by_quarter = moments + FRAME_WEIGHT * whole + DIRECTION_WEIGHT * moments.mean(2, keepdims=True)
    whole = whole + DIRECTION_WEIGHT * whole.mean(1, keepdims=True)
    worst = min((whole[1] / whole[0]).min(), QUARTER_LENIENCE * (by_quarter[:, 1] / by_quarter[:, 0]).min())
    return max(100 * float(worst), 0.0)
