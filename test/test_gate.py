import cv2
import numpy as np
import pytest
from helpers import background, compiled_for_the_cpu, run

from ghost_deblur_ros.core.device import has_gpu
from ghost_deblur_ros.core.files import WEIGHTS
from ghost_deblur_ros.core.frame import to_grey
from ghost_deblur_ros.core.spectra import TO_LINEAR
from ghost_deblur_ros.gate.cuda_meter import KERNEL, THREADS, CudaMeter, cupy_launch
from ghost_deblur_ros.gate.energies import CpuMeter
from ghost_deblur_ros.gate.gate import Gate
from ghost_deblur_ros.gate.noise import noise_sigma
from ghost_deblur_ros.io.pictures import pictures_in, read_picture
from ghost_deblur_ros.settings import GateSettings
from ghost_deblur_ros.tools.synthesis.degradation import degraded
from ghost_deblur_ros.tools.synthesis.drawing import photograph
from ghost_deblur_ros.tools.synthesis.motion import with_noise

LAUNCHER = """
extern "C" void launch(int columns, int rows, int threads, unsigned char* pixels, int* n, unsigned long long* sums) {
    EACH_THREAD(columns, rows, threads) tile_sums(pixels, n[0], n[1], n[2], n[3], n[4], sums);
}
"""


@pytest.fixture(scope="module", params=["emulated", "gpu"])
def cuda_meter(request, tmp_path_factory):
    if request.param == "gpu":
        return CudaMeter(cupy_launch()) if has_gpu() else pytest.skip("no GPU")
    library = compiled_for_the_cpu(KERNEL, LAUNCHER, tmp_path_factory.mktemp("kernel"))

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


@pytest.mark.parametrize("sigma", [5, 12, 25])
def test_the_noise_estimate_is_within_a_tenth_beside_texture_and_clipping(sigma):
    scene = background(2, 480, 640)
    scene[:150], scene[300:, :300] = cv2.blur(scene[:150] // 2 + 64, (15, 15)), 255
    assert noise_sigma(with_noise(scene, sigma, np.random.default_rng(0))) == pytest.approx(sigma, rel=0.1)


def test_noise_does_not_pass_for_sharpness_in_a_faint_blurred_frame():
    faint = cv2.blur(to_grey(background(3, 480, 640)), (15, 1)) // 2 + 60
    assert Gate(GateSettings(), "cpu")(with_noise(faint, 14, np.random.default_rng(0))).blurred


@pytest.mark.parametrize("shape", [(100, 150), (480, 640), (1080, 1920)])
def test_the_learned_gate_tells_blur_from_noise_at_any_size(shape):
    gate, rng = Gate(GateSettings(), "cpu"), np.random.default_rng(0)
    gate.settings, scene = GateSettings("learned"), np.tile(background(7, 240, 320), (5, 6, 1))[: shape[0], : shape[1]]
    pictures = scene, cv2.blur(scene, (17, 1)), cv2.GaussianBlur(scene, (0, 0), 4)
    assert [gate(with_noise(each, 15, rng)).blurred for each in pictures] == [False, True, True]
    assert (WEIGHTS / "gate.onnx").stat().st_size < 1e6


def test_the_learned_gate_on_real_photos(real_data):
    gate, rng = Gate(GateSettings("learned"), "cpu"), np.random.default_rng(0)
    photos = map(read_picture, pictures_in(real_data / "photos_test")[:30])
    assert (
        np.mean([gate(degraded(photo, kind, rng)).blurred == kind for photo in photos for kind in (False, True)]) > 0.9
    )


def test_a_gate_of_ones_own_is_trained_and_used(tmp_path):
    changes = "steps=120", "batch=8", "side=96", "fusion_pictures=60", "generated_backgrounds=3"
    assert run("train", "gate", "--out", tmp_path, *(f"--set={each}" for each in changes)) == 0
    gate, scene = Gate(GateSettings("learned", model=str(tmp_path / "gate.onnx")), "cpu"), background(9)
    sharp, blurred = (gate(each).sharpness for each in (scene, cv2.GaussianBlur(scene, (0, 0), 3)))
    assert sharp > blurred + 20
