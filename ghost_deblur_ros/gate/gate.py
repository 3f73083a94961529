"""Judges one frame, without history and without tuning.

The variance of the Laplacian grows with contrast and noise as much as with sharpness. So the frame is cut
into tiles, and their curvature is regressed on their slope: contrast scales both and noise adds the same to
every tile, and what remains is one over the edges' width squared. The worst direction in the worst quarter counts.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np

from ghost_deblur_ros.core.device import OnGpuOrCpu, resolve_device
from ghost_deblur_ros.core.frame import Array, to_grey
from ghost_deblur_ros.gate.cuda_meter import CudaMeter, checked, cupy_launch
from ghost_deblur_ros.gate.energies import CpuMeter
from ghost_deblur_ros.gate.learned import LearnedGate
from ghost_deblur_ros.gate.noise import noise_sigma
from ghost_deblur_ros.settings import GateSettings

AUTOMATIC_THRESHOLD = 20.0
FULL_STRENGTH_AT = 0.3  # of the threshold
SMALL_SIDE = 640  # smaller frames get a higher threshold: their few pixels gain more, and cost less
WORKING_SIDE = 800  # larger frames are binned: their lenses are not sharp to the pixel
FRAME_WEIGHT = 0.003
DIRECTION_WEIGHT = 0.01
QUARTER_LENIENCE = 1.4  # sharp photos have soft parts too
LEAST_VARIANCE = 1.0
NOTHING_TO_BLUR = 100.0
# What white noise of unit variance gives: the mean curvature; by direction, the slope's variance and the covariance.
CURVATURE_OF_NOISE = 36
MOMENTS_OF_NOISE = np.array([[3.0, 3.0, 2.6, 2.6], [4.9, 4.9, 2.8, 2.8]])
NEGLIGIBLE_NOISE = 0.003
SURE_SHARE_OF_NOISE = 0.6  # texture inflates the estimate, and it counts to the fourth power


@dataclass(frozen=True)
class Verdict:
    sharpness: float
    threshold: float
    strength: float  # of the restoration that the frame calls for, from 0 to 1

    @property
    def blurred(self) -> bool:
        return self.strength > 0


class Gate:
    """`settings` may be replaced between frames."""

    def __init__(self, settings: GateSettings, device: str = "auto") -> None:
        self.settings = settings
        self._learned = LearnedGate(settings.model) if settings.method == "learned" or settings.model else None
        self._lacks_cupy = resolve_device(device) == "cuda" and not find_spec("cupy")
        self._meter = OnGpuOrCpu[CpuMeter | CudaMeter](
            "cpu" if self._lacks_cupy else device,
            "the gate's CuPy kernel",
            lambda: checked(CudaMeter(cupy_launch())),
            CpuMeter,
        )

    @property
    def description(self) -> str:
        return self._meter.engine.description + (" (install CuPy for the GPU)" if self._lacks_cupy else "")

    def __call__(self, image: Array) -> Verdict:
        settings = self.settings
        if settings.method == "learned":
            self._learned = self._learned or LearnedGate(settings.model)
            sharpness = 100 * (1 - self._learned(image))
            threshold = 100 * settings.sensitivity / (1 + settings.sensitivity)
        elif settings.threshold:
            sharpness = self._meter.run(lambda meter: meter.laplacian_variance(image))
            threshold = settings.threshold
        else:
            binning = -(-max(image.shape) // WORKING_SIDE)
            smallness = max(SMALL_SIDE / max(image.shape), 1)
            energies = self._meter.run(lambda meter: meter.tile_energies(image, binning))
            sharpness = edge_sharpness(energies, lambda: noise_sigma(to_grey(image)) / binning)
            threshold = AUTOMATIC_THRESHOLD * settings.sensitivity * min(smallness**0.7, 1.7)
        strength = float(np.interp(sharpness / threshold, (FULL_STRENGTH_AT, 1), (1, 0)))
        return Verdict(sharpness, threshold, {"always": 1.0, "never": 0.0}.get(settings.method, strength))


def edge_sharpness(energies: Array, noise: Callable[[], float]) -> float:
    """About 40 for a sharp photo, and 10 with 4 px of blur."""
    if min(energies.shape[2:]) < 4:
        return 0.0  # too small to judge, and cheap to restore
    quarters = [
        quarter.reshape(2, 4, -1) for half in np.array_split(energies, 2, 2) for quarter in np.array_split(half, 2, 3)
    ]
    centred = [quarter - quarter.mean(2, keepdims=True) for quarter in quarters]
    moments = np.array([(quarter[0] * quarter).mean(2) for quarter in centred])
    # Noise differs from tile to tile by chance, which passes for crisp edges where the real ones are faint.
    variance = moments.mean(0)[0].max()
    most_noise = np.median(energies[1, 0]) / CURVATURE_OF_NOISE
    by_chance = noise() ** 4 if most_noise**2 > NEGLIGIBLE_NOISE * variance else 0.0
    if variance < LEAST_VARIANCE + 1.3 * MOMENTS_OF_NOISE[0].max() * by_chance:
        return NOTHING_TO_BLUR
    moments[:, 1] -= SURE_SHARE_OF_NOISE * MOMENTS_OF_NOISE[1] * by_chance
    whole = moments.mean(0)
    # A direction or a quarter with next to no edges says nothing by itself, so it leans on the rest.
    by_quarter = moments + FRAME_WEIGHT * whole + DIRECTION_WEIGHT * moments.mean(2, keepdims=True)
    whole = whole + DIRECTION_WEIGHT * whole.mean(1, keepdims=True)
    worst = min((whole[1] / whole[0]).min(), QUARTER_LENIENCE * (by_quarter[:, 1] / by_quarter[:, 0]).min())
    return max(100 * float(worst), 0.0)
