import cv2
import numpy as np
import onnx
import pytest
from helpers import fruit_cutouts
from onnx import TensorProto, helper, numpy_helper

from ghost_deblur_ros import InputError, Pipeline
from ghost_deblur_ros.core import onnx_runtime
from ghost_deblur_ros.orchard.detector import CitrusDetector
from ghost_deblur_ros.orchard.smoothing import Smoothing, mean_of_valid_neighbours
from ghost_deblur_ros.settings import CitrusSettings
from ghost_deblur_ros.tools.synthesis.canopy import canopy


def model_answering(path, output, **metadata):
    """An export of fixed size 64x64 with a constant output."""
    constant = helper.make_node("Constant", [], ["output0"], value=numpy_helper.from_array(np.float32(output)[None]))
    inputs = [helper.make_tensor_value_info("images", TensorProto.FLOAT, [1, 3, 64, 64])]
    graph = helper.make_graph(
        [constant], "g", inputs, [helper.make_tensor_value_info("output0", TensorProto.FLOAT, None)]
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {"names": "{0: 'citrus', 1: 'tree'}", "imgsz": "[64, 64]"} | metadata)
    onnx.save(model, path)
    return CitrusSettings(model=str(path))


@pytest.mark.parametrize(
    ("output", "metadata"),
    [
        (
            np.transpose(
                [[32, 32, 16, 8, 0.9, 0], [33, 32, 16, 8, 0.8, 0], [32, 32, 16, 8, 0, 0.5], [9, 9, 4, 4, 0.1, 0]]
            ),
            {},
        ),
        ([[24, 28, 40, 36, 0.9, 0], [24, 28, 40, 36, 0.5, 1], [0] * 6], {"end2end": "True"}),
        ([[24, 28, 40, 36, 0.9, 0], [24, 28, 40, 36, 0.5, 1], [0] * 6], {"args": "{'nms': True}"}),
        ([[24, 28, 40, 36, 0.9, 0], [24, 28, 40, 36, 0.5, 1], *[[1, 2, 30, 40, 0.01, 1]] * 298], {}),  # YOLOv10
        ([[0.5, 0.5, 0.25, 0.25, 0.9, 0], [0.5, 0.5, 0.25, 0.25, 0.5, 1]], {}),  # RT-DETR
        ([[0.5, 0.5, 0.25, 0.25, 0.9, 0.01], [0.5, 0.5, 0.25, 0.25, 0.02, 0.5]], {}),  # the same, of older releases
    ],
)
def test_boxes_come_back_in_the_frames_pixels_with_the_models_names(tmp_path, output, metadata):
    objects = CitrusDetector(model_answering(tmp_path / "m.onnx", output, **metadata))(np.zeros((320, 640), np.uint8))
    assert [(each.label, round(each.score, 2)) for each in objects] == [("citrus", 0.9), ("tree", 0.5)]
    assert objects[0].box == pytest.approx((240, 120, 400, 200))


def test_tiles_find_small_fruit_once_in_a_large_frame():
    image, _, boxes = canopy(fruit_cutouts(), (600, 1800), 20, 30, np.random.default_rng(0))
    tiled, whole = (CitrusDetector(CitrusSettings(detail_side=side))(image) for side in (1800, 1))
    centres = np.reshape([each.box for each in tiled], (-1, 2, 2)).mean(1)
    hits = (np.linalg.norm(centres[:, None] - boxes.reshape(-1, 2, 2).mean(1), axis=2) < 5).sum(0)
    assert np.mean(hits == 1) > 0.8 and len(whole) < len(tiled) / 2


def test_the_mean_filter_counts_only_pixels_of_the_picture_and_follows_confidence():
    image, smoothing = np.arange(0, 240, 20, dtype=np.uint8).reshape(3, 4), Smoothing()
    means = mean_of_valid_neighbours(image)
    assert (means[0, 0], means[0, 1], means[1, 1]) == (image[:2, :2].mean(), image[:2, :3].mean(), image[:, :3].mean())
    for confidence, expected in ((0.0, means), (1.0, image)):
        for _ in range(30):
            smoothing.hear(np.array([confidence]))
        assert np.array_equal(smoothing(image), expected)


def test_other_files_are_refused(tmp_path):
    with pytest.raises(InputError, match="'segment'"):
        CitrusDetector(model_answering(tmp_path / "m.onnx", [[0]], task="segment"))
    for output in ([[32, 32, 16, 8, 0.9, 0.8, 0.1]] * 9, np.full((6, 9), 44), [[24, 28, 40, 36, 0.9, 7]]):
        with pytest.raises(InputError, match="not the boxes of a YOLO or RT-DETR model with 2 classes"):
            CitrusDetector(model_answering(tmp_path / "m.onnx", output))
    (tmp_path / "m.onnx").write_text("junk")
    with pytest.raises(InputError, match=r"m\.onnx is not a usable ONNX file"):
        CitrusDetector(CitrusSettings(model=str(tmp_path / "m.onnx")))


def test_everything_else_runs_without_the_bundled_model(monkeypatch, tmp_path, clip):
    monkeypatch.setattr(onnx_runtime, "WEIGHTS", tmp_path)
    assert Pipeline()(clip[0][0].image).markers
    with pytest.raises(InputError, match=r"citrus\.model"):
        Pipeline(citrus=True)


def test_the_bundled_model_finds_real_fruit(real_data):
    detect, folder, hits = CitrusDetector(CitrusSettings()), real_data / "citrus" / "closeups", []
    for path in sorted((folder / "images").iterdir())[:8]:
        centres = np.array([np.reshape(each.box, (2, 2)).mean(0) for each in detect(cv2.imread(str(path))[:, :600])])
        truths = np.loadtxt(folder / "labels" / f"{path.stem}.txt", ndmin=2)[:, 1:] * 640
        hits += [np.linalg.norm(centres - truth[:2], axis=1).min() < truth[2] / 3 for truth in truths if truth[0] < 560]
    assert np.mean(hits) > 0.8
