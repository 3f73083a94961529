from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from ghost_deblur_ros import Camera, Pipeline
from ghost_deblur_ros.core.calibration_files import read_calibration
from ghost_deblur_ros.core.camera import camera_from_info, is_rectified
from ghost_deblur_ros.core.errors import InputError

K, P = [440.0, 0, 322, 0, 438, 243, 0, 0, 1], [390.0, 0, 330, 0, 0, 390, 240, 0, 0, 0, 1, 0]
LENSES = {
    "plumb_bob": [-0.3, 0.11, 0.001, 0.0005, 0],
    "rational_polynomial": [0.5, -0.1, 0.001, 0.0005, 0.01, 0.8, -0.05, 0.02],
    "equidistant": [-0.003, 0.014, -0.017, 0.012],
}


def info(model="plumb_bob", roi=(0, 0, 0, 0), **fields):
    region = SimpleNamespace(
        **dict(zip(("x_offset", "y_offset", "width", "height"), roi, strict=True)), do_rectify=False
    )
    usual = {"width": 640, "height": 480, "k": K, "p": P, "d": LENSES.get(model, [0.1]), "binning_x": 0, "binning_y": 0}
    return SimpleNamespace(distortion_model=model, roi=region, **usual | fields)


@pytest.mark.parametrize("model", LENSES)
def test_rays_invert_opencvs_projection_into_the_corners(model):
    rays = np.random.default_rng(0).uniform(-1, 1, (200, 2)) * (0.85, 0.62)
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    points = np.column_stack([rays, np.ones(200)])[:, None]
    pixels = project(points, np.zeros(3), np.zeros(3), np.reshape(K, (3, 3)), np.array(LENSES[model]))[0][:, 0]
    np.testing.assert_allclose(camera_from_info(info(model), False).rays(pixels)[0], rays, atol=1e-5)


def test_pixels_beyond_the_model_have_no_ray():
    rays, _ = camera_from_info(info(d=[-0.4, 0, 0, 0, 0]), False).rays(np.array([[0.0, 0.0], [300, 200]]))
    assert np.isnan(rays[0]).all() and np.isfinite(rays[1]).all()


def test_rectified_images_use_p_and_no_distortion():
    assert camera_from_info(info(), True).project(np.array([0.5, 0.25])) == pytest.approx([525, 337.5])
    assert [is_rectified("auto", topic) for topic in ("/c/image_rect_color", "/direct/image_raw")] == [True, False]


def test_binning_and_a_region_of_interest():
    ray, part = np.array([0.1, -0.2]), camera_from_info(info(roi=(100, 40, 400, 300), binning_x=2, binning_y=2), False)
    whole = camera_from_info(info(), False).project(ray)
    assert (part.width, part.height) == (200, 150)
    assert part.project(ray) == pytest.approx((whole - (100, 40) + 0.5) / 2 - 0.5)


@pytest.mark.parametrize(
    ("message", "cause"),
    [(info(k=[0] * 9), "not calibrated"), (info(d=[np.nan] * 5), "not finite"), (info("omni"), "'omni' is not")],
)
def test_unusable_calibrations_are_refused(message, cause):
    with pytest.raises(InputError, match=cause):
        camera_from_info(message, False)


def test_a_camera_takes_lists_and_what_opencv_calibrates():
    expected = camera_from_info(info(), False).project(np.array([0.5, 0.25]))
    for matrix, distortion in [(K, LENSES["plumb_bob"]), (np.reshape(K, (3, 3)), np.array([LENSES["plumb_bob"][:4]]))]:
        assert Camera(640, 480, matrix, distortion).project(np.array([0.5, 0.25])) == pytest.approx(expected)
    assert Camera(640, 480, K, fisheye=True).project(np.array([1.0, 0])) == pytest.approx([322 + 110 * np.pi, 243])


@pytest.mark.parametrize(
    ("make_camera", "cause"),
    [
        (lambda: "camera.yaml", "must be a Camera"),
        (lambda: np.reshape(K, (3, 3)), "must be a Camera"),
        (lambda: info(), "must be a Camera"),
        (lambda: 0, "must be a Camera"),
        (lambda: Camera(480, 640, K), "is for 480x640, but the images are 640x480"),
        (lambda: Camera(640, 480, P), "3x3 matrix"),
        (lambda: Camera(np.reshape(K, (3, 3)), 640, 480), "whole width"),
        (lambda: Camera(640, 480, np.reshape(K, (3, 3)).T), "transpose"),
        (lambda: Camera(640, 480, K, [0.1] * 5, fisheye=True), "5 distortion coefficients"),
    ],
)
def test_the_pipeline_refuses_a_wrong_camera(make_camera, cause):
    with pytest.raises(InputError, match=cause):
        Pipeline(deblur=False)(np.zeros((480, 640), np.uint8), make_camera())


def test_a_camera_yaml_names_what_it_lacks(tmp_path):
    path = tmp_path / "camera.yaml"
    path.write_text(f"image_width: 640\nimage_height: 480\ncamera_matrix: {{data: {K}}}\n")
    with pytest.raises(InputError, match=r"camera\.yaml: 'distortion_coefficients' is missing"):
        read_calibration(path, False)
    path.write_text(
        path.read_text() + "distortion_model: equidistant\ndistortion_coefficients: {data: [0, 1e-2, 0, 0]}"
    )
    camera = read_calibration(path, False)
    assert camera.fisheye and camera.distortion[1] == 0.01 and camera.matrix[1, 2] == 243


def test_real_calibration_files(real_data):
    paths = list((real_data / "calibrations").glob("*.yaml"))
    assert len(paths) >= 5
    for path in paths:
        camera = read_calibration(path, False)
        pixels = np.array([[0.2, 0.2], [0.7, 0.8]]) * (camera.width, camera.height)
        np.testing.assert_allclose(camera.project(camera.rays(pixels)[0]), pixels, atol=0.01)


@pytest.mark.parametrize(
    "topic",
    ["/cam/image_rect_color", "/d435/infra1/image_rect_raw", "/rectified/image", "/leftRect", "/cam/image_undistorted"],
)
def test_rectified_topics(topic):
    assert is_rectified("auto", topic) and not is_rectified("raw", topic)


@pytest.mark.parametrize(
    "name",
    ["image_unrectified", "image_non_rect", "notRectified", "direct", "color_corrected", "rectangle", "image_raw"],
)
def test_topics_that_only_look_rectified(name):
    assert not is_rectified("auto", f"/cam/{name}") and is_rectified("rectified", f"/cam/{name}")
