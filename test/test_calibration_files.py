import cv2
import numpy as np
import pytest
import yaml
from test_camera import LENSES, K, info

from ghost_deblur_ros import Camera, InputError, Pipeline
from ghost_deblur_ros.core.calibration_files import read_calibration
from ghost_deblur_ros.core.camera import camera_from_info, info_fields

RAYS = np.array([[0.5, -0.4], [-0.7, 0.3], [0, 0]])
KALIBR = {"camera_model": "pinhole", "intrinsics": [440, 438, 322, 243], "resolution": [640, 480]}
RADTAN = KALIBR | {"distortion_model": "radtan", "distortion_coeffs": LENSES["plumb_bob"][:4]}
EQUIDISTANT = KALIBR | {"distortion_model": "equidistant", "distortion_coeffs": LENSES["equidistant"]}


def is_lens(camera, model):
    return np.allclose(camera.project(RAYS), camera_from_info(info(model), False).project(RAYS))


def written(folder, content):
    (folder / "camera.yaml").write_text(yaml.safe_dump(content))
    return folder / "camera.yaml"


def by_opencv(path, **entries):
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    for name, value in entries.items():
        storage.write(name, value)
    storage.release()
    return path


@pytest.mark.parametrize("suffix", ["yml", "xml", "json"])
@pytest.mark.parametrize(("model", "fisheye"), [("plumb_bob", 0), ("rational_polynomial", 0), ("equidistant", 1)])
def test_opencvs_file_storage(tmp_path, suffix, model, fisheye):
    lens = {"camera_matrix": np.reshape(K, (3, 3)), "distortion_coefficients": np.array([LENSES[model]])}
    path = by_opencv(tmp_path / f"c.{suffix}", image_width=640, image_height=480, fisheye_model=fisheye, **lens)
    if suffix == "yml":  # as OpenCV 4 writes it
        path.write_text("%YAML:1.0\n" + path.read_text().partition("\n")[2])
    camera = read_calibration(path)
    assert is_lens(camera, model) and (camera.width, camera.height) == (640, 480)


def test_without_a_size_it_holds_only_for_images_that_it_is_centred_in(tmp_path):
    path = by_opencv(tmp_path / "c.yml", K=np.reshape(K, (3, 3)), D=np.array([LENSES["plumb_bob"]]))
    camera = read_calibration(path)
    assert is_lens(camera, "plumb_bob") and not camera.size_mismatch((480, 640))
    assert "1280x720" in camera.size_mismatch((720, 1280))


def test_a_camchain_gives_the_camera_of_the_topic_or_the_name(tmp_path):
    path = written(
        tmp_path, {"cam0": RADTAN | {"rostopic": "/left/image"}, "cam1": EQUIDISTANT | {"rostopic": "/right/image"}}
    )
    assert is_lens(read_calibration(path, name="/left/image/compressed"), "plumb_bob")
    assert all(is_lens(read_calibration(path, name=name), "equidistant") for name in ("cam1", "/right/image"))
    for name in ("", "/other/image"):
        with pytest.raises(InputError, match=r"set camera\.name to one of cam0, cam1"):
            read_calibration(path, name=name)
    result = Pipeline(deblur=False, camera={"calibration": path, "name": "cam1"})(np.zeros((480, 640), np.uint8))
    assert is_lens(result.camera, "equidistant")


def test_a_double_sphere_is_the_papers_and_survives_camera_info(tmp_path):
    xi, alpha, focal = -0.17, 0.59, 158
    lens = {"camera_model": "ds", "intrinsics": [xi, alpha, focal, focal, 255, 256], "resolution": [512, 512]}
    camera = read_calibration(written(tmp_path, {"cam0": lens | {"distortion_model": "none"}}))
    pixels = np.array([[255.0, 256], [100, 380], [470, 150]])
    # The closed form of Usenko et al. 2018.
    plane = (pixels - (255, 256)) / focal
    squares = (plane**2).sum(1, keepdims=True)
    depth = (1 - alpha**2 * squares) / (alpha * np.sqrt(1 - (2 * alpha - 1) * squares) + 1 - alpha)
    factor = (depth * xi + np.sqrt(depth**2 + (1 - xi**2) * squares)) / (depth**2 + squares)
    np.testing.assert_allclose(camera.rays(pixels)[0], factor * plane / (factor * depth - xi), atol=1e-4)
    fields = info_fields(camera)
    again = camera_from_info(info(fields.pop("distortion_model"), **fields), False)
    assert isinstance(again, Camera) and np.allclose(again.project(RAYS), camera.project(RAYS))


@pytest.mark.parametrize(
    ("content", "rectified", "cause"),
    [
        ({"cam0": RADTAN | {"camera_model": "omni"}}, False, "Kalibr's omni-radtan"),
        ({"cam0": RADTAN | {"intrinsics": [1, 2]}}, False, "'intrinsics' must hold 4"),
        ({"cam0": RADTAN}, True, "no projection_matrix"),
        ({"K": K, "D": LENSES["equidistant"]}, False, "may be a fisheye's"),
        ({"value0": {"intrinsics": []}}, False, "it is a Basalt calibration"),
        ({"target_type": "aprilgrid"}, False, "it is a Kalibr target"),
        ({"/**": {"ros__parameters": {"tag_size": 1}}}, False, "it is a parameter file"),
    ],
)
def test_what_is_not_read_is_named(tmp_path, content, rectified, cause):
    with pytest.raises(InputError, match=rf"camera\.yaml: .*{cause}"):
        read_calibration(written(tmp_path, content), rectified)


def test_a_calibration_is_no_parameter_file(tmp_path):
    with pytest.raises(InputError, match="it is a Kalibr camchain"):
        Pipeline(written(tmp_path, {"cam0": RADTAN}))
