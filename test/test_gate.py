import ctypes
import shutil
import subprocess

import cv2
import numpy as np
import pytest
from helpers import background

from ghost_deblur_ros.device import has_gpu
from ghost_deblur_ros.frame import to_grey
from ghost_deblur_ros.gate.cuda_meter import KERNEL, THREADS, CudaMeter, cupy_launch
from ghost_deblur_ros.gate.energies import CpuMeter
from ghost_deblur_ros.gate.gate import Gate
from ghost_deblur_ros.settings import GateSettings
from ghost_deblur_ros.synthesis.drawing import TO_LINEAR, photograph

CUDA_ON_A_CPU = """
#define __device__
#define __global__
struct { int x, y; } blockIdx, blockDim, threadIdx;
void atomicAdd(unsigned long long* total, unsigned long long value) { *total += value; }
#include "%s"
extern "C" void launch(int columns, int rows, int threads, unsigned char* pixels, int* n, unsigned long long* sums) {
    blockDim.x = threads;
    for (blockIdx.y = 0; blockIdx.y < rows; ++blockIdx.y)
        for (blockIdx.x = 0; blockIdx.x < columns; ++blockIdx.x)
            for (threadIdx.x = 0; threadIdx.x < threads; ++threadIdx.x)
                tile_sums(pixels, n[0], n[1], n[2], n[3], n[4], sums);
}
"""


@pytest.fixture(scope="module", params=["emulated", "gpu"])
def cuda_meter(request, tmp_path_factory):
    if request.param == "gpu":
        return CudaMeter(cupy_launch()) if has_gpu() else pytest.skip("no GPU")
    path = tmp_path_factory.mktemp("kernel") / "kernel.so"
    compiler = [shutil.which("c++") or "g++", "-shared", "-fPIC", "-O1", "-x", "c++", "-", "-o", path]
    subprocess.run(compiler, input=CUDA_ON_A_CPU % KERNEL, text=True, check=True)
    library = ctypes.CDLL(str(path))

    def launch(grid, pixels, numbers, shape):
        sums = np.zeros(shape, np.int64)
        library.launch(*grid, THREADS, pixels.ctypes, np.array(numbers, np.int32).ctypes, sums.ctypes)
        return sums

    return CudaMeter(launch)


@pytest.mark.parametrize(("shape", "binning"), [((97, 130, 3), 1), ((150, 333), 2), ((200, 170, 3), 3), ((16, 16), 1)])
def test_the_kernel_equals_opencv(cuda_meter, shape, binning):
    image = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    assert cuda_meter.laplacian_variance(image) == pytest.approx(CpuMeter().laplacian_variance(image), rel=1e-9)
    np.testing.assert_allclose(cuda_meter.tile_energies(image, binning), CpuMeter().tile_energies(image, binning), 1e-5)


@pytest.mark.parametrize("shape", [(240, 320), (480, 640), (720, 1280)])
@pytest.mark.parametrize(("light", "noise"), [(1, 1), (0.05, 1.5), (1, 8)])
def test_one_threshold_serves_all_sizes_light_and_noise(shape, light, noise):
    rng, gate = np.random.default_rng(0), Gate(GateSettings(), "cpu")
    scene, length = TO_LINEAR[to_grey(background(1, *shape))] * light, shape[1] // 64 + 3
    across, down = cv2.blur(scene, (length, 1)), cv2.blur(scene, (1, length))
    verdicts = [gate(photograph(each, rng, noise)).blurred for each in (scene, across, down)]
    assert verdicts == [False, True, True]


@pytest.mark.parametrize("seed", range(3))
def test_blur_in_one_part_of_the_frame_is_seen(seed):
    scene = TO_LINEAR[to_grey(background(seed, 480, 640))]
    scene[240:, 320:] = cv2.blur(scene, (9, 1))[240:, 320:]
    assert Gate(GateSettings(), "cpu")(photograph(scene, np.random.default_rng(0))).blurred


def test_a_fixed_threshold_is_on_the_plain_variance():
    image = background()
    variance = cv2.Laplacian(to_grey(image), cv2.CV_64F)[1:-1, 1:-1].var()
    below, above = (Gate(GateSettings(threshold=variance + step), "cpu")(image) for step in (-1, 1))
    assert below.sharpness == pytest.approx(variance) and (below.blurred, above.blurred) == (False, True)


def test_a_blank_frame_is_left_alone_unless_all_are_restored():
    blank = np.zeros((240, 320), np.uint8)
    assert [Gate(GateSettings(method), "cpu")(blank).blurred for method in ("laplacian", "always")] == [False, True]
