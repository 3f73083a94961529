import cv2
import numpy as np
import pytest
import torch

from ghost_deblur_ros import Restorer
from ghost_deblur_ros.core.frame import to_grey
from ghost_deblur_ros.core.spectra import TO_LINEAR, straight_blur
from ghost_deblur_ros.deblur.checkpoint import find_checkpoint
from ghost_deblur_ros.deblur.cuda_engine import PixelNetwork
from ghost_deblur_ros.deblur.guide import NO_DETAIL, wiener_detail
from ghost_deblur_ros.tools.synthesis import motion
from ghost_deblur_ros.tools.synthesis.dead_leaves import dead_leaves


@pytest.fixture(scope="module")
def sharp():
    return dead_leaves(np.random.default_rng(0), 300, 520)


def smeared(image, line):
    light = cv2.filter2D(TO_LINEAR[image], -1, motion.point_spread(np.array([0, line])))
    return motion.with_noise(255 * light.clip(0) ** (1 / 2.2), 1.5, np.random.default_rng(1))


@pytest.mark.parametrize("line", [11.5, 17.3j, 20 + 9.4j, -25.5 + 30j])
def test_a_straight_blur_is_measured_to_a_fraction_of_a_pixel(sharp, line):
    measured, _ = straight_blur(TO_LINEAR[smeared(sharp, line)[..., 1]], 5, 60)
    assert min(abs(complex(*measured) - sign * line) for sign in (1, -1)) < 0.5


@pytest.mark.parametrize("channels", [slice(3), slice(1), 0])
def test_each_part_of_a_frame_gains_from_its_own_kernel(sharp, channels):
    blurred = np.vstack([smeared(sharp, 18), smeared(sharp, 8 + 14j)])[..., channels].copy()
    result = (to_grey(blurred) + (wiener_detail(blurred) - float(NO_DETAIL))).clip(0, 255).astype(np.uint8)
    for rows in (slice(150), slice(-150, None)):  # the tiles across the seam hold both kernels
        before, after = (
            cv2.PSNR(to_grey(each[rows]), to_grey(sharp[rows][..., channels])) for each in (blurred, result)
        )
        assert after > before + 1.5


def test_sharp_and_blank_frames_get_no_detail(sharp):
    fenced = sharp.copy()
    fenced[:, ::12] = 255
    for image in (sharp, fenced, np.zeros_like(sharp), np.full_like(sharp, 255), sharp[:100]):
        assert (wiener_detail(image) == NO_DETAIL).all()


@pytest.mark.parametrize("channels", [slice(3), slice(1)])
def test_agg_gains_from_its_guide_and_works_without(sharp, channels):
    sharp = sharp[..., channels].copy()
    blurred = smeared(sharp, 20 + 9j).reshape(sharp.shape)
    unguided = PixelNetwork(find_checkpoint("agg"), torch.float32)(torch.from_numpy(blurred)).numpy()
    results = blurred, unguided, Restorer("agg", "cpu")(blurred)
    before, without, guided = (cv2.PSNR(to_grey(each), to_grey(sharp)) for each in results)  # the guide has no colour
    assert guided > without + 1 and without > before + 0.5


def test_the_gpus_network_takes_the_guide_as_the_cpus_does(sharp):
    blurred = smeared(sharp, 20 + 9j)
    pixels = torch.from_numpy(np.dstack([blurred, wiener_detail(blurred)]))
    restored = PixelNetwork(find_checkpoint("agg"), torch.float32)(pixels).numpy()
    assert cv2.PSNR(restored, Restorer("agg", "cpu")(blurred)) > 35
