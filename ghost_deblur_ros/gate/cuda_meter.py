"""What the gate measures, on a GPU, with one fused CuPy kernel."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ghost_deblur_ros.core.device import require_agreement
from ghost_deblur_ros.core.frame import Array, probe_picture
from ghost_deblur_ros.gate.energies import TILE, CpuMeter

KERNEL = Path(__file__).with_name("energies.cu")
SUMS = 10
THREADS = 64
SCALES = np.array([1, 1, 2, 2, 1, 1, 4, 4])  # what the kernel leaves undivided, to stay in whole numbers

# Runs the kernel on (grid, pixels, its five whole-number arguments), and returns sums of the given shape.
Launch = Callable[[tuple[int, int], Array, tuple[int, ...], tuple[int, ...]], Array]


def cupy_launch() -> Launch:
    import cupy

    kernel = cupy.RawKernel(KERNEL.read_text(), "tile_sums")
    stream = cupy.cuda.Stream(non_blocking=True)
    kernel.compile()

    def launch(grid: tuple[int, int], pixels: Array, numbers: tuple[int, ...], shape: tuple[int, ...]) -> Array:
        with stream:
            sums = cupy.zeros(shape, np.int64)
            kernel(grid, (THREADS,), (cupy.asarray(pixels), *map(np.int32, numbers), sums))
            return sums.get()

    return launch


class CudaMeter:
    description = "GPU, CuPy"

    def __init__(self, launch: Launch) -> None:
        self._launch = launch

    def laplacian_variance(self, image: Array) -> float:
        mean_square, mean = self._sums(image, 1)[..., -2:].sum((0, 1)) / ((image.shape[0] - 2) * (image.shape[1] - 2))
        return float(mean_square - mean**2)

    def tile_energies(self, image: Array, binning: int) -> Array:
        rows, columns = ((side // binning - 2) // TILE for side in image.shape[:2])
        if not (rows > 0 and columns > 0):
            return np.zeros((2, 4, 0, 0))
        means = self._sums(image, binning)[:rows, :columns, :8] / (SCALES * TILE**2 * binning**4)
        return means.transpose(2, 0, 1).reshape(2, 4, rows, columns)

    def _sums(self, image: Array, binning: int) -> Array:
        height, width, channels = np.atleast_3d(image).shape
        rows, columns = (-(-(side // binning - 2) // TILE) for side in (height, width))
        grid = -(-columns * TILE // THREADS), rows
        return self._launch(
            grid, np.ascontiguousarray(image), (height, width, channels, binning, columns), (rows, columns, SUMS)
        )


def checked(meter: CudaMeter) -> CudaMeter:
    picture = probe_picture()
    require_agreement(np.allclose(meter.tile_energies(picture, 1), CpuMeter().tile_energies(picture, 1), rtol=1e-3))
    return meter
