"""What the gate measures, on the CPU. `energies.cu` gives the same numbers on a GPU."""

from functools import reduce

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array, to_grey

TILE = 16


class CpuMeter:
    description = "CPU, OpenCV"

    def laplacian_variance(self, image: Array) -> float:
        laplacian = cv2.Laplacian(to_grey(image), cv2.CV_16S)[1:-1, 1:-1]
        return float(cv2.meanStdDev(laplacian)[1][0, 0] ** 2)

    def tile_energies(self, image: Array, binning: int) -> Array:
        """(2, 4, rows, columns): mean squared slope, then curvature; across, down, and along both diagonals.

        The Laplacian is the sum of two perpendicular curvatures, so this is its variance split by direction.
        """
        grey = _binned(to_grey(image), binning)
        rows, columns = ((side - 2) // TILE for side in grey.shape)
        if not (rows > 0 and columns > 0):
            return np.zeros((2, 4, 0, 0))
        inner = slice(1, 1 + rows * TILE), slice(1, 1 + columns * TILE)
        x, y, xx, yy, xy = (
            cv2.Sobel(grey, cv2.CV_32F, *order)[inner] for order in ((1, 0), (0, 1), (2, 0), (0, 2), (1, 1))
        )

        def mean(a: Array, b: Array) -> Array:
            column_sums = np.einsum("rtx,rtx->rx", *(each.reshape(rows, TILE, -1) for each in (a, b)))
            return column_sums.reshape(rows, columns, TILE).sum(2, float) / TILE**2

        across = mean(x, x)
        down = mean(y, y)
        both = mean(x, y)
        slopes = across, down, (across + down) / 2 + both, (across + down) / 2 - both
        half_laplacian = cv2.addWeighted(xx, 0.5, yy, 0.5, 0)
        curvatures = [mean(each, each) for each in (xx, yy, half_laplacian + xy, half_laplacian - xy)]
        return np.array([slopes, curvatures]) / binning**4


def _binned(grey: Array, binning: int) -> Array:
    """Sums, not rounded means, so that both devices agree."""
    if binning == 1:
        return grey
    height, width = (side - side % binning for side in grey.shape)
    rows = reduce(np.add, (grey[start:height:binning, :width] for start in range(binning)), np.zeros(width, np.uint16))
    return reduce(np.add, (rows[:, start::binning] for start in range(binning))).astype(np.float32)
